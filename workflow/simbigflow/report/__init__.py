"""Tables and figures from posterior samples. Nothing here imports torch."""

from simbigflow.report.corner import plot_corner
from simbigflow.report.summary import write_summary

__all__ = ["plot_corner", "write_summary"]
