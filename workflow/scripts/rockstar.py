from simbigflow.halos.finder import run_rockstar
from simbigflow.pipeline.halos import halo_source
from simbigflow.pipeline.jobs import job

files, simulation = snakemake.input, int(snakemake.wildcards.sim)
with job(snakemake.log[0], files.settings) as settings:
    own = settings["halos"]
    cosmology = halo_source(own, {simulation: files.snapshot}, files.cosmologies).cosmology(
        simulation
    )
    run_rockstar(files.snapshot, snakemake.output[0], own["redshift"], own["box_size"], cosmology)
