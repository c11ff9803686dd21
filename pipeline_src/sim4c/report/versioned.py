"""Write DVC's two outputs: `python -m sim4c.report.versioned PART.json ...`."""

import sys
from pathlib import Path

from sim4c.plan.files import read_json, write_json
from sim4c.plan.store import RESULTS, VERSIONED, copy_finished

METRICS = Path("reports", "metrics.json")

if __name__ == "__main__":
    copy_finished(RESULTS, VERSIONED)
    parts = [read_json(Path(file)) for file in sys.argv[1:]]
    write_json(METRICS, {part["study"]: part["headline"] for part in parts})
