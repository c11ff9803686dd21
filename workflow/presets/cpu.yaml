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
    # A seed's angles move accuracy by up to 15 points, so these get the published ten seeds.
    table_1_rotated:
      datasets: [r-mnist]
      methods: [er, er+sim4c, derpp, derpp+sim4c, derpp+average]
      seeds: [5, 6, 7, 8, 9]
      vary: *buffers
    table_1:
      datasets: *mnist
      methods: [joint, gem, agem, fdr, gss, hal]
      seeds: [0, 1, 2]
      vary: *buffers
    # Three seeds say little about SGD, whose accuracy varies the most.
    table_1_sgd:
      datasets: *mnist
      methods: [sgd]
      seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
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
      about: >-
        With 128 stored images to compare with, GSS almost never replaces one. Other published cells use 10.
        The reference code replays 10 images here, and its paper 128.
      datasets: [p-mnist]
      methods: [gss]
      seeds: [0, 1, 2]
      variants:
        - {}
        - {compared: 10}
        - {replay_batch: 10}
    hal_as_its_code:
      about: HAL as in its paper, and as the reference code runs it.
      datasets: [r-mnist]
      methods: [hal]
      seeds: [0, 1, 2]
      settings: {buffer: 500}
      variants:
        - {}
        - {memory: reservoir, hindsight: false}

few_shot:
  experiments:
    en_maml:
      about: >-
        Both at half the published width and a two-hundredth of the episodes, and tuned alike on validation classes.
        To make up for that, every method here gets its images cropped around the ink, which makes the task easier.
      datasets: [omniglot]
      methods: [maml, en-maml]
      seeds: &three [0, 1, 2]
      settings: &main
        resize: ink
        width: 32
        steps: 1500
        tasks: 6
        train_queries: 4
        lr: 4.0e-3
        schedule: cosine
        evaluations: 12
        curve_episodes: 50
      tune: &inner_rates {inner_lr: [0.1, 0.2, 0.4]}
      tune_settings: &brief {steps: 400, evaluations: 1, curve_episodes: 2, test_episodes: 300}
    equal_compute:
      about: MAML with as many meta-gradients as EN-MAML takes.
      datasets: [omniglot]
      methods: [maml]
      seeds: *three
      settings: {<<: *main, steps: 3000}
      tune: *inner_rates
      tune_settings: *brief
    ablation:
      about: >-
        EN-MAML with one part changed, in short runs. projection=false is the review alone, past_weight=0 the
        projection alone, and equal weights are the paper's ablation.
      datasets: [omniglot]
      methods: [maml, en-maml]
      seeds: [0, 1]
      settings: {<<: *main, steps: 400, inner_lr: 0.2, evaluations: 8, curve_episodes: 20}
      variants:
        - {}
        - {projection: false}
        - {past_weight: 0}
        - {current_weight: 1, past_weight: 1}
        - {weighting: trained}
        - {weighting: positive}
    five_shots:
      datasets: [omniglot]
      methods: [maml, en-maml]
      settings: {<<: *main, shots: 5, tasks: 4, steps: 600, inner_lr: 0.2, evaluations: 6, curve_episodes: 30}
    baselines:
      datasets: [omniglot]
      methods: [siamese, matching, statistician, memory-module, meta-network, reptile, fomaml, maml++]
      settings: &short {resize: ink, width: 32, steps: 1500, lr: 4.0e-3, schedule: cosine, evaluations: 3, curve_episodes: 50}
      per_method:
        siamese: {steps: 3000}
        statistician: {width: 8, tasks: 16, lr: 3.0e-3}
        memory-module: {width: 16, steps: 15000, lr: 5.0e-4, dropout: 0, slots: 512}
        meta-network: {width: 16, lr: 3.0e-3}
        reptile: {lr: 1, schedule: linear, inner_lr: 3.0e-3, test_steps: 10, evaluations: 1, curve_episodes: 10}
        fomaml: {tasks: 6, train_queries: 4, inner_lr: 0.2}
        maml++: {steps: 1000, tasks: 4, train_queries: 4, inner_steps: 2}
    prototypes:
      datasets: [omniglot]
      methods: [protonet]
      settings: {<<: *short, steps: 1000, lr: 6.0e-3, curve_episodes: 30}
      vary: {ways: [5, 20], shots: [1, 5]}
    uncropped:
      about: MAML on whole pages, as published. It is wider and trains for longer than above, and is still behind.
      datasets: [omniglot]
      methods: [maml]
      settings: {width: 48, steps: 3000, tasks: 8, lr: 4.0e-3, schedule: cosine, evaluations: 12, curve_episodes: 60}
      tune: *inner_rates
      tune_settings: {<<: *brief, width: 32, steps: 700}
    record:
      about: Prototypical Networks with Octant's augmentation, which the other rows do not have.
      datasets: [omniglot]
      methods: [protonet]
      settings:
        {<<: *short, width: 64, steps: 4000, lr: 6.0e-3, mirrors: true, distortion: 0.1, evaluations: 4, curve_episodes: 60}
