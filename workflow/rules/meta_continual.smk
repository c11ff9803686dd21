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
    priority: 2
    threads: plan.config.threads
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
    priority: 1
    threads: plan.config.threads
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
    priority: 0
    threads: plan.config.threads
    shell:
        RUN_JOB
