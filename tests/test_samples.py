"""Several samples, a lightcone, a correction suite and DESI's layout, through the workflow."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from helpers import ROOT
from inputs import write_desi
from simbigflow import store
from simbigflow.config.load import load_config
from simbigflow.errors import InputError
from simbigflow.inference.product import multiply, separation
from simbigflow.pipeline.joint_plan import JointPlan
from simbigflow.pipeline.status import status
from simbigflow.survey.catalog import Catalog
from simbigflow.validation.samples import agreement, independence, tension_table
from simbigflow.validation.verdict import Outcome
from workflows import Workflow

SAMPLES = {
    "near": {},
    "far": {
        "survey": {"cuts": {"z": [0.55, 0.65]}},
        "training": {"redshift": [0.57, 0.63], "running": ["logMmin"]},
    },
}


def joint_plan(folder, **settings):
    return JointPlan(load_config(ROOT / "config/tiny.yaml", {"results": str(folder), **settings}))


def test_the_product_counts_the_prior_once():
    """Against a grid, for one curved likelihood and one Gaussian."""
    rng, grid = np.random.default_rng(0), np.mgrid[-4:4:400j, -4:4:400j].reshape(2, -1)
    x, y = grid
    prior = np.exp(-(x**2 + y**2) / 2)
    likelihoods = stats.norm.pdf(y - 0.3 * x**2, 0.2, 0.4), stats.norm.pdf(x + 0.5 * y, 0.8, 0.5)

    def draws(density):
        return grid.T[rng.choice(len(x), 20_000, p=density / density.sum())]

    found = multiply([draws(prior * each) for each in likelihoods], 20_000, rng)
    exact = draws(prior * np.prod(likelihoods, axis=0))
    shares = [0.025, 0.16, 0.5, 0.84, 0.975]
    assert np.quantile(found, shares, axis=0) == pytest.approx(
        np.quantile(exact, shares, axis=0), abs=0.06
    )


def test_tension_is_rare_in_one_universe_and_found_between_two():
    rng, noise = np.random.default_rng(1), 0.4

    def gap(first, second):
        keep = 1 / (1 + noise**2)
        means = (keep * rng.normal(truth, noise) for truth in (first, second))
        return separation(*(rng.normal(mean, noise * keep**0.5, (300, 2)) for mean in means))

    same = np.array([[gap(truth, truth)] for truth in rng.normal(size=(1000, 2))])
    chances = [tension_table("ab", each, same[:500], 2)["p_value"][0] for each in same[500:]]
    assert stats.kstest(chances, "uniform").pvalue > 0.01
    apart = tension_table("ab", [gap([-1.5, 0], [1.5, 0])], same, 2)
    assert agreement(apart, ["omega_m"]).outcome is Outcome.FAILED


def test_samples_that_overlap_fail():
    rng = np.random.default_rng(2)

    def patch(ra, z):
        ra, dec, z = (rng.uniform(*ends, 30_000) for ends in (ra, (0, 10), z))
        return Catalog(ra, dec, z, np.ones(len(z)))

    first = patch((-5, 5), (0.4, 0.5))
    for other, outcome in [
        (patch((-5, 5), (0.5, 0.6)), Outcome.PASSED),
        (patch((20, 30), (0.4, 0.5)), Outcome.PASSED),
        (patch((355, 360), (0.45, 0.6)), Outcome.FAILED),
    ]:
        assert independence({"a": first, "b": other}).outcome is outcome


@pytest.mark.parametrize("shared", [False, True])
def test_samples_share_the_cosmology_and_never_the_phases(tmp_path, shared):
    plan = joint_plan(tmp_path, samples={"a": {}, "b": {}}, shared_hod=shared)
    a, b = (each.suites["training"].source for each in plan.plans.values())
    assert a.values(3) == b.values(3)
    assert a.stream(3).random() != b.stream(3).random()
    assert len({each.config.mock_seed for each in plan.plans.values()}) == 2 - shared
    assert ("logMmin" in plan.shared(plan.plans["a"], "power")) == shared


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ({"seed": 2}, "cannot have its own seed"),
        ({"priors": {"h": [0.6, 0.8]}}, "share h, so it needs one prior"),
        ({"training": {"simulations": 9}}, "need the same simulations"),
        ({"survey": {"colour": 1}}, "(?s)samples.b.*survey.colour: is not a setting"),
        ({"training": {"running": ["alpha"]}}, "needs a list of redshifts"),
        ({"training": {"redshift": [0.45, 0.5], "halos": "{sim}.csv"}}, "it needs {z}"),
    ],
)
def test_samples_that_cannot_be_joined_are_refused(tmp_path, second, cause):
    with pytest.raises(InputError, match=cause):
        joint_plan(tmp_path, samples={"a": {}, "b": second})


def test_a_lightcone_of_files_names_each_epoch(tmp_path):
    files = {"halos": "z{z:.3f}/{sim}/out_{epoch}.list", "redshift": [0.45, 0.55], "epochs": [4, 3]}
    fixed = {"omega_m": 0.3, "omega_b": 0.05, "h": 0.7, "n_s": 1, "sigma_8": 0.8}
    plan = joint_plan(tmp_path, samples={"a": {}, "b": {}}, training=files, priors=fixed).plans["a"]
    found = [each.source.file(2) for each in plan.suites["training"].epochs]
    assert found == ["z0.450/2/out_4.list", "z0.550/2/out_3.list"]
    assert len(plan.stored_halos("training", "2")) == 2


def test_two_samples_run_to_a_joint_posterior(tmp_path):
    workflow = Workflow(tmp_path, samples=SAMPLES, training={"draws": 2})
    assert "Joint posterior" in workflow.run()
    folder = workflow.results / "inference/power/kmax-0.1"
    columns, about = store.read_columns(folder / "posterior.parquet", "posterior")
    assert list(columns) == ["row", "omega_m", "omega_b", "h", "n_s", "sigma_8"]
    assert about["truth"]["sigma_8"] == 0.8
    assert "Do the samples agree" in (folder / "verdict.txt").read_text()
    assert pd.read_csv(folder / "tension.csv")[["first", "second"]].values.tolist() == [
        sorted(SAMPLES)
    ]
    assert set(pd.read_csv(folder / "comparison.csv")["analysis"]) == {"joint", *SAMPLES}
    near, far = (
        pd.read_parquet(workflow.results / f"samples/{name}/tables/power/training.parquet")
        for name in SAMPLES
    )
    assert set(far) - set(near) == {"logMmin_slope"}
    assert set(far["omega_m"]) == set(near["omega_m"])
    assert not set(far["logMmin"]) & set(near["logMmin"])

    assert workflow.planned() == {}
    planned = workflow.planned(samples={"far": {"survey": {"failure_rate": 0.03}}})
    assert planned["joint"] == planned["far__flow"] == 1
    assert not any(rule.startswith("near") for rule in planned)
    settings = workflow.settings | {"results": str(workflow.results)}
    text, passed = status(load_config(ROOT / "config/tiny.yaml", settings))
    assert "Joint posterior power, k < 0.1: " in text
    assert "to do" not in text
    assert not passed


def test_desi_runs_to_a_report_with_a_flow_corrected_on_nbody_boxes(tmp_path):
    small = {"simulations": 6, "draws": 2, "box_size": 100}
    nbody = {"halos": "nbody", "nbody": {"particles": 76, "steps": 20}}
    workflow = Workflow(
        tmp_path, "desi_lrg", desi_dir=str(write_desi(tmp_path / "desi", 60_000)), k_max=0.1,
        training=small, correction=small | nbody, test_suites=[],
        measurement={"stored_k_max": 0.1, "min_galaxies": 100},
        validation={"samples": 100, "predictive": {"simulations": 1, "draws": 2}},
        inference={"max_epochs": 5, "samples": 1000},
    )  # fmt: skip
    workflow.run()
    assert "DESI LRG SGC" in (workflow.results / "report/index.html").read_text()
    folder = workflow.results / "inference/power/kmax-0.1"
    assert not store.read_metadata(folder / "posterior.parquet")["approximate"]
    tested = set(pd.read_parquet(folder / "challenge.parquet")["omega_m_truth"])
    cheap, better = (
        set(pd.read_parquet(workflow.results / f"tables/power/{name}.parquet")["omega_m"])
        for name in ("training", "correction")
    )
    assert tested and tested <= better - cheap
    assert len(list((workflow.results / "halos/correction").glob("*.parquet"))) == 6
