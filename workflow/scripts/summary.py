from simbigflow.pipeline.jobs import job
from simbigflow.report.results import write_results

files = snakemake.input
with job(snakemake.log[0]):
    write_results(files.posterior, files.challenge, files.observation)
