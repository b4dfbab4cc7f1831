from simbigflow.pipeline.jobs import job
from simbigflow.pipeline.table import write_table

with job(snakemake.log[0], snakemake.input.settings) as settings:
    folders = {
        name: f"{snakemake.params.results}/{name}/{snakemake.wildcards.suite}"
        for name in snakemake.wildcards.analysis.split("+")
    }
    write_table(settings, folders, snakemake.output[0], snakemake.input.cosmologies)
