# Snakemake reads this on every run, and it overrides --profile key by key.

# The files in results/settings decide what is out of date, so that an edit to the code or a
# checkout reruns nothing unless it changes a result.
rerun-triggers: [mtime]
rerun-incomplete: true

# Snakemake's lock outlives a killed run. rules/runtime.smk takes one that ends with its process.
nolock: true

# Weighing hundreds of equal jobs at every turn would take a quarter of a small machine.
scheduler: greedy
scheduler-subsample: 16
