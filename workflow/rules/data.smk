rule prepare_data:
    """Find or download a data set, check it, and decode it at one input size."""
    output:
        "work/prepared/{id}/result.json",
    log:
        "work/jobs/{id}/log.txt",
    wildcard_constraints:
        id=plan.todo("prepare"),
    priority: 3
    localrule: True
    shell:
        "{PYTHON:q} -m sim4c.data.prepare work/jobs/{wildcards.id}/job.json 2>&1 | tee -a {log}"


rule snapshot_data:
    """Rebuild the files in data/ that data.dvc pins."""
    input:
        plan.snapshot_spec,
    localrule: True
    shell:
        "{PYTHON:q} -m sim4c.data.snapshot {input:q}"
