PYTHON ?= python3
CORES ?= all
# The build of torch: cpu, auto for the GPU that is present, or a name such as cu130. It is remembered.
TORCH ?= $(or $(patsubst .venv/torch-%,%,$(wildcard .venv/torch-*)),cpu)
PIP = .venv/bin/python -m pip install --quiet --no-deps --no-compile --constraint constraints.txt
INSTALL = .venv/bin/uv pip install --quiet --python .venv --compile-bytecode --constraint constraints.txt
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: run test test-slow test-slurm bench schema reference lint install

run: .venv/core
	.venv/bin/snakemake --quiet host --cores $(CORES) $(ARGS)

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

install: .venv/extras

.venv/extras: .venv/core
	@$(INSTALL) --editable '.[abacus,cobaya,dev]'
	@touch $@

.venv/core: pyproject.toml .venv/torch-$(TORCH)
	@echo "Installing simbigflow. The first time, halotools compiles for about two minutes."
	@$(INSTALL) --editable .
	@touch $@

# torch comes from pip's own sources if they have this build, and else from PyTorch's index.
.venv/torch-$(TORCH): constraints.txt
	test -x .venv/bin/python || $(PYTHON) -m venv .venv
	@$(PIP) uv
	@$(PIP) '$(shell grep ^torch== constraints.txt)+$(TORCH)' 2>/dev/null \
		|| $(INSTALL) --torch-backend $(TORCH) --reinstall-package torch torch
	@rm -f .venv/torch-*
	@touch $@
