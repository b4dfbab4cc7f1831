# It has no Python, so the rule's script runs in Snakemake's own environment.
channels: [conda-forge]
dependencies:
  - rockstar-galaxies=0.99.9RC4
