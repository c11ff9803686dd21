"""Build the files that `data.dvc` pins: `python -m sim4c.data.snapshot SOURCES.json`."""

import sys
from pathlib import Path

from sim4c.data.prepare import read_source
from sim4c.plan.errors import UserError
from sim4c.plan.files import read_json

if __name__ == "__main__":
    try:
        for target, source in read_json(Path(sys.argv[1])).items():
            read_source(source).save(Path(target), one_bit=source["name"] == "omniglot")
    except (UserError, OSError) as error:
        sys.exit(f"sim4c: {error}")
