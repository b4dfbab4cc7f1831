#!/usr/bin/env bash
# simbigflow.workdir sets both variables.
set -euo pipefail
python -m pip install --constraint "$SIMBIGFLOW_CONSTRAINTS" abacusutils \
    "${SIMBIGFLOW_SOURCE:?install simbigflow from a folder, a wheel or a git URL}"
