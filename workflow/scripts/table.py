from simbigflow.pipeline.jobs import job
from simbigflow.pipeline.table import write_table

with job(snakemake.log[0], snakemake.input.settings) as settings:
    files = {name: snakemake.input[name] for name in snakemake.wildcards.analysis.split("+")}
    write_table(settings, files, snakemake.output[0], snakemake.input.cosmologies)
