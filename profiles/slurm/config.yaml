# `snakemake --profile slurm`. Memory and time for each rule are in resources.yaml.

# ---- Your cluster: uncomment what it needs. ----
# default-resources:
#   slurm_account: my_account
#   slurm_partition: my_partition
# set-resources:  # with inference.device: cuda, these rules ask for a GPU; a sample's are NAME__flow
#   fold: { slurm_partition: my_gpu_partition }
#   flow: { slurm_partition: my_gpu_partition }
#   search: { slurm_partition: my_gpu_partition }

executor: slurm
jobs: 200
cores: 8  # the most that one job takes
local-cores: 2
retries: 2
keep-going: true
latency-wait: 60
slurm-status-command: squeue  # sacct would need accounting
slurm-init-seconds-before-status-checks: 5

# A submission works through this many boxes of one suite, one job at a time.
group-components: { boxes: 50 }
