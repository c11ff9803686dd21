rule learn_few_shot:
    """Train one method on episodes, and test its best checkpoint on validation classes."""
    input:
        plan.needs,
    output:
        "results/few_shot/{id}/result.json",
    log:
        "work/jobs/{id}/log.txt",
    wildcard_constraints:
        id=plan.todo("few_shot"),
    threads: plan.config.threads
    shell:
        TIDY_HEAP + RUN_JOB
