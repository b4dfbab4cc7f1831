from simbigflow.pipeline.work import run_job

wildcards = dict(snakemake.wildcards.items())
run_job(snakemake.config, snakemake.rule, wildcards, snakemake.log[0], snakemake.threads)
