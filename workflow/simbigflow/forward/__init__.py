"""The forward model: from parameters to mock catalogs, their statistics and tables."""
