"""Summary statistics of a survey catalog."""

__all__ = ["BUILTIN", "UNITS"]

# Where each statistic's class is. They are imported only by the jobs that measure them.
BUILTIN = {"power": "simbigflow.statistics.power:Power"}
UNITS = {"k": "h/Mpc", "nbar": "(h/Mpc)^3", "power spectra": "(Mpc/h)^3"}
