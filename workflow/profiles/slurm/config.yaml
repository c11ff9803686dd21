# snakemake --workflow-profile workflow/profiles/slurm --config preset=paper; docs/cluster.md explains it.
executor: slurm
jobs: 100
keep-going: true
latency-wait: 60

# A job that runs out of time is submitted again, and a pre-empted one is queued again. Both resume.
retries: 10
slurm-requeue: true

default-resources:
  # slurm_account: my_account
  # slurm_partition: my_partition
  gpu: 1
  mem_mb: 8000
  runtime: 240  # minutes

set-threads:
  meta_train: 2
  meta_test: 2
  measure_step_cost: 2
  learn_tasks: 2
  learn_few_shot: 2

set-resources:
  meta_train: {gpu: 1, mem_mb: 8000, runtime: 240}
  meta_test: {gpu: 1, mem_mb: 8000, runtime: 60}
  measure_step_cost: {gpu: 1, mem_mb: 8000, runtime: 15}
  learn_tasks: {gpu: 1, mem_mb: 12000, runtime: 480}
  learn_few_shot: {gpu: 1, mem_mb: 8000, runtime: 240}
