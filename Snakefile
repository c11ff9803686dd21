# Data, training, testing and the report. Settings are in config.yaml; docs/workflow.md explains the rest.

import sys

from snakemake.utils import min_version

from sim4c.plan.workflow import remember, start
from sim4c.report.live import LiveTracking

min_version("9.10")

plan = start(config, workflow.is_main_process)
live_tracking = LiveTracking(plan)
PYTHON = sys.executable
RUN_JOB = "{PYTHON:q} -m sim4c.engine.run work/jobs/{wildcards.id}/job.json 2>&1 | tee -a {log}"
# glibc's caches of small blocks keep freed tensors from merging, which can double a job's memory when sizes vary.
TIDY_HEAP = "GLIBC_TUNABLES=glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0${{GLIBC_TUNABLES:+:$GLIBC_TUNABLES}} "


rule all:
    input:
        plan.report_parts,
    localrule: True
    params:
        report=f"reports/{plan.config.preset}",
        tracking="--track" if plan.config.tracking else "",
    shell:
        "{PYTHON:q} -m sim4c.report.publish {params.tracking} {params.report:q} {input:q}"


include: "workflow/rules/data.smk"
include: "workflow/rules/meta_continual.smk"
include: "workflow/rules/replay.smk"
include: "workflow/rules/few_shot.smk"
include: "workflow/rules/report.smk"


onstart:
    remember(config)
    live_tracking.start()


onsuccess:
    live_tracking.stop()


onerror:
    live_tracking.stop()
