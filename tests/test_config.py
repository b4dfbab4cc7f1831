import pytest

from helpers import ROOT
from simbigflow.errors import InputError
from simbigflow.parameters import PAPER_PRIORS, parse_priors
from simbigflow.pipeline.status import load_plan


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_papers_config_is_the_papers():
    folders = ["quijote_dir=q", "boss_dir=b"]
    plan = load_plan([ROOT / "config/paper.yaml"], [*folders, "abacus_dir=a"])
    mocks = {name: len(suite.simulations) * suite.draws for name, suite in plan.suites.items()}
    assert mocks == {
        "training": 20_000,
        "rockstar": 500,
        "fof": 500,
        "abacus": 500,
        "observation": 1,
    }
    assert parse_priors(plan.suites["training"].priors) == PAPER_PRIORS
    assert (plan.k_max, len(plan.masks)) == ([0.25, 0.5], 7)
    assert plan.suites["abacus"].halo_file(7) == "a/AbacusSummit_base_c000_ph007/halos/z0.500"
    assert "abacus" not in load_plan([ROOT / "config/paper.yaml"], folders).suites
    with pytest.raises(InputError, match="add --config quijote_dir="):
        load_plan([ROOT / "config/paper.yaml"], folders[1:])


def test_settings_typed_on_the_command_line_are_numbers_and_ranges():
    plan = load_plan(
        [],
        ["k_max=0.3", "training={simulations: [0-3, 7], skip: [2]}", "measurement={randoms: 1e6}"],
    )
    assert plan.k_max == [0.3]
    assert plan.suites["training"].simulations == [0, 1, 3, 7]
    assert plan.stamps["window"].settings["randoms"] == 1_000_000


def test_a_mock_observation_from_halo_files_is_left_out_of_training():
    plan = load_plan([], ["training={halos: '{sim}.list', cosmologies: table.txt, simulations: 5}"])
    assert (plan.suites["training"].simulations, plan.suites["observation"].simulations) == (
        [0, 1, 2, 3],
        [4],
    )


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("k_max=[0.25, 50]", r"k_max\[1\]: 50 is greater"),
        ("k_max=nan", "k_max: 'nan' is not of type"),
        ("priors={omega_m: [0.5, 0.1]}", "priors.omega_m: .* must rise"),
        ("priors={Omega_m: 0.3}", "'Omega_m' is not one of"),
        ("training={simulation: 5}", "training: .*'simulation' was unexpected"),
        ("training={halos: builtn}", "training.(halos|cosmologies)"),
        ("training={simulations: [9-3]}", "9-3 must rise"),
        ("training={simulations: 1000000, draws: 1000}", "simulations x draws"),
        ("survey={cuts: {z: [0.6, 0.45]}}", "survey.cuts.z"),
        ("observation={catalog: galaxies.fits}", "needs its own masks"),
        ("survey={cuts: {z: [0.15, 0.3]}}", "training.redshift: 0.5 is far"),
        ("survey={cuts: {ra: [-10, 360]}}", "survey.cuts.ra"),
        ("priors={omega_m: [0.05, 0.5]}", "omega_b must be below"),
        ("training={snapshot: snapshots}", "need halo files"),
        ("analyses=[power+voids]", "voids is neither"),
    ],
)
def test_a_bad_setting_is_named(setting, message):
    with pytest.raises(InputError, match=message):
        load_plan([], [setting])
