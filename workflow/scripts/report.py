from simbigflow.pipeline.jobs import job
from simbigflow.report.page import write_report

with job(snakemake.log[0], snakemake.input.settings) as settings:
    write_report(settings, snakemake.params.results, snakemake.input.catalog, snakemake.output[0])
