from simbigflow.pipeline.jobs import job
from simbigflow.pipeline.predictive import write_predictive

files, out = dict(snakemake.input.items()), snakemake.output
with job(snakemake.log[0], files["settings"]) as settings:
    statistics = snakemake.wildcards.analysis.split("+")
    write_predictive(settings, files, statistics, out.table, out.example)
