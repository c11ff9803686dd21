# Settings for `snakemake`, `dvc repro` and `sim4c run`. docs/settings.md lists them all.
# The command line wins over this file, and this file wins over the preset. A null leaves the choice to the preset.

# demo:  embedded stand-in data, no network; a few minutes
# quick: real data, one seed; up to 20 minutes on 2 cores
# cpu:   real data, 3 seeds or more; up to 90 minutes a study on 2 cores
# paper: the published protocols in full; needs a GPU or a cluster
preset: demo

# Run only part of the preset.
studies: null      # such as [meta_continual]
experiments: null  # names from the preset's file in workflow/presets/
datasets: null     # such as [omniglot]
methods: null      # such as [sim4c, anml]
seeds: null        # such as [0, 1, 2]; replaces the preset's seeds

# A folder with one sub-folder for each data set (omniglot/, mnist/, ...), which is only read.
# Without one, data comes from data/ if the DVC snapshot is there, and is downloaded if not.
data_dir: null
data_mirror: null  # an address that serves the official files, in place of their own
own_data: {}       # your own folders of images, such as {birds: photos/birds}; see docs/own-images.md

device: auto            # auto, cpu or cuda
precision: auto         # auto takes bf16 where the hardware has it natively; fp32 always works
threads: 1              # for each job; several one-thread jobs finish sooner than one job on all cores
jobs_per_gpu: 4         # how many jobs may share one GPU
cuda_graphs: true       # on a GPU, replay steps as CUDA graphs
checkpoint_seconds: 60  # the most work that a killed job loses
tracking: true          # mirror the jobs to MLflow

meta_continual:
  settings:  # for every method that has the setting
    steps: null
    width: null
    lr: null
  per_method: {}   # such as {sim4c: {inner_lr: 0.05}}
  experiments: {}  # your own, in the form of the presets'
  own_methods: {}  # such as {mine: {entry: "mine.py:Mine", like: sim4c}}; see docs/own-method.md

replay:
  settings:
    lr: null
    epochs: null
  per_method: {}
  experiments: {}
  own_methods: {}

few_shot:
  settings:
    steps: null
    width: null
    lr: null
  per_method: {}
  experiments: {}
  own_methods: {}
