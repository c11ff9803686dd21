# One own method for each study. Run `sim4c run --cores 2` in this folder.
seeds: [0, 1, 2]
experiments: [comparison, noise]
methods: [plain, sim4c, noisy, er, cosine, protonet]

meta_continual:
  own_methods:
    # No experiment lists this one, so it joins the preset's first that has sim4c.
    plain: {entry: "plain_pretraining.py:PlainPretraining", like: sim4c, settings: {smoothing: 0.1}}

replay:
  own_methods:
    noisy: {entry: "noisy_replay.py:NoisyReplay", like: er, settings: {noise: 0.1}}
  experiments:
    noise:
      about: Does noise on the replayed images help?
      datasets: [s-digits]
      methods: [er, noisy]
      settings: {buffer: 50}
      tune: {noise: [0.1, 0.3]}

few_shot:
  own_methods:
    cosine: {entry: "cosine_prototypes.py:CosinePrototypes", like: protonet, settings: {sharpness: 10}}
