from simbigflow.pipeline.jobs import job
from simbigflow.survey.footprint import write_builtin_masks

with job(snakemake.log[0]):
    write_builtin_masks(snakemake.output.footprint, snakemake.output.veto)
