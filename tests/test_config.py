import jsonschema
import pytest
import yaml
from snakemake.cli import parse_config

from helpers import ROOT
from reference import reference
from simbigflow.config.load import load_config, schema
from simbigflow.errors import InputError
from simbigflow.parameters import Prior, priors_of
from simbigflow.pipeline.plan import Plan
from simbigflow.standard import PAPER_PRIORS


def load_plan(overlays, settings):
    return Plan(load_config(*overlays, parse_config(settings)))


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_papers_config_is_the_papers():
    folders = ["quijote_dir=q", "boss_dir=b"]
    plan = load_plan([ROOT / "config/paper.yaml"], [*folders, "abacus_dir=a"])
    mocks = {name: len(plan.simulations(name)) * plan.draws(name) for name in plan.suite_names}
    assert mocks == {
        "training": 20_000,
        "rockstar": 500,
        "fof": 500,
        "abacus": 500,
        "observation": 1,
    }
    assert priors_of(plan.suites["training"].parameters(plan.statistics.values())) == PAPER_PRIORS
    assert plan.posteriors == [("power", "0.25"), ("power", "0.5")]
    assert len(plan.instrument.mask_files) == 7
    assert plan.suites["abacus"].source.file(7) == "a/AbacusSummit_base_c000_ph007/halos/z0.500"
    assert "abacus" not in load_plan([ROOT / "config/paper.yaml"], folders).suites
    with pytest.raises(InputError, match="add --config quijote_dir="):
        load_plan([ROOT / "config/paper.yaml"], folders[1:])


def test_settings_typed_on_the_command_line_are_numbers_and_ranges():
    plan = load_plan(
        [],
        ["k_max=0.3", "training={simulations: [0-3, 7], skip: [2]}", "measurement={randoms: 1e6}"],
    )
    assert plan.posteriors == [("power", "0.3")]
    assert plan.suites["training"].simulations == (0, 1, 3, 7)
    assert plan.config.measurement.randoms == 1_000_000


def test_a_mock_observation_from_halo_files_is_left_out_of_training():
    plan = load_plan([], ["training={halos: '{sim}.list', cosmologies: table.txt, simulations: 5}"])
    assert (plan.suites["training"].simulations, plan.suites["observation"].simulations) == (
        (0, 1, 2, 3),
        (4,),
    )


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("k_max=[0.25, 50]", r"k_max\[1\]: must be less than or equal to 2, but is 50"),
        ("k_max=nan", r"k_max\[0\]: must be a valid number"),
        ("priors={omega_m: [0.5, 0.1]}", "omega_m: .* must rise"),
        ("priors={Omega_m: 0.3}", "Omega_m is not one of"),
        ("training={simulation: 5}", "training.simulation: is not a setting"),
        ("training={halos: builtn}", "training: halos: must be `builtin`"),
        ("training={simulations: [9-3]}", "9-3 must rise"),
        ("training={simulations: 1000000, draws: 1000}", "simulations x draws"),
        ("survey={cuts: {z: [0.6, 0.45]}}", "survey.cuts.z"),
        ("observation={catalog: galaxies.fits}", "needs its own masks"),
        ("survey={cuts: {z: [0.15, 0.3]}}", "training: redshift: 0.5 is far"),
        ("survey={cuts: {ra: [-10, 360]}}", "survey.cuts.ra"),
        ("priors={omega_m: [0.05, 0.5]}", "omega_b must be below"),
        ("training={snapshot: snapshots}", "need halo files"),
        ("analyses=[power+voids]", "voids is neither"),
        ("priors={w0: [-1.3, -0.7]}", "training: `halos: builtin` cannot vary w0"),
        ("priors={m_nu: 0.06}", "cannot vary m_nu"),
        ("observation={mock: {w0: -0.9}}", "observation.mock: .* cannot vary w0"),
        ("priors={A_SN1: [0, 1]}", "A_SN1 is not one of"),
        ("priors={alpha: [1, 2, 3, 4]}", r"priors.alpha: must be a number, \[low"),
        ("priors={A_shot: [1e7, 1e8]}", "A_shot: .* lie in"),
        ("training={occupation: elg}", "training.occupation: is neither"),
        ("statistics={logs: {file: a.py}}", "the name logs is taken"),
        ("statistics={voids: {radius: 3}}", "statistics.voids.file: Field required"),
        ("survey={collision_rate: true}", "survey.collision_rate: must be a valid number"),
    ],
)
def test_a_bad_setting_is_named(setting, message):
    with pytest.raises(InputError, match=message):
        load_plan([], [setting])


def test_the_schema_is_that_of_the_settings():
    assert (ROOT / "config/schema.yaml").read_text() == schema(), "run `make schema`"
    defaults = yaml.safe_load((ROOT / "config/config.yaml").read_text())
    jsonschema.validate(defaults, yaml.safe_load(schema()))


def test_the_reference_is_that_of_the_docstrings():
    assert (ROOT / "docs/reference.md").read_text() == reference(), "run `make reference`"


def test_a_config_is_frozen_and_survives_being_written_out():
    config = load_config(ROOT / "config/paper.yaml")
    assert load_config(config.model_dump(mode="json")) == config
    with pytest.raises(ValueError, match="frozen"):
        config.survey.collision_rate = 0


def test_suites_that_cannot_vary_an_inherited_parameter_are_at_lcdm():
    training = "training={halos: '{sim}.list', cosmologies: table.txt}"
    plan = load_plan([], [training, "priors={w0: [-1.3, -0.7], A_SN1: [0, 2]}"])
    assert {"w0", "A_SN1"} < set(plan.suites["training"].parameters())
    other = plan.suites["other_model"].parameters()
    assert other["w0"].prior == Prior(-1, -1) and "A_SN1" not in other


def test_failures_are_weighted_as_the_real_catalog_is():
    for name, expected in (("laptop", True), ("cmass_sample", False)):
        plan = load_plan([ROOT / f"config/{name}.yaml"], ["boss_dir=b"])
        assert plan.instrument.failure_weights is expected
