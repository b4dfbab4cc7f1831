"""Suites and tables against their priors, and a suite's boxes against each other."""

import re
import tarfile

import numpy as np
import pandas as pd
import pytest
from colossus.cosmology import cosmology as colossus
from colossus.lss.mass_function import massFunction
from scipy.special import erf

from helpers import scattered_halos
from inference_helpers import toy_columns, write_toy
from simbigflow.cosmology import COSMOLOGICAL
from simbigflow.errors import InputError
from simbigflow.halos.sources import read_cosmologies
from simbigflow.halos.summary import BoxSummary, summarize
from simbigflow.inference import train
from simbigflow.parameters import Prior, parse_priors
from simbigflow.standard import PAPER_PRIORS
from simbigflow.table import Table
from simbigflow.validation.boxes import CMASS, check_boxes, reference_model, share_lost
from simbigflow.validation.design import check_cosmologies, check_design, follows_prior


@pytest.mark.parametrize("count", [5, 20, 200])
@pytest.mark.parametrize("name", ["h", "A_bias"])
def test_false_alarms_are_as_rare_as_asked(name, count):
    rng = np.random.default_rng(count)
    draws = rng.uniform(0.5, 0.9, (300, count)) if name == "h" else rng.normal(0, 0.2, (300, count))
    alarms = sum(not follows_prior(values, PAPER_PRIORS[name], 0.1) for values in draws)
    assert 0 < alarms <= 40  # 30 at most are expected, give or take 5


@pytest.mark.parametrize(
    ("values", "follows"),
    [
        (np.linspace(0, 1, 10**5) ** 1.05, True),
        (np.linspace(0, 1, 2000).round(2), True),
        (np.linspace(0, 1, 2000) ** 1.5, False),
        (np.linspace(0.05, 0.95, 2000), False),
        (np.r_[0, 1, np.linspace(0.4, 0.5, 30)], False),
        (np.r_[np.linspace(0, 0.3, 25), np.linspace(0.7, 1, 25)], False),
    ],
)
def test_distributions_are_compared_with_a_tolerance(values, follows):
    assert follows_prior(values, Prior(0, 1), 1e-4) == follows


@pytest.mark.parametrize(
    ("sims", "name", "drawn_from", "unit"),
    [
        (7, "h", [0.66, 0.7], "7 boxes"),
        (76, "h", [0.66, 0.7], "76 boxes"),
        (20, "logMmin", [12.8, 13.3], "200 rows"),
        (20, "A_shot", 0.0, "200 rows"),
    ],
)
def test_training_refuses_a_table_narrower_than_its_prior(sims, name, drawn_from, unit, tmp_path):
    columns = toy_columns(sims, 10, priors={name: drawn_from})
    with pytest.raises(InputError, match=f"{name} does not follow its prior .* {unit}"):
        train(write_toy(tmp_path / "table", columns), 0.1)
    check_design(Table(write_toy(tmp_path / "table", columns, priors={name: drawn_from})))


@pytest.mark.parametrize(("cut", "passes_unstated"), [(13.7, True), (13.0, False)])
def test_mocks_left_out_as_too_sparse_are_allowed_for(cut, passes_unstated, tmp_path):
    columns = toy_columns(300, 5)
    kept = columns["logMmin"] < cut
    sparse = [{"sim": int(sim)} for sim in columns["sim"][~kept]]
    columns = {name: values[kept] for name, values in columns.items()}
    check_design(Table(write_toy(tmp_path / "table", columns, too_sparse=sparse)))
    if passes_unstated:
        check_design(Table(write_toy(tmp_path / "table", columns)))
    metadata = {"too_sparse": []} if passes_unstated else {}
    with pytest.raises(InputError, match="logMmin does not follow"):
        check_design(Table(write_toy(tmp_path / "table", columns, **metadata)))


@pytest.mark.parametrize(
    ("name", "values", "in_suite", "in_table"),
    [
        ("w0", np.linspace(-1.3, -0.7, 6), "w0 varies", "w0 varies"),
        ("Mnu", np.linspace(0, 1, 6), "Mnu varies", "Mnu varies"),
        ("w_a", np.full(6, 0.1), "w_a is 0.1", "w_a is 0.1"),
        ("w0", np.full(6, -0.9), "w0 is -0.9", "w0 is -0.9"),
        ("feedback", np.arange(6.0), "feedback varies", None),
        ("w0", np.full(6, -1.0), None, None),
        ("m_nu", np.zeros(6), None, None),
        ("seed", np.arange(6), None, None),
        ("title", np.array(list("abcdef")), None, None),
    ],
)
def test_a_column_that_is_no_parameter(name, values, in_suite, in_table, tmp_path):
    columns = toy_columns(6, 1) | {name: values}
    pd.DataFrame({key: columns[key] for key in (*COSMOLOGICAL, name)}).to_csv(tmp_path / "a.csv")
    for message, look in [
        (in_suite, lambda: read_cosmologies(tmp_path / "a.csv")),
        (in_table, lambda: check_design(Table(write_toy(tmp_path / "table", columns)))),
    ]:
        if message:
            with pytest.raises(InputError, match=message):
                look()
        else:
            look()


def test_public_designs_pass(public_data, tmp_path):
    path = public_data / "quijote/latin_hypercube_params.txt"
    boxes = list(read_cosmologies(path).values())
    for count in (5, 50, 200, 2000):
        check_cosmologies(path, boxes[:count], PAPER_PRIORS)
    with pytest.raises(InputError, match="h does not follow"):
        check_cosmologies(path, [box for box in boxes if 0.66 < box["h"] < 0.7], PAPER_PRIORS)
    with tarfile.open(public_data / "released/format-1.tar.gz") as archive:
        table = archive.extractfile("stored/tables/power/training.parquet").read()
    (tmp_path / "table").write_bytes(table)
    check_design(Table(tmp_path / "table"))


def test_a_box_is_known_in_any_order_and_its_floor_despite_stragglers():
    halos, other = scattered_halos(5000), scattered_halos(5000, seed=1)
    mass = np.where(np.arange(5000) < 20, np.float32(1e10), halos.mass)
    boxes = {0: summarize(mass, halos.position), 1: other.summary}
    assert boxes[0].mass_floor == pytest.approx(10**12.3, rel=0.03)
    check_boxes("suite", boxes, CMASS, 0.5)
    with pytest.raises(InputError, match=r"identical.*: 0 = 7\."):
        check_boxes("suite", boxes | {7: summarize(mass[::-1], halos.position[::-1])}, CMASS, 0.5)


def test_the_share_lost_agrees_with_a_plain_integral():
    colossus.setCosmology(
        "plain", flat=True, H0=67.11, Om0=0.3175, Ob0=0.049, sigma8=0.834, ns=0.9624, persistence=""
    )
    mass = np.geomspace(1e11, 1e16, 3000)
    centrals = (1 + erf((np.log10(mass) - 13.03) / 0.38)) / 2
    galaxies = centrals * (1 + (np.maximum(mass - 10**13.27, 0) / 10**14.08) ** 0.76)
    galaxies *= massFunction(mass, 0.5, q_out="dndlnM", mdef="vir", model="tinker08")
    floors = np.array([2e12, 5e12, 1e13])
    expected = [galaxies[mass < floor].sum() / galaxies.sum() for floor in floors]
    assert share_lost(floors, CMASS, 0.5) == pytest.approx(expected, abs=0.005)


def test_floors_at_a_particle_count_are_refused_with_the_min_mass_that_mends_them():
    def boxes(particles, min_mass=0.0):
        floors = particles * 2.775e11 * np.array([0.1, 0.3, 0.5]) * (1000 / 1024) ** 3
        return {n: BoxSummary(None, max(floor, min_mass)) for n, floor in enumerate(floors)}

    with pytest.raises(InputError, match="mass floor differs") as caught:
        check_boxes("suite", boxes(100), CMASS, 0.5)
    min_mass = float(re.search(r"min_mass: ([\d.e+]+)", str(caught.value))[1])
    assert min_mass == 1.3e13
    floor = check_boxes("suite", boxes(100, min_mass), CMASS, 0.5)
    assert floor.lost_least == floor.lost_most
    check_boxes("suite", boxes(100), CMASS, 0.5, from_files=False)
    check_boxes("suite", boxes(20), CMASS, 0.5)


def test_the_reference_is_moved_into_the_priors():
    priors = {name: [0, 20] for name in CMASS} | {"logMmin": [12, 12.5], "h": 0.7}
    assert reference_model(CMASS, parse_priors(priors)) == CMASS | {"logMmin": 12.5, "h": 0.7}
