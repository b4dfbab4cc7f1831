from simbigflow.inference import train
from simbigflow.inference.challenge import challenge
from simbigflow.pipeline.jobs import job

with job(snakemake.log[0], snakemake.input.settings) as settings:
    options = {key: settings["flow"][key] for key in ("recipe", "seed", "max_epochs", "held_out")}
    if snakemake.input.searches:
        from simbigflow.inference.search import best_recipe

        options["recipe"] = best_recipe(snakemake.input.searches)
    options |= {"threads": snakemake.threads, "device": snakemake.params.device}
    table, fold = snakemake.input.table, int(snakemake.wildcards.get("fold", 0))
    model = train(table, float(snakemake.wildcards.k_max), fold=fold, **options)
    if fold:
        own = {key: settings["challenge"][key] for key in ("samples", "seed")}
        challenge(model, table, {}, snakemake.output[0], **own)
    else:
        model.save(snakemake.output[0])
