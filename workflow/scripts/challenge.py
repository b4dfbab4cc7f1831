from simbigflow.inference import Model
from simbigflow.inference.challenge import challenge
from simbigflow.pipeline.jobs import job

files = snakemake.input
with job(snakemake.log[0], files.settings) as settings:
    own = settings["challenge"]
    suites = dict(zip(own.pop("suites"), files.suites, strict=True))
    challenge(Model.load(files.flow), files.training, suites, snakemake.output[0], **own)
