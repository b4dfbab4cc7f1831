from simbigflow.pipeline.catalogs import catalogs_from
from simbigflow.pipeline.jobs import job
from simbigflow.pipeline.measure import load_window, write_measurements

files, paths = dict(snakemake.input.items()), snakemake.output
with job(snakemake.log[0], files["settings"]) as settings:
    catalogs = catalogs_from(settings, files, int(snakemake.wildcards.sim), len(paths))
    window = load_window(settings, files.get("window"))
    write_measurements(
        settings, snakemake.wildcards.statistic, window, catalogs, paths, files["code"]
    )
