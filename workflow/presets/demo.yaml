# Every study on embedded stand-in data: no network, and a few minutes on 2 cores.
meta_continual:
  experiments:
    comparison:
      about: The paper's four methods, at one small width and length.
      datasets: [glyphs]
      methods: [sim4c, anml, oml, oml-improved]
      settings: &small
        width: 16
        steps: 500
        lr: 3.0e-3
        schedule: cosine
        outputs: 300
        classes: 96
        heads: [adam, sgd, ncm, lda]
        orders: [sorted, shuffled]
        streams: 2
        adam_rates: [1.0e-3, 3.0e-3]
        snapshots: 2
      per_method:
        oml: {snapshots: 1}
        oml-improved: {snapshots: 1}
    floors:
      about: No pre-training. Fine-tuning changes the whole network.
      datasets: [glyphs]
      methods: [untrained, finetune]
      settings: {width: 16, outputs: 300, classes: 96, streams: 1, adam_rates: [1.0e-3]}
    cost:
      datasets: [glyphs]
      methods: [sim4c, anml]
      settings: {measure: cost, width: 64, steps: 5}
    ablation:
      about: SiM4C with one part changed.
      datasets: [glyphs]
      methods: [sim4c]
      settings: *small
      variants:
        - {}
        - {reset_own: false, reset_random: 0, snapshots: 1}
    record:
      about: Our own recipe, which has its own network and augmentation.
      datasets: [glyphs]
      methods: [octant]
      settings: {width: 16, steps: 200, classes: 96}

replay:
  experiments:
    table_1:
      datasets: [p-digits]
      methods: [joint, sgd, er, er+sim4c, gem, agem, fdr, gss, hal, der, der+sim4c, derpp, derpp+sim4c, derpp+average]
      settings: {buffer: 50, horizon: 50}
    split:
      datasets: [s-digits]
      methods: [sgd, er, er+sim4c, icarl, er-ace, mer, la-maml]
      settings: {buffer: 50}

few_shot:
  experiments:
    comparison:
      datasets: [glyphs]
      methods: [siamese, matching, statistician, memory-module, meta-network, protonet, reptile, fomaml, maml++, maml, en-maml]
      settings: &brief
        width: 16
        steps: 150
        tasks: 4
        lr: 1.0e-2
        schedule: cosine
        queries: 5
        evaluations: 6
        curve_episodes: 20
        test_episodes: 100
      per_method:
        siamese: {tasks: 32}
        statistician: {width: 4, tasks: 8, lr: 3.0e-3, steps: 100}
        memory-module: {width: 8, tasks: 16, lr: 1.0e-3, steps: 600, slots: 512, dropout: 0}
        meta-network: {width: 8, tasks: 1, evaluations: 2}
        protonet: {tasks: 1, train_ways: 20}
        reptile: {lr: 1, schedule: linear, inner_lr: 3.0e-3, test_steps: 5, transductive: true}
        maml++: {inner_steps: 2}
    loss_weights:
      about: EN-MAML's weights, fixed, trained as printed, and kept positive.
      datasets: [glyphs]
      methods: [en-maml]
      settings: *brief
      variants: [{}, {weighting: trained}, {weighting: positive}]
