from simbigflow.inference import Model
from simbigflow.inference.challenge import challenge
from simbigflow.pipeline.jobs import job

files = snakemake.input
with job(snakemake.log[0], files.settings) as settings:
    own = {key: settings["challenge"][key] for key in ("samples", "seed")}
    suites = dict(zip(settings["challenge"]["suites"], files.suites, strict=True))
    challenge(
        Model.load(files.flow),
        files.training,
        suites,
        snakemake.output[0],
        folds=files.folds,
        **own,
    )
