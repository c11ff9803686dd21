rule meta_train:
    """Pre-train a trunk on the meta-training classes."""
    input:
        plan.needs,
    output:
        "results/meta_train/{id}/result.json",
    log:
        "work/jobs/{id}/log.txt",
    wildcard_constraints:
        id=plan.todo("meta_train"),
    threads: plan.config.threads
    priority: 2
    shell:
        RUN_JOB


rule meta_test:
    """Learn unseen classes one after another, on a pre-trained trunk."""
    input:
        plan.needs,
    output:
        "results/meta_test/{id}/result.json",
    log:
        "work/jobs/{id}/log.txt",
    wildcard_constraints:
        id=plan.todo("meta_test"),
    threads: plan.config.threads
    priority: 1
    shell:
        RUN_JOB


rule measure_step_cost:
    """Time a method's pre-training step, and take its peak memory."""
    input:
        plan.needs,
    output:
        "results/meta_cost/{id}/result.json",
    log:
        "work/jobs/{id}/log.txt",
    wildcard_constraints:
        id=plan.todo("meta_cost"),
    threads: plan.config.threads
    priority: 0
    shell:
        RUN_JOB
