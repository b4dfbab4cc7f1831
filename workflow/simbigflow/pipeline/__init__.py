"""A config as jobs: what each makes, what is out of date, and the work. It needs no Snakemake."""
