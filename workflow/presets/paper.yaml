# The published protocols in full. Needs a GPU or a cluster.
meta_continual:
  experiments:
    comparison:
      about: Five models and five streams for each method, as its authors ran it.
      datasets: [omniglot]
      methods: [sim4c, anml, oml, oml-improved]
      seeds: &five [0, 1, 2, 3, 4]
      settings: {heads: [adam, sgd, ncm, lda], orders: [sorted, shuffled]}
      per_method:
        sim4c: {snapshots: 10}
    floors:
      about: No pre-training. Fine-tuning changes the whole network.
      datasets: [omniglot]
      methods: [untrained, finetune]
      seeds: *five
    cost:
      datasets: [omniglot]
      methods: [sim4c, anml, oml, oml-improved]
      settings: {measure: cost, steps: 100}
    length:
      about: ANML for as long as SiM4C, for Figure 3B.
      datasets: [omniglot]
      methods: [anml]
      seeds: *five
      settings: {steps: 100000, snapshots: 10}
    ablation:
      about: From SiM4C towards ANML, one change at a time.
      datasets: [omniglot]
      methods: [sim4c]
      seeds: *five
      settings: {heads: [adam, sgd, ncm, lda], orders: [sorted, shuffled], snapshots: 10}
      variants:
        - {}
        - {snapshots: 1, inner_steps: 10}
        - {snapshots: 1, second_order: false}
        - {snapshots: 1, unseen: 0}
        - {snapshots: 1, reset_random: 0}
        - {snapshots: 1, reset_random: 0, reset_own: false}
        - {snapshots: 1, gate: true}
        - {snapshots: 1, adapt: all}
    record:
      about: Our own recipe, which has its own network and augmentation.
      datasets: [omniglot]
      methods: [octant]
      seeds: *five
      settings: {heads: [lda, ncm], orders: [sorted, shuffled]}

replay:
  experiments:
    table_1:
      datasets: [s-cifar10, s-tiny-imagenet, p-mnist, r-mnist, s-mnist]
      methods: [joint, sgd, er, er+sim4c, agem, fdr, der, der+sim4c, derpp, derpp+sim4c, er-ace, mer, la-maml]
      seeds: &ten [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
      vary: &buffers {buffer: [200, 500, 5120]}
    # The published table leaves these out on Tiny-ImageNet, for their cost.
    table_1_costly:
      datasets: [s-cifar10, p-mnist, r-mnist, s-mnist]
      methods: [gem, gss, hal]
      seeds: *ten
      vary: *buffers
    table_1_icarl:
      datasets: [s-cifar10, s-tiny-imagenet, s-mnist]
      methods: [icarl]
      seeds: *ten
      vary: *buffers
    ours:
      datasets: [p-mnist, r-mnist]
      methods: [derpp+average]
      seeds: *ten
      vary: *buffers
    one_pass:
      datasets: [s-cifar10, s-tiny-imagenet]
      methods: [joint, er, er+sim4c, fdr, derpp, derpp+sim4c]
      seeds: *ten
      settings: {online: true}
      vary: *buffers

few_shot:
  experiments:
    tables:
      datasets: &both [omniglot, mini-imagenet]
      methods: &all [siamese, matching, statistician, memory-module, meta-network, protonet, reptile, fomaml, maml++, maml, en-maml]
      seeds: &three [0, 1, 2]
      vary: &shots {shots: [1, 5]}
    twenty_ways:
      datasets: [omniglot]
      methods: *all
      seeds: *three
      settings: {ways: 20}
      vary: *shots
    equal_compute:
      about: MAML with as many meta-gradients as EN-MAML takes.
      datasets: *both
      methods: [maml]
      seeds: *three
      settings: {steps: 120000}
      vary: *shots
    tuned:
      about: >-
        The published inner rates are for a loss that is summed over the ways, and ours is their mean. Here both
        methods choose theirs on validation classes.
      datasets: *both
      methods: [maml, en-maml]
      seeds: *three
      vary: *shots
      tune: {inner_lr: [0.01, 0.05, 0.2, 0.4, 2]}
      tune_settings: {steps: 10000, evaluations: 5}
    ablation:
      about: EN-MAML with one part changed at a time.
      datasets: [mini-imagenet]
      methods: [en-maml]
      seeds: *three
      vary: *shots
      variants:
        - {}
        - {projection: false}
        - {past_weight: 0}
        - {current_weight: 1, past_weight: 1}
        - {weighting: trained}
        - {weighting: positive}
        - {stored: gradients}
        - {memory: 4}
    other_batch_norm:
      about: MAML and Reptile, each with the other's batch norm.
      datasets: *both
      methods: [maml, reptile]
      seeds: *three
      per_method: {maml: {transductive: false}, reptile: {transductive: true}}
      vary: *shots
    trial:
      about: Every method briefly, on small copies of the photographs, to see that it learns. Chance is 20%.
      datasets: [mini-imagenet]
      methods: *all
      settings:
        image_size: 32
        width: 16
        steps: 500
        tasks: 2
        train_queries: 5
        lr: 3.0e-3
        schedule: cosine
        inner_steps: 1
        inner_lr: 0.1
        test_steps: 3
        queries: 5
        evaluations: 2
        curve_episodes: 50
      per_method:
        siamese: {tasks: 32, steps: 1000}
        statistician: {width: 4, tasks: 8}
        memory-module: {tasks: 1, steps: 3000, lr: 1.0e-4, dropout: 0, slots: 32}
        meta-network: {tasks: 1, steps: 3000, lr: 1.0e-3}
        protonet: {tasks: 1, train_ways: 20}
        reptile: {lr: 1, schedule: linear, inner_lr: 3.0e-3, inner_steps: 5, test_steps: 10}
