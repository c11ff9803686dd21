rule report_study:
    """Turn one study's result files into claims, tables and figures."""
    input:
        lambda wildcards: plan.results(wildcards.study),
    output:
        "work/reports/{study}/{key}/part.json",
    wildcard_constraints:
        key=plan.todo_reports,
    localrule: True
    shell:
        "{PYTHON:q} -m sim4c.report.build work/reports/{wildcards.study}/{wildcards.key}"


rule version_results:
    """Copy finished jobs to where DVC versions them, and write its metrics."""
    input:
        plan.report_parts,
    localrule: True
    shell:
        "{PYTHON:q} -m sim4c.report.versioned {input:q}"
