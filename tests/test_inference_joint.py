"""The joint posterior, long vectors, and the correction on a better table."""

import numpy as np
import pyarrow as pa
import pytest
import torch
from scipy import stats
from sklearn.gaussian_process.kernels import Matern

from inference_helpers import SIGMA_8_ERROR, K, toy_columns
from simbigflow.errors import InputError
from simbigflow.inference import Model, train
from simbigflow.inference.challenge import challenge
from simbigflow.inference.features import Features
from simbigflow.inference.gaussian_process import GaussianProcess
from simbigflow.inference.kernel import KernelRidge
from simbigflow.inference.recipes import BANDS
from simbigflow.inference.sampling import draw_rows
from simbigflow.standard import PAPER_PRIORS
from simbigflow.table import Table
from simbigflow.validation.coverage import pulls
from simbigflow.validation.mock_tests import mock_findings
from simbigflow.validation.prior_spread import prior_spreads

FREE = ("omega_m", "sigma_8", "logMmin", "logM1", "A_shot")
PRIORS = {name: PAPER_PRIORS[name].quantile(0.5) for name in PAPER_PRIORS if name not in FREE}
NBAR_ERROR = 0.02


def density(values):
    satellites = 10 ** (0.7 * (values["logMmin"] - values["logM1"]))
    return 3e-4 * 10 ** (13 - values["logMmin"]) * values["omega_m"] / 0.3 * (1 + satellites / 5)


def as_table(columns, **metadata):
    arrays = {name: pa.array(list(values)) for name, values in columns.items()}
    return Table(pa.table(arrays), {"priors": PRIORS} | metadata)


def toy(sims, draws, seed=0, p4_factor=1.0):
    columns = toy_columns(sims, draws, seed, PRIORS)
    noise = np.random.default_rng(seed).normal(1, NBAR_ERROR, sims * draws)
    return as_table(columns | {"nbar": density(columns) * noise, "p4": p4_factor * columns["p4"]})


@pytest.fixture(scope="module")
def table():
    return toy(200, 6)


@pytest.fixture(scope="module")
def model(table):
    return train(table, 0.1, held_out=0.4)


def joint_test(model, table):
    mocks = challenge(model, table, {}, samples=100).to_pandas()
    judged = {"omega_m": prior_spreads(model.priors)["omega_m"]}
    return next(each for each in mock_findings(mocks, judged) if each.name == "joint posterior")


def test_the_draws_have_the_observed_density(model):
    mocks = toy(100, 1, seed=1)
    theta = np.concatenate([draws for _, draws in draw_rows(model, mocks, 200, 0)], axis=1)
    ratio = density(dict(zip(PAPER_PRIORS, theta, strict=True))) / mocks.numbers("nbar")[:, None]
    assert np.median(np.abs(ratio.mean(axis=1) - 1)) < 0.02
    assert 0.7 * NBAR_ERROR < np.median(ratio.std(axis=1)) < 2.5 * NBAR_ERROR


def test_the_joint_test_passes_but_not_on_shuffled_draws(model, table, monkeypatch):
    assert joint_test(model, table).outcome == "passed"

    def shuffled(*arguments):
        for rows, theta in draw_rows(*arguments):
            yield rows, np.random.default_rng(0).permuted(theta, axis=2)

    monkeypatch.setattr("simbigflow.inference.challenge.draw_rows", shuffled)
    found = joint_test(model, table)
    assert found.outcome == "failed" and "scatter too much" in found.figure


def test_the_density_on_the_sheet_is_normalized_and_is_that_of_the_samples():
    priors = PRIORS | {"sigma_8": 0.8, "logM1": 14.0, "A_shot": 0.0}
    columns = toy_columns(100, 3, priors=priors)
    nbar = density(columns) * np.random.default_rng(0).normal(1, 0.05, 300)
    model = train(table := as_table(columns | {"nbar": nbar}, priors=priors), 0.1, max_epochs=5)
    assert model.estimator.density.pivot == 1
    x = model.data(table)[np.argsort(nbar)[150]][None]
    omega_m, log_m = np.meshgrid(np.arange(0.101, 0.5, 0.002), np.arange(12.002, 14, 0.004))
    values = np.broadcast_arrays(
        *map((priors | {"omega_m": omega_m, "logMmin": log_m}).get, PAPER_PRIORS)
    )
    theta = torch.from_numpy(np.reshape(values, (15, -1)).T).float()
    with torch.no_grad():
        mass = model.estimator.log_prob(theta[:, None], x)[:, 0].exp() * 0.002 * 0.004
        drawn = model.estimator.draw(4000, x)[:, 0]
    assert float(mass.sum()) == pytest.approx(1, abs=0.02)
    assert float(mass @ theta[:, 5]) == pytest.approx(float(drawn[:, 5].mean()), abs=0.015)


def test_the_kernel_is_ridge_regression_and_blind_to_the_fold_that_it_predicts(monkeypatch):
    monkeypatch.setattr("simbigflow.inference.kernel._RIDGES", (0.02,))
    rng, kernel = np.random.default_rng(0), KernelRidge(3, 2, 60)
    x, fold = rng.normal(size=(60, 3)), np.arange(60) % 4
    y = np.sin(x[:, :2]) + rng.normal(0, 0.1, (60, 2))

    def fit(y):
        tensors = (torch.from_numpy(each).float() for each in (x, y, np.ones(60), fold))
        return kernel.fit(*tensors).numpy()[fold == 0]

    assert fit(y + 5 * (fold == 0)[:, None]) == pytest.approx(fit(y), abs=1e-3)
    matrix = Matern(nu=1.5)(x @ kernel.metric.numpy())
    expected = matrix @ np.linalg.solve(matrix + 0.02 * np.eye(60), y)
    assert kernel(torch.from_numpy(x).float()).numpy() == pytest.approx(expected, abs=2e-3)


def with_long_vector(sims, seed):
    """sigma_8 tilts 400 entries. Each is mostly noise, and their units span four decades."""
    columns, rng = toy_columns(sims, 4, seed, PRIORS), np.random.default_rng(seed)
    place, rows = np.linspace(-1, 1, 400), 4 * sims
    signal = 1 + 5 * (columns["sigma_8"][:, None] - 0.8) * place
    amplitude = 10 ** rng.uniform(-1, 1, (rows, 1))
    own = amplitude * (signal + rng.normal(size=(rows, 400))) * 100**place
    columns |= {"own": own, "k_own": np.tile(0.05 + 0.04 * place, (rows, 1))}
    return as_table(columns, vectors={"p0": "k", "own": "k_own"}, k_max=0.1)


def test_a_long_noisy_vector_keeps_its_information():
    model = train(with_long_vector(100, 0), 0.1, max_epochs=15)
    mocks = challenge(model, None, {"new": with_long_vector(100, 1)}, samples=50).to_pandas()
    # The best error is 1 / (5 sqrt(400 / 3)) = 0.017, and the prior's 0.115.
    assert np.std(mocks.sigma_8_median - mocks.sigma_8_truth) < 0.03
    assert model.provenance["statistics"] == pytest.approx({"power": K[-1], "own": 0.09})


def test_nuisance_terms_move_only_their_own_features():
    rng, rows = np.random.default_rng(0), 200
    p0, b0, marked = (rng.uniform(1e3, 1e4, (rows, 20)) * unit for unit in (1, 1e4, 1))
    shot, own = rng.uniform(-1e4, 1e4, (2, rows, 1))
    powers = 2 * p0 + p0[:, ::-1]

    def table(shot, own):
        columns = {
            "nbar": np.full(rows, 3e-4), "k": np.tile(K, (rows, 1)), "p0": p0 + shot,
            "b0": b0 + shot * powers + 1.5 * shot**2, "marked": marked + own,
        }  # fmt: skip
        return as_table(columns, vectors=dict.fromkeys(("p0", "b0", "marked"), "k"))

    layout = table(0, 0).layout(None)
    plain, noisy = (torch.from_numpy(table(*a).data(layout)).float() for a in ((0, 0), (shot, own)))
    features = Features(layout, BANDS, axes=6)
    slopes = {
        "b0": {"A_shot": torch.from_numpy(powers + 3 * shot)},
        "marked": {"A": torch.ones(1, 20)},
    }
    features.fit(noisy, slopes)
    moved = ((features(noisy) - features(plain)).abs().amax(0) > 0.01).nonzero()[:, 0]
    assert moved.tolist() == [features.parts["p0"].start, features.size - 1]


def test_a_few_true_simulations_mend_a_wrong_table(tmp_path):
    cheap, true, new = toy(200, 3, p4_factor=0.92), toy(80, 3, seed=1), toy(300, 1, seed=2)
    wrong = train(cheap, 0.1, max_epochs=20)
    train(cheap, 0.1, max_epochs=20, better=true, held_out=0.25).save(tmp_path / "flow.npz")
    mended = Model.load(tmp_path / "flow.npz")
    before, after = (
        challenge(model, held_out, {"new": new}, samples=100).to_pandas()
        for model, held_out in ((wrong, None), (mended, true))
    )
    assert mended.provenance["simulations"] == 60 and np.sum(after.suite == "held_out") == 60
    assert pulls(before, "sigma_8").mean() > 1.3 and abs(pulls(after, "sigma_8").mean()) < 0.35
    assert after.sigma_8_sigma.median() < 1.4 * SIGMA_8_ERROR
    assert stats.kstest(after.sigma_8_pit, "uniform").statistic < 0.15


def test_a_better_table_must_be_like_the_first():
    columns = toy_columns(8, 2, priors=PRIORS)
    table = as_table(columns, fingerprint="a")
    with pytest.raises(InputError, match="other settings"):
        train(table, 0.1, better=as_table(columns, fingerprint="b"))
    with pytest.raises(InputError, match="prior on omega_m"):
        train(table, 0.1, better=as_table(columns, priors=PRIORS | {"omega_m": [0, 1]}))


def test_a_gaussian_process_finds_its_inputs_and_knows_its_errors():
    torch.manual_seed(0)
    inputs, new = torch.rand(200, 8), torch.rand(500, 8)

    def truth(x):
        return torch.sin(3 * x[:, 0]) + x[:, 1] * x[:, 2]

    process = GaussianProcess(inputs, truth(inputs) + 0.02 * torch.randn(200), 40)
    assert (process(new) - truth(new)).std() < 0.012
    assert float(process.errors_without(torch.arange(200) % 10).std()) == pytest.approx(0.022, 0.2)
