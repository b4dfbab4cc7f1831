from simbigflow.inference.search import search
from simbigflow.pipeline.jobs import job

with job(snakemake.log[0], snakemake.input.settings) as settings:
    options = {key: settings["flow"][key] for key in ("recipe", "seed", "max_epochs", "held_out")}
    options |= {"job": int(snakemake.wildcards.job), "trials": settings["flow"]["search"]["trials"]}
    options |= {"threads": snakemake.threads, "device": snakemake.params.device}
    options["version"] = settings["flow"]["version"]
    search(snakemake.input.table, float(snakemake.wildcards.k_max), snakemake.output[0], **options)
