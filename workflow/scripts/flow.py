from simbigflow.inference import train
from simbigflow.pipeline.jobs import job

with job(snakemake.log[0], snakemake.input.settings) as settings:
    options = {key: value for key, value in settings["flow"].items() if key != "version"}
    k_max = float(snakemake.wildcards.k_max)
    model = train(snakemake.input.table, k_max, threads=snakemake.threads, **options)
    model.save(snakemake.output[0])
