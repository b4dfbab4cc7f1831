PYTHON ?= python3
CORES ?= all
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: run test lint install

run: install
	.venv/bin/snakemake --cores $(CORES) $(ARGS)

test: install
	.venv/bin/pytest $(ARGS)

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
	.venv/bin/python -m pip install --constraint constraints.txt --editable '.[abacus,dev]'
	touch $@
