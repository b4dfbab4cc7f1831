import json

import numpy as np
import pytest
import torch
from sbi.inference import DirectPosterior
from scipy import stats

from inference_helpers import OMEGA_M_ERROR, SIGMA_8_ERROR, toy_columns, write_toy
from simbigflow.errors import InputError
from simbigflow.inference import RECIPES, Model, sample, train
from simbigflow.inference.features import Features
from simbigflow.inference.prior import JointPrior
from simbigflow.parameters import Prior
from simbigflow.standard import PAPER_PRIORS
from simbigflow.store import read_columns

NARROW = {"h": 0.6711, "eta_cen": [0.0, 0.0], "logMmin": [12.9, 13.1], "A_bias": [-0.1, 0.1, 0.2]}


def draws(model, table, folder, samples, seed=0):
    sample(model, table, folder / "posterior.parquet", samples=samples, seed=seed)
    columns, metadata = read_columns(folder / "posterior.parquet", "posterior")
    return {name: values.reshape(-1, samples) for name, values in columns.items()}, metadata


@pytest.fixture(scope="module")
def tiny_table(tmp_path_factory):
    path = tmp_path_factory.mktemp("tiny") / "table.parquet"
    columns = toy_columns(6, 3, priors=NARROW)
    return write_toy(path, columns, priors=NARROW, approximate=True, fingerprint="abc")


@pytest.fixture(scope="module", params=["default", "paper"])
def tiny_model(request, tiny_table):
    return train(tiny_table, 0.1, recipe=request.param, max_epochs=2)


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    """The truths of 400 new simulations, and their posteriors under a model of 150 others."""
    folder = tmp_path_factory.mktemp("toy")
    model = train(write_toy(folder / "train.parquet", toy_columns(150, 8)), 0.1)
    truth = toy_columns(400, 1, seed=1)
    return truth, draws(model, write_toy(folder / "test.parquet", truth), folder, 100)[0]


def test_the_posterior_matches_the_exact_one(toy):
    truth, posterior = toy
    seen = truth["seen_omega_m"]
    low, high = (0.1 - seen) / OMEGA_M_ERROR, (0.5 - seen) / OMEGA_M_ERROR
    exact = stats.truncnorm(low, high, seen, OMEGA_M_ERROR)
    offset = np.median(posterior["omega_m"], axis=1) - exact.median()
    # 150 cosmologies leave a scatter about the exact median; the prior's would be 6 errors.
    assert np.sqrt(np.mean(offset**2)) < 1.1 * OMEGA_M_ERROR
    assert 0.85 < np.median(posterior["omega_m"].std(axis=1) / exact.std()) < 1.6
    assert 0.8 < np.median(posterior["sigma_8"].std(axis=1)) / SIGMA_8_ERROR < 1.6


@pytest.mark.parametrize("name", ["omega_m", "omega_b", "h", "n_s", "sigma_8", "logMmin", "A_bias"])
def test_intervals_cover_new_simulations(toy, name):
    truth, posterior = toy
    distance = np.abs((posterior[name] < truth[name][:, None]).mean(axis=1) - 0.5)
    assert 0.58 < np.mean(distance <= 0.34) < 0.82
    assert np.mean(distance <= 0.475) > 0.88


@pytest.mark.parametrize("name", ["omega_b", "h", "n_s", "eta_sat"])
def test_an_unmeasured_parameter_keeps_its_prior(toy, name):
    prior = PAPER_PRIORS[name]
    spread = np.median(toy[1][name].std(axis=1))
    assert spread == pytest.approx((prior.high - prior.low) / 12**0.5, rel=0.12)


def test_shot_noise_is_read_from_the_level_of_p0(toy):
    truth, posterior = toy
    assert np.std(np.median(posterior["A_shot"], axis=1) - truth["A_shot"]) < 1000


def test_shot_noise_moves_one_feature(tiny_table):
    model = train(tiny_table, 0.1, max_epochs=1)
    features = Features(model.layout, model.recipe.compression.bands)
    data = model.data(tiny_table)
    shifted = data.clone()
    shifted[:, model.layout.entries("p0")] -= 3e4
    assert int(((features(shifted) - features(data)).abs().amax(0) > 1e-3).sum()) == 1


def test_the_prior_agrees_with_scipy():
    prior = JointPrior({"a": Prior(1, 3), "fixed": Prior(7, 7), "b": Prior(-1, 1, 0.7)})
    cut = stats.truncnorm(-1 / 0.7, 1 / 0.7, scale=0.7)
    z = torch.linspace(-3, 3, 13)[:, None].expand(-1, 2)
    theta, shares = prior.from_gaussian(z), stats.norm.cdf(z[:, 0])
    expected = np.column_stack([1 + 2 * shares, np.full(13, 7), cut.ppf(shares)])
    np.testing.assert_allclose(theta, expected, atol=1e-6)
    np.testing.assert_allclose(prior.to_gaussian(theta), z, atol=1e-5)
    np.testing.assert_allclose(prior.log_prob(theta), cut.logpdf(theta[:, 2]) - np.log(2), 1e-5)
    assert prior.log_prob(torch.tensor([3.1, 7, 0])) == -np.inf


@pytest.mark.filterwarnings("ignore:In one-dimensional output space")
@pytest.mark.parametrize(
    ("recipe", "sims", "builder"),
    [("default", 60, "zuko_maf"), ("default", 1000, "zuko_nsf"), ("paper", 60, "maf")],
)
def test_the_density_is_normalized_and_is_that_of_the_samples(tmp_path, recipe, sims, builder):
    priors = {name: PAPER_PRIORS[name].quantile(0.5) for name in list(PAPER_PRIORS)[1:]}
    table = write_toy(tmp_path / "table", toy_columns(sims, 1, priors=priors), priors=priors)
    train(table, 0.1, recipe=recipe, max_epochs=5).save(tmp_path / "flow.npz")
    model = Model.load(tmp_path / "flow.npz")
    assert model.recipe.flow.builder == builder
    posterior, x = model.posterior(), model.data(table)[:1]
    theta = torch.tensor([0.0, *priors.values()]).repeat(2000, 1)
    theta[:, 0] = 0.1 + 0.4 * (torch.arange(2000) + 0.5) / 2000
    mass = posterior.log_prob(theta, x, norm_posterior=False).exp() * 0.4 / 2000
    assert float(mass.sum()) == pytest.approx(1, abs=0.02)
    torch.manual_seed(0)
    samples = posterior.sample((2000,), x, show_progress_bars=False)[:, 0]
    cdf = (samples < theta[:, :1]).float().mean(1)
    assert float((cdf - mass.cumsum(0)).abs().max()) < 0.05


def test_sbi_samples_all_fifteen_parameters(tiny_model, tiny_table):
    posterior, x = tiny_model.posterior(), tiny_model.data(tiny_table)[0]
    assert isinstance(posterior, DirectPosterior)
    theta = posterior.sample((7,), x=x, show_progress_bars=False)
    assert theta.shape == (7, 15)
    assert posterior.log_prob(theta, x=x, norm_posterior=False).isfinite().all()


@pytest.mark.parametrize("factor", [1, -1e6])
def test_samples_stay_within_narrow_and_fixed_priors(tiny_model, tmp_path, factor):
    columns = toy_columns(3, 1)
    columns["p0"] *= factor
    posterior, metadata = draws(tiny_model, write_toy(tmp_path / "t", columns), tmp_path, 20)
    assert list(posterior) == ["row", *PAPER_PRIORS]
    assert (posterior["row"] == np.arange(3)[:, None]).all()
    assert metadata["truth"] is None
    assert (posterior["h"] == 0.6711).all()
    assert tiny_model.priors["logMmin"] == Prior(12.9, 13.1)
    for name, prior in tiny_model.priors.items():
        assert ((posterior[name] >= prior.low) & (posterior[name] <= prior.high)).all()


def test_samples_say_what_made_them(tiny_model, tmp_path):
    mock = toy_columns(1, 1)
    table = write_toy(tmp_path / "mock", mock, label="a $mock", approximate=False)
    _, metadata = draws(tiny_model, table, tmp_path, 2)
    assert metadata["truth"] == {name: mock[name][0] for name in PAPER_PRIORS}
    assert (metadata["k_max"], metadata["label"], metadata["approximate"]) == (0.1, "a $mock", True)
    assert metadata["priors"]["A_bias"] == NARROW["A_bias"]
    real = {name: mock[name] for name in ("nbar", "k", "p0", "p2", "p4")}
    assert draws(tiny_model, write_toy(tmp_path / "real", real), tmp_path, 2)[1]["truth"] is None


def test_an_approximate_observation_makes_the_posterior_approximate(tmp_path):
    model = train(write_toy(tmp_path / "table", toy_columns(5, 1)), 0.1, max_epochs=1)
    for approximate in (False, True):
        table = write_toy(tmp_path / "mock", toy_columns(1, 1), approximate=approximate)
        assert draws(model, table, tmp_path, 2)[1]["approximate"] is approximate


def test_the_seed_decides_the_result(tiny_table, tmp_path):
    def result(train_seed, sample_seed):
        model = train(tiny_table, 0.1, seed=train_seed, max_epochs=2)
        return list(draws(model, tiny_table, tmp_path, 3, sample_seed)[0].values())

    state = torch.get_rng_state()
    first = result(0, 0)
    assert torch.equal(state, torch.get_rng_state())
    torch.rand(1)
    assert np.array_equal(first, result(0, 0))
    assert not np.array_equal(first, result(1, 0))
    assert not np.array_equal(first, result(0, 1))


def test_a_stored_model_needs_only_its_file(tiny_model, tiny_table, tmp_path, monkeypatch):
    tiny_model.save(tmp_path / "flow.npz")
    monkeypatch.delitem(RECIPES, tiny_model.recipe.name)
    loaded = Model.load(tmp_path / "flow.npz")
    assert loaded.recipe == tiny_model.recipe
    before, after = (draws(model, tiny_table, tmp_path, 3) for model in (tiny_model, loaded))
    np.testing.assert_equal(before, after)


def test_other_files_are_not_loaded_as_models(tiny_table, tmp_path):
    path = tmp_path / "flow.npz"
    train(tiny_table, 0.1, max_epochs=1).save(path)
    (tmp_path / "cut.npz").write_bytes(path.read_bytes()[:5000])
    with np.load(path) as archive:
        arrays = dict(archive)
    later = json.loads(str(arrays["metadata"])) | {"format_version": 99}
    np.savez(tmp_path / "later.npz", **arrays | {"metadata": json.dumps(later)})
    np.savez(tmp_path / "pickled.npz", **arrays, extra=np.array([{}], dtype=object))
    np.savez(tmp_path / "bare.npz", metadata=arrays["metadata"])
    np.savez(tmp_path / "foreign.npz", x=np.zeros(3))
    for name, cause in [
        ("cut", "not a whole"),
        ("later", "newer simbigflow"),
        ("pickled", "allow_pickle"),
        ("bare", "cannot be rebuilt"),
        ("foreign", "not written by simbigflow"),
        ("absent", "no such file"),
    ]:
        with pytest.raises(InputError, match=rf"{name}\.npz.*{cause}"):
            Model.load(tmp_path / f"{name}.npz")
