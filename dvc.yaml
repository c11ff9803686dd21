# Snakemake owns the graph and knows what is out of date, so this one stage always runs and lists no dependencies.
stages:
  workflow:
    cmd: snakemake all version_results --cores all
    always_changed: true
    params:
      - config.yaml:
    outs:
      - checkpoints:
          persist: true
    metrics:
      - reports/metrics.json
