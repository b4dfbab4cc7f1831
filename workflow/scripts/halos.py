from simbigflow.pipeline.halos import halo_source
from simbigflow.pipeline.jobs import job

files, simulation = snakemake.input, int(snakemake.wildcards.sim)
with job(snakemake.log[0], files.settings) as settings:
    source = halo_source(settings["halos"], {simulation: files.file}, files.cosmologies)
    source.halos(simulation).save(snakemake.output[0], {"settings": settings})
