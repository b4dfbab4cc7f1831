from simbigflow.pipeline.jobs import job
from simbigflow.report.nbodykit import plot_crosscheck

with job(snakemake.log[0]):
    plot_crosscheck(snakemake.input.ours, snakemake.input.theirs, snakemake.output[0])
