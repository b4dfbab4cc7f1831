PYTHON ?= python3
CORES ?= all
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: run test test-slow test-slurm bench schema reference lint install

run: install
	.venv/bin/snakemake --cores $(CORES) $(ARGS)

test: install
	.venv/bin/pytest --numprocesses 2 --dist loadfile $(ARGS)

test-slow: install
	.venv/bin/pytest --numprocesses 2 -m slow $(ARGS)

# As root, with Debian's slurmctld, slurmd, slurm-client, munge and iproute2 installed.
test-slurm: install
	tests/with_slurm.sh .venv/bin/pytest -m slurm $(ARGS)

bench: install
	.venv/bin/python benchmarks/run.py $(ARGS)

schema: install
	.venv/bin/python -c 'from simbigflow.config.load import schema; print(schema(), end="")' > config/schema.yaml

reference: install
	.venv/bin/python tests/reference.py > docs/reference.md

lint: install
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/snakefmt --check Snakefile rules
	.venv/bin/snakemake --lint

install: .venv/installed

# pip prefers the CPU build of the pinned torch wherever one of its indexes has it.
.venv/installed: pyproject.toml constraints.txt
	test -x .venv/bin/python || $(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --constraint constraints.txt --editable '.[abacus,cobaya,dev]'
	touch $@
