import numpy as np
import pandas as pd
import pytest
import torch
from sbi.diagnostics.tarp import _run_tarp
from scipy import stats

from inference_helpers import toy_columns, write_toy
from simbigflow import store
from simbigflow.cli import main
from simbigflow.inference import sample, train
from simbigflow.inference.challenge import challenge
from simbigflow.report import write_summary
from simbigflow.report.posterior import read_posterior
from simbigflow.report.tested import apply_tests
from simbigflow.standard import PAPER_PRIORS
from simbigflow.table import Table
from simbigflow.validation.coverage import (
    compare_with_truth,
    coverage_table,
    mean_and_error,
    tarp_credibility,
)
from simbigflow.validation.recalibration import Recalibration, cross_checked_pit


def known_problem(count, width=1.0, shift=0.0, seed=0):
    """theta ~ N(0, 1) and x = theta + N(0, 1), so the posterior is N(x / 2, 1 / 2)."""
    rng = np.random.default_rng(seed)
    theta = rng.normal(size=count)
    x = theta + rng.normal(size=count)
    return theta, x, stats.norm(x / 2 + shift * (1 + 0.2 * x), width * 0.5**0.5)


@pytest.mark.parametrize(("width", "shift"), [(2.2, 0.0), (1.0, 0.5), (0.8, -0.3), (1.0, 0.0)])
def test_recalibration_restores_a_known_posterior(width, shift):
    theta, x, wrong = known_problem(3000, width, shift)
    recalibration = Recalibration.fit(wrong.cdf(theta), x[:, None], np.arange(3000))
    for observed in (-1.5, 1.0):
        samples = np.random.default_rng(1).normal(
            observed / 2 + shift * (1 + 0.2 * observed), width * 0.5**0.5, 100_000
        )
        weights = recalibration.weights(samples, np.array([observed]))
        found = np.quantile(
            samples, [0.025, 0.16, 0.5, 0.84, 0.975], weights=weights, method="inverted_cdf"
        )
        exact = stats.norm(observed / 2, 0.5**0.5).ppf([0.025, 0.16, 0.5, 0.84, 0.975])
        assert found == pytest.approx(exact, abs=0.08)
    checked = cross_checked_pit(wrong.cdf(theta), x[:, None], np.arange(3000))
    assert stats.kstest(checked, "uniform").pvalue > 0.01


def test_errors_count_simulations_and_not_rows():
    values = np.random.default_rng(2).normal(size=40)
    repeated = mean_and_error(np.repeat(values, 10), np.repeat(np.arange(40), 10))
    assert repeated == pytest.approx((values.mean(), stats.sem(values)))


@pytest.mark.parametrize("width", [1, 0.6, 1.6])
def test_the_coverage_table(width):
    theta, _, posterior = known_problem(400, width)
    compared = compare_with_truth(posterior.rvs((500, 400), np.random.default_rng(3)).T, theta)
    columns = {
        f"{name}_{key}": values
        for name in (*PAPER_PRIORS, "S8")
        for key, values in compared.items()
    }
    line = coverage_table(
        pd.DataFrame(columns | {"suite": "held_out", "sim": np.arange(400) // 2})
    ).iloc[0]
    assert line.coverage_68 == pytest.approx(2 * stats.norm.cdf(0.994 * width) - 1, abs=0.06)
    assert line.rms_error == pytest.approx(0.5**0.5, rel=0.1)


def test_tarp_agrees_with_sbi():
    rng = np.random.default_rng(4)
    truth = rng.random((3, 300))
    draws = truth[..., None] + rng.normal(0, 0.1, (3, 300, 1)) + rng.normal(0, 0.06, (3, 300, 200))
    ours = tarp_credibility(draws, truth, np.random.default_rng(5))
    points = np.random.default_rng(5).random(truth.shape)
    expected, levels = _run_tarp(
        *(torch.from_numpy(a.T) for a in (draws, truth, points)), num_bins=10
    )
    assert np.mean(ours < levels.numpy()[1:-1, None], axis=1) == pytest.approx(
        expected[1:-1], abs=0.02
    )


def noisy_columns(sims, draws, seed):
    """Smooth spectra of any amplitude, whose bins scatter as a survey's do."""
    columns, rng = toy_columns(sims, draws, seed), np.random.default_rng(seed)
    k = np.tile((np.arange(80) + 0.5) * 0.005, (sims * draws, 1))
    signal = (
        4e3
        * (columns["sigma_8"] * (columns["logMmin"] - 11))[:, None] ** 2
        * (k / 0.1 + 0.3) ** (columns["n_s"][:, None] - 2.3)
    )
    noise = (signal + 1 / columns["nbar"][:, None]) / (300 * k) * rng.normal(size=(3, *k.shape))
    p0 = signal + noise[0] + columns["A_shot"][:, None]
    return columns | {
        "k": k,
        "p0": p0,
        "p2": columns["omega_m"][:, None] * signal + 2.2 * noise[1],
        "p4": 3 * noise[2],
    }


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    table = write_toy(
        tmp_path_factory.mktemp("guard") / "table.parquet",
        noisy_columns(500, 5, 1),
        fingerprint="a",
    )
    return train(table, max_epochs=4, held_out=0.1), table


def objections(model, path, columns, **metadata):
    return model.objections(Table(write_toy(path / "rows.parquet", columns, **metadata)))


def test_the_guard_passes_new_mocks(trained, tmp_path):
    assert (
        np.mean([bool(row) for row in objections(trained[0], tmp_path, noisy_columns(1000, 2, 2))])
        <= 0.02
    )


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("p0", lambda values: 2 * values),
        ("p2", lambda values: np.random.default_rng(0).permutation(values, axis=1)),
        ("p4", lambda values: values + 3e4 * (np.arange(80) > 50)),
        ("nbar", lambda values: 1e3 * values),
    ],
)
def test_the_guard_names_the_part_that_is_off(name, spoil, trained, tmp_path):
    columns = noisy_columns(200, 1, 3)
    found = objections(trained[0], tmp_path, columns | {name: spoil(columns[name])})
    assert np.mean([f"{name} is off" in " ".join(row) for row in found]) > 0.9


def test_other_settings_and_other_units_get_no_confident_number(trained, tmp_path, capsys):
    columns, (model, _) = noisy_columns(1, 1, 4), trained
    assert "other settings" in objections(model, tmp_path, columns, fingerprint="b")[0][0]
    sample(model, tmp_path / "rows.parquet", tmp_path / "posterior.parquet", samples=200)
    write_summary(tmp_path / "posterior.parquet", tmp_path / "summary.csv")
    assert pd.read_csv(tmp_path / "summary.csv").verdict.str.startswith("Failed").all()

    model.save(tmp_path / "model")
    command = [
        "sample",
        str(tmp_path / "model"),
        str(tmp_path / "rows.parquet"),
        "--out",
        str(tmp_path / "out.parquet"),
    ]
    main(command)
    assert "Failed: row 0" in capsys.readouterr().out
    write_toy(tmp_path / "rows.parquet", columns | {"k": 0.67 * columns["k"]})
    with pytest.raises(SystemExit, match="Is k in h/Mpc"):
        main(command)


def test_a_failed_challenge_reaches_the_verdict(trained, tmp_path):
    model, table = trained
    columns = noisy_columns(80, 2, 5)
    far = np.where(columns["omega_m"] > 0.3, 0.11, 0.49)
    mislabelled = write_toy(tmp_path / "suite.parquet", columns | {"omega_m": far})
    rows = challenge(model, table, {"mislabelled": mislabelled}, samples=200)
    store.write_table(tmp_path / "challenge.parquet", rows, "challenge", {})
    mocks = pd.read_parquet(tmp_path / "challenge.parquet")
    assert set(mocks.query("suite == 'held_out'").sim) == set(range(450, 500))
    assert model.provenance["simulations"] == 450

    sample(
        model,
        write_toy(tmp_path / "one.parquet", noisy_columns(1, 1, 6)),
        tmp_path / "posterior.parquet",
        samples=2000,
    )
    stored = store.read_metadata(tmp_path / "posterior.parquet")
    assert not stored["objections"] and stored["verdict"] == "not tested"
    tested = apply_tests(read_posterior(tmp_path / "posterior.parquet"), mocks, 3e-4)
    assert tested.posterior.verdict.headline == "Failed: suite mislabelled."
    assert "omega_m is biased" in str(tested.posterior.verdict)
    omega_m = tested.posterior.samples["omega_m"]
    assert np.cov(omega_m, aweights=tested.bound["omega_m"]) > 1.5 * omega_m.var()
    assert not tested.recalibrated  # 50 simulations are too few


def test_the_folds_hold_out_every_simulation_once(trained):
    table = Table(trained[1])
    parts = [table.split(0.15, fold) for fold in range(7)]
    unseen = [set(part.numbers("sim")) for _, part in parts]
    assert sorted(sim for each in unseen for sim in each) == list(range(500))
    for (rest, _), own in zip(parts, unseen, strict=True):
        assert set(rest.numbers("sim")) == set(range(500)) - own
