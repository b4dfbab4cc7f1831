"""Is a posterior as wide as it should be? Nothing here imports torch."""
