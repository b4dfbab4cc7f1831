"""A toy table whose posterior is known."""

import numpy as np
import pyarrow as pa

from simbigflow.parameters import parse_priors
from simbigflow.standard import PAPER_PRIORS
from simbigflow.store import write_table

K = (np.arange(20) + 0.5) * 0.005
OMEGA_M_ERROR = 0.02
SIGMA_8_ERROR = 0.03


def toy_columns(sims, draws, seed=0, priors=None):
    """P2 measures omega_m and P4 sigma_8, with Gaussian errors that a simulation's rows share.

    P0 measures A_shot and nbar logMmin. Nothing depends on the other parameters.
    """
    rng = np.random.default_rng(seed)
    stated = PAPER_PRIORS | parse_priors(priors or {})
    sim = np.repeat(np.arange(sims), draws)
    columns = {"sim": sim}
    for index, name in enumerate(PAPER_PRIORS):
        shares = rng.random(sims)[sim] if index < 5 else rng.random(len(sim))
        columns[name] = np.array([stated[name].quantile(share) for share in shares])
    columns["seen_omega_m"] = columns["omega_m"] + OMEGA_M_ERROR * rng.normal(size=sims)[sim]
    seen_sigma_8 = columns["sigma_8"] + SIGMA_8_ERROR * rng.normal(size=sims)[sim]
    # A pattern of each simulation's own, by which a network can recognize it.
    pattern = 300 * rng.normal(size=(sims, len(K)))[sim]
    return columns | {
        "nbar": 3e-4 * 10 ** (13 - columns["logMmin"] + 0.05 * rng.normal(size=len(sim))),
        "k": np.tile(K, (len(sim), 1)),
        "p0": 200 / K + pattern + columns["A_shot"][:, None],
        "p2": 1000 * columns["seen_omega_m"][:, None] / K,
        "p4": 300 * seen_sigma_8[:, None] / K,
    }


def write_toy(path, columns, **metadata):
    table = pa.table({name: pa.array(list(values)) for name, values in columns.items()})
    write_table(path, table, "table", metadata)
    return path
