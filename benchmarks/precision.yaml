# Does bfloat16 change the final accuracy? Run once with each precision, and pair the seeds of runs.csv:
#   snakemake --cores 2 --configfile benchmarks/precision.yaml --config precision=fp32
preset: quick
experiments: [precision]
seeds: [0, 1, 2, 3, 4]

meta_continual:
  experiments:
    precision:
      about: Wide enough for the Fourier convolution.
      datasets: [omniglot]
      methods: [sim4c]
      settings: {width: 96, steps: 1000, lr: 3.0e-3, schedule: cosine, classes: 200, streams: 2, curve_points: 1}

replay:
  experiments:
    precision:
      datasets: [p-mnist]
      methods: [derpp]
      settings: {buffer: 200, evaluate: last}

few_shot:
  experiments:
    precision:
      datasets: [omniglot]
      methods: [maml]
      settings:
        {resize: ink, width: 32, steps: 400, tasks: 8, lr: 4.0e-3, schedule: cosine, inner_lr: 0.2, evaluations: 1, curve_episodes: 2}
