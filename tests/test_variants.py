"""Variants, later priors, derived parameters, the fit and the likelihood, on a toy table."""

from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pytest
import yaml
from cobaya import run
from colossus.cosmology.cosmology import Cosmology
from scipy import stats

from helpers import ROOT
from inference_helpers import OMEGA_M_ERROR, K, toy_columns, write_toy
from simbigflow import Selection, Table, load_config
from simbigflow.cli import main
from simbigflow.derived import derive, growth
from simbigflow.errors import InputError
from simbigflow.inference import Model, sample, train
from simbigflow.inference.reweighting import draw_reweighted
from simbigflow.later_priors import LaterPrior
from simbigflow.likelihood import MarginalLikelihood
from simbigflow.pipeline.plan import Plan
from simbigflow.report.corner import corner_figure
from simbigflow.report.posterior import Posterior, read_posterior
from simbigflow.table import Layout
from simbigflow.validation.fit import POOR_FIT, goodness_of_fit

SEEN = {"omega_m": 0.3, "sigma_8": 0.8}


def with_satellites(columns):
    return columns | {"satellites": 0.3 * 10 ** (-((columns["logM1"] - 13) ** 2) / 2)}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("variants")
    write_toy(folder / "training.parquet", with_satellites(toy_columns(950, 2)))
    seen = {"p2": [1000 * SEEN["omega_m"] / K], "p4": [300 * SEEN["sigma_8"] / K]}
    write_toy(folder / "observed.parquet", toy_columns(1, 1, 5, {"logMmin": 13.0}) | seen)
    return folder


@pytest.fixture(scope="module")
def model(folder):
    model = train(folder / "training.parquet", 0.1)
    sample(model, folder / "observed.parquet", folder / "posterior.parquet", samples=20_000)
    return model


def reweighted(model, folder, **priors):
    later = {name: LaterPrior.of(prior) for name, prior in priors.items()}
    return draw_reweighted(model, Table(folder / "observed.parquet"), 5000, 0, later)


def test_a_later_prior_agrees_with_training_under_it(model, folder):
    """The prior is off the likelihood's centre, so it moves the median by 0.8 sigma."""
    narrow = {"omega_m": [0.29, 0.5]}
    later, _ = reweighted(model, folder, **narrow)
    table = write_toy(folder / "narrow.parquet", toy_columns(600, 2, 0, narrow), priors=narrow)
    trained, _ = reweighted(train(table, 0.1), folder)
    exact = stats.truncnorm(-0.01 / OMEGA_M_ERROR, np.inf, SEEN["omega_m"], OMEGA_M_ERROR)
    ours, theirs = (np.median(draws["omega_m"]) for draws in (later, trained))
    assert ours == pytest.approx(theirs, abs=0.15 * exact.std())
    assert ours == pytest.approx(exact.median(), abs=0.3 * exact.std())


def test_a_gaussian_on_a_derived_parameter_takes_more_draws(model, folder):
    draws, metadata = reweighted(model, folder, omega_b_h2={"mean": 0.0223, "sigma": 0.0004})
    found = draws["omega_b"] * draws["h"] ** 2
    assert len(found) == 5000 and 0.02 < metadata["kept_share"] < 0.06
    assert (found.mean(), found.std()) == pytest.approx((0.0223, 0.0004), abs=3e-5)


def test_what_only_a_later_prior_narrows_is_not_called_a_measurement(model, folder):
    remarks = Posterior.of(*reweighted(model, folder, H0=[65, 70])).remarks
    assert remarks["H0"] == remarks["h"] == "set by the later priors" and "omega_m" not in remarks


def test_a_later_prior_that_keeps_too_little_stops_the_run(model, folder):
    with pytest.raises(InputError, match=r"effective sample size of 500.*check their units"):
        reweighted(model, folder, H0={"mean": 0.7, "sigma": 0.01})


@pytest.mark.parametrize(
    ("analysis", "message"),
    [
        ({"priors": {"h": [0.8, 0.6]}}, "rising"),
        ({"priors": {"h": {"mean": 0.7, "sigma": 0}}}, "above 0"),
        ({"priors": {"h": 0.7}}, "mean"),
        ({"kmin": 0.03}, "kmin: is not a setting"),
        ({"name": "../up"}, "name"),
        ({"statistics": ["powre"]}, "powre"),
        ({"name": "power", "k_min": 0.03}, "same name"),
        ({"name": "bispectrum"}, "named after"),
        ({"drop": ["P4"]}, "no P4 to drop"),
        ({"k_min": 0.6}, "k_min must be below"),
        ({"k_max": {"p4": 0.6}}, "can only lower"),
        ({"priors": {"h": [60, 80]}}, "outside its prior"),
        ({"priors": {"n_s": [0.9, 1]}}, "n_s is fixed"),
        ({"priors": {"H_0": [60, 80]}}, "H_0 is not one of"),
    ],
)
def test_a_bad_variant_is_refused_by_name(analysis, message):
    with pytest.raises(InputError, match=message):
        analyses = ["power", {"name": "mine"} | analysis]
        Plan(load_config({"analyses": analyses, "priors": {"n_s": 0.9624}}))


def test_what_a_variant_leaves_out_cannot_move_it(folder, tmp_path):
    options = "--k-min", "0.03", "--drop", "p4,nbar", "--k-max-of", "p2=0.06", "--max-epochs", "2"
    main(["train", str(folder / "training.parquet"), "--out", str(tmp_path / "f.npz"), *options])
    model = Model.load(tmp_path / "f.npz")
    assert model.layout.scales == {"p0": pytest.approx(K[6:]), "p2": pytest.approx(K[6:12])}
    row = toy_columns(1, 1)
    other = {name: row[name] * np.where(K < 0.03, 2, 1) for name in ("p0", "p2")}
    other |= {"p4": -row["p4"], "nbar": 3 * row["nbar"]}
    first, second = (
        model.data(write_toy(tmp_path / "row.parquet", row | changes)) for changes in ({}, other)
    )
    assert (first == second).all()
    with pytest.raises(InputError, match="no p3 to drop"):
        train(folder / "training.parquet", selection=Selection(drop=("p3",)))


@pytest.mark.parametrize(
    ("omega_m", "w0", "wa"), [(0.15, -1, 0), (0.45, -1.2, 0), (0.3, -0.8, -0.5)]
)
def test_growth_agrees_with_colossus(omega_m, w0, wa):
    theirs = Cosmology(
        name="test", Om0=omega_m, Ob0=0.05, H0=70, sigma8=0.8, ns=1, relspecies=False,
        de_model="w0wa", w0=w0, wa=wa, persistence="",
    )  # fmt: skip
    factor = float(theirs.growthFactor(0.5))
    rate = -1.5 * theirs.growthFactor(0.5, derivative=1) / factor
    assert growth(omega_m, 0.5, w0, wa) == pytest.approx((factor, rate), rel=2e-3)


def test_derived_parameters_are_plancks():
    """Planck 2018 VI, table 2 and section 5.1, for TT,TE,EE+lowE+lensing."""
    found = derive(
        {"omega_m": 0.3153, "omega_b": 0.0493, "h": 0.6736, "sigma_8": 0.8111, "m_nu": 0.06}, 0.51
    )
    expected = {"S8": 0.832, "H0": 67.36, "omega_b_h2": 0.02237, "omega_c_h2": 0.12}
    assert found == pytest.approx(expected | {"f_sigma_8": 0.4745}, rel=5e-3)


def test_the_share_of_satellites_follows_the_mocks(model, folder):
    draws = read_posterior(folder / "posterior.parquet").samples
    assert np.std(draws["f_sat"] - with_satellites(draws)["satellites"]) < 0.005


def test_cobaya_with_our_prior_gives_our_posterior(model, folder):
    example = yaml.safe_load((ROOT / "docs/examples/cobaya.yaml").read_text())
    (likelihood,) = example["likelihood"].values()
    likelihood["posterior"] = str(folder / "posterior.parquet")
    example["sampler"]["mcmc"] |= {"seed": 1, "max_samples": 12_000, "Rminus1_stop": 0}
    chain = run(example | {"output": None, "debug": 40})[1].samples(skip_samples=0.1)
    ours = read_posterior(folder / "posterior.parquet").samples
    for name in ("omega_m", "omega_b", "h", "n_s", "sigma_8", "H0"):
        mean = np.average(chain[name], weights=chain["weight"])
        spread = np.average((chain[name] - mean) ** 2, weights=chain["weight"]) ** 0.5
        sigma = ours[name].std()
        assert (mean, spread) == pytest.approx((ours[name].mean(), sigma), abs=0.1 * sigma)


def test_the_likelihood_has_no_prior_in_it_and_ends_with_it(model, folder):
    """Nothing measures A_bias, whose prior is a Gaussian of 0.2."""
    likelihood = MarginalLikelihood(folder / "posterior.parquet", ["A_bias"])
    assert np.ptp([likelihood({"A_bias": value}) for value in (-0.3, 0, 0.3)]) < 0.25
    assert likelihood({"A_bias": 1.01}) == -np.inf


def test_p_values_are_uniform_and_a_step_in_p2_fails():
    """Spectra of unknown amplitude, with 2% of noise in each bin."""
    rng, layout = np.random.default_rng(0), Layout(0.1, {"p0": list(K), "p2": list(K)})

    def mocks(count):
        amplitudes = rng.uniform(1, 2, (count, 2))
        spectra = np.repeat(amplitudes, len(K), 1) * rng.normal(1, 0.02, (count, 2 * len(K)))
        return np.column_stack([rng.uniform(2, 4, count), spectra])

    def guess(data):
        return data[..., 1:].reshape(*data.shape[:-1], 2, len(K)).mean(-1)

    def p_values(row):
        fit = goodness_of_fit(layout, training, guess(training), np.arange(300), row, guess(row))
        return fit.groupby("vector")["p_value"].first()

    training, held_out = mocks(300), mocks(40)
    assert stats.kstest(np.ravel([p_values(row) for row in held_out]), "uniform").pvalue > 0.01
    held_out[:, -len(K) // 2 :] *= 1.1
    stepped = [p_values(row) for row in held_out[:5]]
    assert all(p["p2"] < POOR_FIT for p in stepped) and max(p["p0"] for p in stepped) > 0.1


def test_a_blinded_corner_does_not_depend_on_where_the_posterior_is(model, folder):
    posterior = read_posterior(folder / "posterior.parquet")

    def pixels(shift, blind):
        samples = posterior.samples | {"omega_m": posterior.samples["omega_m"] + shift}
        figure = corner_figure(replace(posterior, samples=samples, truth={}, blind=blind))
        figure.canvas.draw()
        drawn = np.array(figure.canvas.buffer_rgba(), float)
        plt.close(figure)
        return drawn

    assert np.abs(pixels(0, True) - pixels(0.05, True)).max() < 8
    assert np.abs(pixels(0, False) - pixels(0.05, False)).max() > 200
