from simbigflow.inference import Model, sample
from simbigflow.pipeline.jobs import job

with job(snakemake.log[0], snakemake.input.settings) as settings:
    model = Model.load(snakemake.input.flow)
    sample(model, snakemake.input.observation, snakemake.output[0], **settings["posterior"])
