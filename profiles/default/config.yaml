# Snakemake reads this on every run, and it overrides --profile key by key.

# The files in results/records decide what is out of date or unfinished, so that an edit to the
# code or a checkout reruns nothing unless it changes a result. No rule goes by dates either.
rerun-triggers: [mtime]
ignore-incomplete: true

# Snakemake's lock outlives a killed run. rules/runtime.smk takes one that ends with its process.
nolock: true

# Weighing hundreds of equal jobs at every turn would take a quarter of a small machine.
scheduler: greedy
scheduler-subsample: 16
