"""Galaxies in halos: how many each holds, and where and how fast they move."""
