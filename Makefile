PYTHON ?= python3
CORES ?= all
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)

.PHONY: run test test-slurm lint format ui lock

run: .venv/installed
	snakemake --cores $(CORES)

test: lint
	pytest --numprocesses 2 --dist loadfile

# Needs slurmctld, slurmd, slurm-client and munge, and root.
test-slurm: .venv/installed
	pytest -m slurm

lint: .venv/installed
	ruff check .
	ruff format --check .
	snakefmt --check Snakefile workflow
	mypy

format: .venv/installed
	ruff check --fix-only .
	ruff format .
	snakefmt Snakefile workflow

# A bare `mlflow ui` shows the same, but starts slower and leaves MLflow's telemetry on.
ui: .venv/installed
	MLFLOW_DISABLE_TELEMETRY=true MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false mlflow ui --workers 1

lock: .venv/installed
	(echo "# The tested versions, on Python 3.11. Written by \`make lock\`."; pip freeze --exclude-editable) > constraints.txt

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	"$(BIN)/python" -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
