"""Observing a box of galaxies as a redshift survey does."""
