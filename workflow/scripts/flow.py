from simbigflow.inference import train
from simbigflow.pipeline.jobs import job

with job(snakemake.log[0], snakemake.input.settings) as settings:
    options = {key: settings["flow"][key] for key in ("recipe", "seed", "max_epochs", "held_out")}
    if snakemake.input.searches:
        from simbigflow.inference.search import best_recipe

        options["recipe"] = best_recipe(snakemake.input.searches)
    options |= {"threads": snakemake.threads, "device": snakemake.params.device}
    model = train(snakemake.input.table, float(snakemake.wildcards.k_max), **options)
    model.save(snakemake.output[0])
