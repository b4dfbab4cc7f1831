#!/usr/bin/env bash
# pfft-python and classylss download C sources as they build, so this needs the network.
set -euo pipefail
# Recent versions of gcc make an error of a conversion in pfft-python.
export CFLAGS="${CFLAGS:-} -Wno-error=int-conversion"
# Without isolation, the builds use this environment's numpy, Cython and mpi4py.
python -m pip install --no-build-isolation \
    nbodykit==0.3.16 pmesh==0.1.59 pfft-python==0.1.24 classylss==0.3.1
