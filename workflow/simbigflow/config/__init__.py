"""The settings of a run, as frozen and typed objects."""
