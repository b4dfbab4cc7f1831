from simbigflow.pipeline.jobs import job
from simbigflow.pipeline.nbodykit import write_points

files = snakemake.input
with job(snakemake.log[0], files.settings) as settings:
    write_points(settings, files.catalog, files.geometry, files.window, snakemake.output[0])
