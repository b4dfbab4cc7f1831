"""Host halos in a periodic box, from files or from the built-in simulation."""
