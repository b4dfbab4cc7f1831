from simbigflow.pipeline.jobs import job
from simbigflow.pipeline.survey import write_placement

with job(snakemake.log[0], snakemake.input.settings) as settings:
    box_size = float(snakemake.wildcards.box_size)
    write_placement(settings, snakemake.input.geometry, box_size, snakemake.output[0])
