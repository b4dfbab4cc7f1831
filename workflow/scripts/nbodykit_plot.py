from simbigflow.pipeline.logs import logging_to
from simbigflow.report.nbodykit import plot_crosscheck

with logging_to(snakemake.log[0]):
    plot_crosscheck(snakemake.input.ours, snakemake.input.theirs, snakemake.output[0])
