from simbigflow.pipeline.jobs import job
from simbigflow.pipeline.survey import write_window

with job(snakemake.log[0], snakemake.input.settings) as settings:
    write_window(settings, snakemake.input.geometry, snakemake.output[0])
