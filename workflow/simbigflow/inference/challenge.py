"""The mock challenge: how the posterior of each test mock compares with its truth."""

from collections.abc import Iterable, Mapping

import numpy as np
import pyarrow as pa
import torch

from simbigflow.inference.model import Model
from simbigflow.inference.sampling import draw_rows
from simbigflow.parameters import Prior, names_of, s8
from simbigflow.seeds import Seeds
from simbigflow.store import PathLike
from simbigflow.table import Table
from simbigflow.validation.coverage import HELD_OUT, compare_with_truth, tarp_credibility

__all__ = ["against_truth", "challenge", "tarp"]

Values = Mapping[str, np.ndarray]


def challenge(
    model: Model,
    training: PathLike | Table | None,
    suites: Mapping[str, PathLike | Table],
    *,
    samples: int,
    seed: int = 0,
    folds: Iterable[pa.Table] = (),
) -> pa.Table:
    """A row for each mock of `suites`, and of the simulations held out of `training`.

    `folds` are the challenges of flows that were trained alike, but blind to other simulations.
    A suite's rows have nothing for a parameter that the suite lacks.
    """
    tables = {name: Table.of(path) for name, path in suites.items()}
    if training:
        share, fold = model.provenance["held_out"], model.provenance.get("fold", 0)
        tables = {HELD_OUT: Table.of(training).split(share, fold)[1], **tables}
    results = [_judge(model, name, table, samples, seed) for name, table in tables.items()]
    results[1:1] = folds
    return pa.concat_tables(results, promote_options="default")


def _judge(model: Model, suite: str, table: Table, samples: int, seed: int) -> pa.Table:
    truths = {name: table.numbers(name) for name in model.priors if name in table}
    rng, of_all = (Seeds(seed).stream(name) for name in (suite, "all parameters"))
    priors = {n: model.priors[n] for n in names_of(model.parameters, "cosmology") if n in table}

    nbar = table.numbers("nbar")

    parts = []
    for rows, theta in draw_rows(model, table, samples, seed):
        draws = dict(zip(model.priors, theta, strict=True))
        truth = {name: values[rows] for name, values in truths.items()}
        part = against_truth(draws, truth) | {"tarp": tarp(priors, draws, truth, rng)}
        if suite == HELD_OUT:
            part |= _jointly(model, draws, truth, nbar[rows], of_all)
        parts.append(pa.table(part))
    labels = {
        "suite": [suite] * len(table),
        "sim": table.numbers("sim").astype(int),
        "nbar": nbar,
        "approximate": [bool(table.metadata.get("approximate"))] * len(table),
        "flagged": [bool(reasons) for reasons in model.objections(table)],
    }
    if "seen_twice" in table:
        labels["seen_twice"] = table.numbers("seen_twice")
    return pa.table(labels | pa.concat_tables(parts).to_pydict())


def against_truth(draws: Values, truth: Values) -> dict[str, np.ndarray]:
    """The challenge's columns for S8 and each parameter of `truth`. Draws are (mock, sample)."""
    draws, truth = ({**x, "S8": s8(x["omega_m"], x["sigma_8"])} for x in (draws, truth))
    return {
        f"{name}_{key}": values
        for name in truth
        for key, values in compare_with_truth(draws[name], truth[name]).items()
    }


def tarp(
    priors: Mapping[str, Prior], draws: Values, truth: Values, rng: np.random.Generator
) -> np.ndarray:
    """Each mock's joint rank (Lemos et al. 2023), over the parameters that `priors` names."""

    def in_unit_cube(values: Values) -> np.ndarray:
        return np.array([(values[n] - p.low) / (p.high - p.low or 1) for n, p in priors.items()])

    return tarp_credibility(in_unit_cube(draws), in_unit_cube(truth), rng)


def _jointly(
    model: Model, draws: Values, truth: Values, nbar: np.ndarray, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """TARP over all free parameters, and the densities that the draws predict over the mock's."""
    free = {name: prior for name, prior in model.priors.items() if prior.is_free}
    found = {"tarp_all": tarp(free, draws, truth, rng)}
    if not (density := model.estimator.density) or not model.layout.uses_nbar:
        return found
    with torch.no_grad():
        thetas = (np.stack([each[n] for n in model.priors], -1) for each in (draws, truth))
        images = (model.estimator.prior.to_gaussian(torch.from_numpy(x)) for x in thetas)
        drawn, true = (density(z).double().numpy() for z in images)
    ratio = np.exp(drawn) / nbar[:, None]
    return found | {
        "nbar_rank": compare_with_truth(drawn, true)["pit"],
        "nbar_ratio": ratio.mean(axis=1),
        "nbar_scatter": ratio.std(axis=1),
        "nbar_at_truth": np.exp(true) / nbar,
    }
