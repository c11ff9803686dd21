# The tuned settings behind Table 1, from Buzzega et al. 2020 (arXiv 2004.07211v2, Table 9) and their code.
# A list holds the values for buffers of 200, 500 and 5120. Where the two sources disagree, the paper's value
# stands. A cell that was never published keeps the benchmark's and the method's defaults.
s-cifar10:
  er: {lr: 0.1}
  gem: {lr: 0.03}
  agem: {lr: 0.03}
  icarl: {lr: [0.1, 0.1, 0.03]}
  fdr: {lr: 0.03}
  gss: {lr: 0.03, compared: 32}
  hal: {lr: 0.03, anchor_weight: [0.2, 0.1, 0.1], beta: [0.5, 0.3, 0.3]}
  der: {lr: 0.03, alpha: 0.3}
  derpp: {lr: 0.03, alpha: [0.1, 0.2, 0.1], beta: [0.5, 0.5, 1]}
  la-maml: &la-maml {lr: 0.1, step_size_lr: 0.25, second_order: true, clip: 1}
s-tiny-imagenet:
  er: {lr: [0.1, 0.03, 0.1]}
  agem: {lr: 0.01}
  icarl: {lr: 0.03}
  fdr: {lr: 0.03}
  der: {lr: 0.03, alpha: 0.1}
  derpp: {lr: 0.03, alpha: [0.1, 0.2, 0.1], beta: [1, 0.5, 0.5]}
  la-maml: *la-maml
p-mnist:
  er: {lr: 0.2}
  gem: {lr: 0.1}
  agem: {lr: 0.1}
  fdr: {lr: 0.1}
  gss: {lr: [0.2, 0.1, 0.03], compared: [128, 10, 10]}
  hal: {lr: 0.1, anchor_weight: 0.1, beta: [0.5, 0.3, 0.5]}
  der: {lr: 0.2, alpha: [1, 1, 0.5]}
  derpp: {lr: [0.1, 0.2, 0.2], alpha: [1, 1, 0.5], beta: [1, 0.5, 1]}
  la-maml: {lr: 0.15}
r-mnist:
  er: {lr: 0.2}
  gem: {lr: 0.01}
  agem: {lr: [0.1, 0.3, 0.3]}
  fdr: {lr: [0.1, 0.2, 0.2]}
  gss: {lr: 0.2, compared: 128}
  hal: {lr: 0.1, anchor_weight: [0.2, 0.1, 0.1], beta: [0.5, 0.5, 0.3]}
  der: {lr: 0.2, alpha: [1, 0.5, 0.5]}
  derpp: {lr: [0.1, 0.2, 0.2], alpha: [1, 0.5, 0.5], beta: [0.5, 1, 0.5]}
  la-maml: {lr: 0.15}
s-mnist:
  er: {lr: [0.01, 0.1, 0.1]}
  gem: {lr: [0.01, 0.03, 0.1], margin: [1, 0.5, 1]}
  agem: {lr: 0.1}
  icarl: {lr: 0.1, penalty: 0}
  fdr: {lr: [0.03, 0.1, 0.1]}
  gss: {lr: 0.1, compared: 10}
  hal: {lr: 0.1, anchor_weight: 0.1, beta: [0.7, 0.2, 0.7], gamma: 0.5}
  der: {lr: [0.03, 0.03, 0.1], alpha: [0.2, 1, 0.5]}
  derpp: {lr: [0.03, 0.03, 0.1], alpha: [0.2, 1, 0.2], beta: [1, 0.5, 0.5]}
  mer: {lr: [0.1, 0.1, 0.03], batch: 1, inner_steps: 1, beta: 1}
  la-maml: {lr: 0.15}
