from simbigflow.pipeline.jobs import job
from simbigflow.pipeline.survey import write_geometry

with job(snakemake.log[0], snakemake.input.settings) as settings:
    write_geometry(settings, snakemake.input.masks, snakemake.output[0])
