from simbigflow.pipeline.jobs import job

with job(snakemake.log[0]):
    snakemake.params.stamp.write(snakemake.output[0])
