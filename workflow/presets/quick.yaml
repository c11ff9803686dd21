# First real figures: one seed, up to 20 minutes on 2 cores.
meta_continual:
  experiments:
    comparison:
      about: SiM4C at a quarter of the published width, with augmentation to make up for the short training.
      datasets: [omniglot]
      methods: [sim4c]
      settings:
        width: 64
        steps: 12000
        lr: 3.0e-3
        schedule: cosine
        distortion: 0.15
        heads: [adam, ncm, lda]
        streams: 3
        adam_rates: [3.0e-4, 1.0e-3, 3.0e-3]
    cost:
      datasets: [omniglot]
      methods: [sim4c, anml, oml, oml-improved]
      settings: {measure: cost, steps: 10}
    record:
      about: Our own recipe, which has its own network and augmentation, at a quarter of its length.
      datasets: [omniglot]
      methods: [octant]
      settings: {steps: 1200}

replay:
  experiments:
    table_1:
      datasets: [p-mnist]
      methods: [joint, sgd, er, er+sim4c, gem, agem, fdr, gss, hal, der, der+sim4c, derpp, derpp+sim4c, derpp+average]
      settings: {buffer: 200}

few_shot:
  experiments:
    comparison:
      about: Short runs, on images that are cropped around the ink to make up for it.
      datasets: [omniglot]
      methods: [protonet, maml, en-maml]
      settings:
        resize: ink
        width: 32
        steps: 400
        tasks: 6
        train_queries: 4
        lr: 4.0e-3
        schedule: cosine
        inner_lr: 0.2
        evaluations: 8
        curve_episodes: 20
      per_method:
        protonet: {tasks: 1}
