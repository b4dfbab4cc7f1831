"""Usage: nbodykit_power.py POINTS.npz OUT.csv. It runs in envs/nbodykit.yaml."""

import sys

import numpy as np
from nbodykit.lab import ArrayCatalog, ConvolvedFFTPower, FKPCatalog

points = np.load(sys.argv[1])
galaxies, randoms = (
    ArrayCatalog(
        {
            "Position": points[f"{kind}_position"].astype(float),
            "Weight": points[f"{kind}_weight"].astype(float),
            "NZ": points[f"{kind}_nbar"],
            "FKPWeight": 1 / (1 + 1e4 * points[f"{kind}_nbar"]),
        }
    )
    for kind in ("galaxy", "random")
)
mesh = FKPCatalog(galaxies, randoms).to_mesh(
    Nmesh=360, BoxSize=points["box"], BoxCenter=points["centre"], resampler="tsc", interlaced=True,
    comp_weight="Weight", fkp_weight="FKPWeight", nbar="NZ",
)  # fmt: skip
result = ConvolvedFFTPower(mesh, poles=[0, 2, 4], dk=0.005, kmin=0.0)
poles = result.poles
columns = [poles["k"], poles["modes"], *(poles[f"power_{order}"].real for order in (0, 2, 4))]
columns[2] = columns[2] - result.attrs["shotnoise"]
rows = np.column_stack(columns)[poles["k"] < points["k_max"]]
np.savetxt(sys.argv[2], rows, "%.9g", ",", header="k,modes,p0,p2,p4", comments="")
