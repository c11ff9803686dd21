# The committed report: real data, several seeds, up to 90 minutes a study on 2 cores.
meta_continual:
  experiments:
    comparison:
      about: >-
        One width and length for all. Each method's rate is chosen on held-out background alphabets.
        This is 4% of SiM4C's published steps, 20% of ANML's, 27% of OML's and under 1% of improved OML's.
      datasets: [omniglot]
      methods: [sim4c, anml, oml, oml-improved]
      seeds: [0, 1, 2]
      settings:
        width: 64
        steps: 4000
        schedule: cosine
        heads: [adam, sgd, ncm, lda]
        orders: [sorted, shuffled]
        streams: 2
        adam_rates: &rates [3.0e-4, 1.0e-3, 3.0e-3]
      # Three head rates for each method, around its own best on held-out background alphabets.
      per_method:
        anml: {adam_rates: [1.0e-3, 3.0e-3, 1.0e-2]}
        oml: {adam_rates: [3.0e-5, 1.0e-4, 3.0e-4]}
      tune: {lr: [3.0e-4, 1.0e-3, 3.0e-3]}
      tune_settings: {steps: 800, classes: 200, heads: [adam], orders: [sorted]}
    floors:
      about: No pre-training. Fine-tuning changes the whole network.
      datasets: [omniglot]
      methods: [untrained, finetune]
      settings: {width: 64, streams: 1}
      per_method:
        untrained: {heads: [adam, sgd, ncm, lda], adam_rates: *rates, sgd_rates: [1.0e-4, 3.0e-4, 1.0e-3, 3.0e-3]}
    # Figure 3A, at the published size.
    cost:
      datasets: [omniglot]
      methods: [sim4c, anml, oml, oml-improved]
      settings: {measure: cost, steps: 10}
    length:
      about: The runs of Figure 3B. They are narrow, to get past the 20,000 steps after which the paper has ANML decay.
      datasets: [omniglot]
      methods: [sim4c, anml]
      settings: {width: 32, steps: 28000, snapshots: 7, streams: 1, adam_rates: *rates}
    ablation:
      about: From SiM4C towards ANML, one change at a time.
      datasets: [omniglot]
      methods: [sim4c]
      seeds: [0, 1]
      settings: {width: 32, steps: 3000, lr: 3.0e-3, schedule: cosine, heads: [adam, lda], streams: 2, adam_rates: *rates}
      variants:
        - {}
        - {inner_steps: 10}
        - {second_order: false}
        - {unseen: 0}
        - {reset_random: 0}
        - {reset_random: 0, reset_own: false}
        - {gate: true}
        - {adapt: all}
    record:
      about: Our own recipe. Unlike the published protocol, it has its own network, cropping and augmentation.
      datasets: [omniglot]
      methods: [octant]
      seeds: [0, 1, 2]
      settings: {heads: [lda, ncm], orders: [sorted, shuffled]}
    record_parts:
      about: Octant at a quarter of its length, with one part changed at a time.
      datasets: [omniglot]
      methods: [octant]
      settings: {steps: 1200}
      variants:
        - {}
        - {resize: lanczos}
        - {views: 1}
        - {symmetries: false, views: 1}
        - {distortion: 0}
        - {margin: 0}
        - {objective: sim4c}

replay:
  experiments:
    table_1_pairs:
      datasets: &mnist [p-mnist, r-mnist]
      methods: [er, er+sim4c, der, der+sim4c, derpp, derpp+sim4c, derpp+average]
      seeds: [0, 1, 2, 3, 4]
      vary: &buffers {buffer: [200, 500]}
    table_1:
      datasets: *mnist
      methods: [joint, sgd, gem, agem, fdr, gss, hal]
      seeds: [0, 1, 2]
      vary: *buffers
    plugin_ablation:
      about: How to read Algorithm 2, on a validation split of the training images.
      datasets: [p-mnist]
      methods: [er, er+sim4c, derpp, derpp+sim4c]
      seeds: [1000, 1001]
      settings: {validation: true, evaluate: last, inner_scale: 1}
      variants:
        - {}
        - {future: next}
        - {future: augmented}
        - {future: augmented, losses: sum}
        - {future: next, second_order: false}
        - {future: next, inner_scale: 0.25}
    plugin_stability:
      about: >-
        The inner step's size, in the cells with the largest learning rates, on validation images. The default
        is the row with the smallest worst loss.
      datasets: [p-mnist]
      methods: [er, er+sim4c, der, der+sim4c, derpp, derpp+sim4c]
      seeds: [1000]
      settings: {validation: true, evaluate: last}
      per_method: {derpp: {buffer: 500}, derpp+sim4c: {buffer: 500}}
      variants:
        - {future: next, inner_scale: 1}
        - {future: next, inner_scale: 0.05}
        - {future: split, inner_scale: 0.25}
        - {future: split, inner_scale: 0.05}
        - {future: augmented, inner_scale: 0.05}
    plugin_on_split_tasks:
      about: The same defaults on a class-incremental benchmark with batches of 10, again on validation images.
      datasets: [s-mnist]
      methods: [er, er+sim4c]
      seeds: [1000, 1001]
      settings: {validation: true, evaluate: last}
    gss_comparisons:
      about: With 128 stored images to compare with, GSS almost never replaces one. Other published cells use 10.
      datasets: *mnist
      methods: [gss]
      seeds: [0, 1, 2]
      variants:
        - {}
        - {compared: 10}
