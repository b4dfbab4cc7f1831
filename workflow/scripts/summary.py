from simbigflow.pipeline.jobs import job
from simbigflow.report import plot_corner, write_summary

with job(snakemake.log[0]):
    write_summary(snakemake.input.posterior, snakemake.output.table)
    plot_corner(snakemake.input.posterior, snakemake.output.corner)
