from simbigflow.pipeline.catalogs import catalogs_from
from simbigflow.pipeline.jobs import job

files, paths = dict(snakemake.input.items()), snakemake.output
with job(snakemake.log[0], files["settings"]) as settings:
    catalogs = catalogs_from(settings, files, int(snakemake.wildcards.sim), len(paths))
    for catalog, path in zip(catalogs, paths, strict=True):
        catalog.save(path)
