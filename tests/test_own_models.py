"""Users' own parameters, HODs and nuisance terms, and the notebook."""

import runpy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from astropy.cosmology import Flatw0waCDM
from halotools.empirical_models import Leauthaud11Cens, Leauthaud11Sats
from scipy.special import erf

from helpers import CMASS_HOD, ROOT, as_galaxies, scattered_halos, write_rockstar
from simbigflow import ForwardModel, Parameter, Prior, infer, store
from simbigflow.cosmology import FIDUCIAL
from simbigflow.errors import InputError
from simbigflow.galaxies.occupation import Occupation, from_halotools, load_occupation
from simbigflow.galaxies.populate import Hosts
from simbigflow.halos.read import read_halos
from simbigflow.seeds import Seeds
from simbigflow.survey.lightcone import project
from simbigflow.survey.periodic import BoxSurvey
from simbigflow.survey.placement import Placement
from simbigflow.survey.sky import Cuts
from workflows import Workflow

EXAMPLE = ROOT / "docs/examples/incomplete_centrals.py"
FIXED = FIDUCIAL.values() | CMASS_HOD


@pytest.mark.parametrize("change", [{"w0": -1.3}, {"w0": -0.8, "wa": -0.7}, {"m_nu": 0.6}])
def test_extensions_enter_distances_and_velocities_as_in_astropy(change):
    ours = replace(FIDUCIAL, **change)
    theirs = Flatw0waCDM(67.11, 0.3175, w0=ours.w0, wa=ours.wa)
    # Neutrinos of this mass are matter by now, and omega_m includes them.
    tolerance = 3e-4 if ours.m_nu else 1e-6
    radius = theirs.comoving_distance([0.3, 0.55]).value * ours.h
    assert ours.distance([0.3, 0.55]) == pytest.approx(radius, rel=tolerance)

    galaxy = as_galaxies(np.array([[radius[1], 0, 0]]), 5000.0, np.array([[0, 0, 500]]))
    here, cuts = Placement(np.eye(3), np.zeros(3)), Cuts((-5, 5), (-5, 5), (0.4, 0.7))
    assert project(galaxy, ours, here, cuts)[2] == pytest.approx([0.55], rel=max(tolerance, 1e-5))
    shift = BoxSurvey(0.5).observe(galaxy, ours, Seeds(0)).positions[2]
    assert shift == pytest.approx(500 * 1.5 / (100 * theirs.efunc(0.5)), rel=tolerance)


def suite_of_files(folder, boxes, count=2500):
    """Unclustered boxes, with a column w0 and a label that means nothing."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"w0": rng.permutation(np.linspace(-1.29, -0.71, boxes))})
    table = table.assign(
        feedback=rng.permutation(np.linspace(0.01, 0.99, boxes)), **FIDUCIAL.values()
    )
    table.to_csv(folder / "boxes.csv", index=False)
    for sim in range(boxes):
        scattered_halos(count, seed=sim).save(folder / f"{sim}.parquet")
    training = {"halos": f"{folder}/{{sim}}.parquet", "cosmologies": f"{folder}/boxes.csv"}
    return table, training | {"simulations": boxes, "box_size": 250}


def test_w0_a_label_and_an_own_hod_go_from_their_files_to_a_report(tmp_path):
    table, training = suite_of_files(tmp_path, 7)
    usual = {"name": "usual", "halos": "builtin", "occupation": "zheng07"}
    workflow = Workflow(
        tmp_path, training=training | {"occupation": "mine", "draws": 2},
        occupations={"mine": {"file": str(EXAMPLE)}}, observation={"mock": {"f_ic": 0.8}},
        priors=FIDUCIAL.values() | {"w0": [-1.3, -0.7], "feedback": [0, 1], "f_ic": [0.5, 1]},
        test_suites=[usual | {"simulations": 1, "draws": 2}],
    )  # fmt: skip
    assert "All inputs are in order" in workflow.run("check")
    workflow.run()
    rows = pd.read_parquet(workflow.results / "tables/power/training.parquet")
    assert rows.w0.tolist() == pytest.approx(table.w0[rows.sim].tolist())
    assert rows.f_ic.between(0.5, 1).all()
    folder = workflow.results / "inference/power/kmax-0.1"
    summary = pd.read_csv(folder / "summary.csv", index_col="parameter")
    assert summary.truth[["w0", "feedback", "f_ic"]].tolist() == pytest.approx(
        [table.w0[6], table.feedback[6], 0.8], rel=1e-5
    )
    assert summary.low_95["w0"] > -1.3 and summary.width_68["w0"] > 0
    coverage = pd.read_csv(folder / "coverage.csv").groupby("suite").parameter.agg(set)
    assert {"w0", "feedback", "f_ic"} < coverage["held_out"]
    assert "w0" in coverage["usual"] and not {"feedback", "f_ic"} & coverage["usual"]
    assert "w0\tw_0" in (folder / "chain.paramnames").read_text()
    assert "<td>feedback</td>" in (workflow.results / "report/index.html").read_text()

    code, output = workflow.attempt("check", priors={"wa": [-1, 1]})
    assert code != 0 and "boxes.csv: has no column wa" in output


def test_w0_is_recovered_from_the_volume_and_moves_no_other_draw(tmp_path):
    _, training = suite_of_files(tmp_path, 41, 20_000)
    pd.read_csv(tmp_path / "boxes.csv").drop(columns="feedback").to_csv(
        tmp_path / "boxes.csv", index=False
    )
    priors = FIXED | {"w0": [-1.3, -0.7], "eta_cen": [0, 0.7], "A_shot": 0}
    model = ForwardModel.from_config(
        ROOT / "config/tiny.yaml", {"training": training, "priors": priors}
    )
    result = infer(model.table(40, 6), model.observation(model.mock(seed=40)), 0.1, samples=2000)
    line = result.summary().set_index("parameter").loc["w0"]
    assert line.width_68 < 0.5 * line.prior_width_68 and line.low_95 < line.truth < line.high_95

    without = ForwardModel.from_config(ROOT / "config/tiny.yaml", {"priors": {"eta_cen": [0, 0.7]}})
    drawn = (each.mock(seed=3).about["parameters"]["eta_cen"] for each in (model, without))
    assert len(set(drawn)) == 1


def test_the_example_hod_recovers_its_own_parameter(tmp_path):
    halos = {"halos": "builtin", "box_size": 250, "occupation": "mine"}
    model = ForwardModel.from_config(
        {
            "training": halos,
            "occupations": {"mine": {"file": EXAMPLE}},
            "survey": {"geometry": "box"},
        },
        {"priors": FIXED | {"A_shot": 0}, "k_max": 0.2, "measurement": {"stored_k_max": 0.2}},
    )
    observation = model.observation(model.mock({"f_ic": 0.55}, seed=99))
    summary = infer(model.table(12, 10), observation, samples=2000).summary()
    line = summary.set_index("parameter").loc["f_ic"]
    assert line.width_68 < 0.3 * line.prior_width_68 and line.low_95 < 0.55 < line.high_95


def test_an_hod_sees_any_column_of_the_halos(tmp_path):
    (tmp_path / "hod.py").write_text(
        "from simbigflow import Parameter\n"
        "PARAMETERS, COLUMNS = [Parameter('v_min', [300, 900])], ['Vmax', 'x']\n"
        "def occupation(parameters, halos, side):\n"
        "    return (halos['Vmax'] > parameters['v_min']) * (halos['x'] < side), 0\n"
    )
    occupation, made = load_occupation(tmp_path / "hod.py", side=100), scattered_halos(4000)
    path = write_rockstar(tmp_path / "a.list", made, pid=-1)
    halos = read_halos(path, cosmology=FIDUCIAL, extra=occupation.extra_columns)
    galaxies = Hosts(halos).populate(
        CMASS_HOD | {"v_min": 500}, np.random.default_rng(0), occupation
    )
    expected = np.flatnonzero((900 * made.radius > 500) & (made.position[:, 0] < 100))
    assert galaxies.host.tolist() == expected.tolist() and len(expected) > 100
    with pytest.raises(InputError, match="needs Vmax, which the halos lack"):
        Hosts(made).populate(CMASS_HOD, np.random.default_rng(0), occupation)


def test_a_model_of_halotools_plugs_in():
    def means(parameters, halos):
        return from_halotools(Leauthaud11Cens(11), Leauthaud11Sats(11), parameters, halos)

    occupation = Occupation(means, (Parameter("bsat", Prior(5, 15)),))
    halos, satellites = scattered_halos(20_000), Leauthaud11Sats(11)
    satellites.param_dict["bsat"] = 6.0
    galaxies = Hosts(halos).populate(
        CMASS_HOD | {"bsat": 6.0}, np.random.default_rng(0), occupation
    )
    expected = satellites.mean_occupation(prim_haloprop=halos.mass.astype(float)).sum()
    assert len(galaxies.host) - galaxies.centrals == pytest.approx(expected, abs=4 * expected**0.5)


def test_the_example_hod_follows_its_formula():
    halos = {"mass": np.geomspace(1e12, 1e15, 9), "concentrated": np.zeros(9, bool)}
    centrals, _ = load_occupation(EXAMPLE).means(CMASS_HOD | {"f_ic": 0.6}, halos)
    assert centrals == pytest.approx(0.3 * (1 + erf((np.log10(halos["mass"]) - 13.03) / 0.38)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("PARAMETERS = []", "must define the function occupation"),
        ("PARAMETERS = {'a': [0, 1]}\ndef occupation(p, h): pass", "must be a list of"),
        ("def occupation(p, h): return 2, 0", "from 0 to 1 for centrals"),
        ("def occupation(p, h): return 1, float('nan')", "0 or more for satellites"),
        ("from simbigflow import Parameter\nParameter('nbar', [0, 1])", "cannot name a parameter"),
    ],
)
def test_a_faulty_hod_is_explained(text, message, tmp_path):
    (tmp_path / "hod.py").write_text(text)
    with pytest.raises(InputError, match=message):
        Hosts(scattered_halos(10)).populate(
            CMASS_HOD, np.random.default_rng(0), load_occupation(tmp_path / "hod.py")
        )


def test_a_statistic_brings_its_own_nuisance_term(tmp_path):
    (tmp_path / "count.py").write_text(
        "import numpy as np\nfrom simbigflow import Parameter\n"
        "from simbigflow.statistics import Measurement\n"
        "PARAMETERS = [Parameter('gain', [1, 2])]\n"
        "def measure(catalog, window):\n"
        "    return Measurement(np.ones(1), {'count': np.array([len(catalog)])})\n"
        "def nuisance(vectors, parameters):\n"
        "    return {'count': parameters['gain'] * vectors['count']}\n"
    )
    model = ForwardModel.from_config(
        {"analyses": ["count"], "statistics": {"count": {"file": tmp_path / "count.py"}}},
        {"training": {"box_size": 250}, "survey": {"geometry": "box"}, "priors": {"gain": [3, 4]}},
    )
    model.table(1, 3).save(tmp_path / "table.parquet")
    rows = pd.read_parquet(tmp_path / "table.parquet")
    assert rows.gain.between(3, 4).all() and "A_shot" not in rows
    assert np.concatenate(rows["count"]) == pytest.approx(rows.gain * rows.galaxies)
    assert (
        store.read_metadata(tmp_path / "table.parquet")["parameters"]["gain"]["role"] == "nuisance"
    )


def test_the_notebook_example_runs_and_writes_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    example = ROOT / "docs/examples/notebook.py"
    names = runpy.run_path(str(example))
    assert len(example.read_text().splitlines()) < 15
    assert capsys.readouterr().out.startswith("Not tested") and not list(tmp_path.iterdir())
    assert names["result"].posterior.truth["omega_m"] == 0.3
    with pytest.raises(InputError, match="Omega_m is not one of"):
        names["model"].mock({"Omega_m": 0.3})
