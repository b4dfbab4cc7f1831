"""What a second, independent sample gains, and whether a wrong one is noticed.

Each sample is a periodic box of 375 Mpc/h with an HOD of its own. The other three cosmological
parameters are fixed, and the HOD's priors are narrowed to CMASS-like galaxies.
"""

import argparse

import numpy as np
import pandas as pd
from scipy import stats

from simbigflow import ForwardModel
from simbigflow.inference import train
from simbigflow.inference.challenge import challenge
from simbigflow.inference.joint import Joint
from simbigflow.inference.sampling import draw_rows
from simbigflow.validation.coverage import coverage_table
from simbigflow.validation.samples import FALSE_ALARMS, tension_table

SETTINGS = {
    "samples": {"a": {}, "b": {}}, "survey": {"geometry": "box"}, "training": {"box_size": 375},
    "test_suites": [], "k_max": 0.3, "measurement": {"stored_k_max": 0.3},
    "priors": {"omega_b": 0.049, "h": 0.6711, "n_s": 0.9624} | {
        "logMmin": [12.8, 13.3], "logM0": [13.0, 13.6], "logM1": [13.8, 14.4], "alpha": [0.5, 1.1],
    },
}  # fmt: skip
HELD_OUT, DRAWS = 0.4, 600


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--boxes", type=int, default=200)
    boxes = parser.parse_args().boxes
    tables = [ForwardModel.from_config(SETTINGS, sample=name).table(boxes, 8) for name in "ab"]
    models = [train(table, 0.3, held_out=HELD_OUT, seed=n) for n, table in enumerate(tables)]
    joint = Joint({n: p for n, p in models[0].parameters.items() if p.role == "cosmology"})
    found = {
        name: challenge(model, table, {}, samples=DRAWS).to_pandas()
        for name, model, table in zip("ab", models, tables, strict=True)
    } | {"joint": joint.challenge([models], tables, DRAWS)}
    shown = [
        "parameter",
        "simulations",
        "coverage_68",
        "error_68",
        "coverage_95",
        "rms_error",
        "sigma",
    ]
    lines = pd.concat({name: coverage_table(rows)[shown] for name, rows in found.items()})
    print(lines[lines["parameter"].isin(joint.compared)].round(4).to_string())

    # Pairs from different boxes, by how far apart their truths are.
    unseen = [table.split(HELD_OUT)[1] for table in tables]
    draws = [
        np.hstack([x for _, x in draw_rows(m, t, DRAWS, 0)])
        for m, t in zip(models, unseen, strict=True)
    ]
    same, gaps = np.stack(found["joint"]["separations"]), []
    sigma = {name: found["a"][f"{name}_sigma"].median() for name in joint.compared}
    for rows in np.random.default_rng(0).integers([len(each) for each in unseen], size=(400, 2)):
        pair = [
            dict(zip(models[0].priors, x[:, row], strict=True))
            for x, row in zip(draws, rows, strict=True)
        ]
        chance = tension_table("ab", joint.combine(pair, 2)[1], same, 2)["p_value"][0]
        apart = [
            np.ptp([t.numbers(n)[row] for t, row in zip(unseen, rows, strict=True)]) / sigma[n]
            for n in sigma
        ]
        gaps.append((np.hypot(*apart), chance < FALSE_ALARMS))
    chances = [tension_table("ab", each, same, 2)["p_value"][0] for each in same]
    print(f"one cosmology: {np.mean(np.less(chances, FALSE_ALARMS)):.1%} flagged")
    shares = stats.binned_statistic(*np.transpose(gaps), bins=[0, 2, 4, 6, 100]).statistic
    print("truths 0-2, 2-4, 4-6 and more sigmas of one sample apart:", shares.round(2), "flagged")


if __name__ == "__main__":
    main()
