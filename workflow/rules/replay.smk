rule learn_tasks:
    """Train one method through a sequence of tasks, and evaluate it after each."""
    input:
        plan.needs,
    output:
        "results/replay/{id}/result.json",
    log:
        "work/jobs/{id}/log.txt",
    wildcard_constraints:
        id=plan.todo("replay"),
    threads: plan.config.threads
    shell:
        RUN_JOB
