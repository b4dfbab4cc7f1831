import shutil

import numpy as np
import pandas as pd
import pytest

from simbigflow import store
from simbigflow.parameters import NAMES
from workflows import Workflow

TABLE = "tables/power/training.parquet"
INFERENCE = {"flow": 1, "posterior": 1, "summary": 1}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    workflow = Workflow(tmp_path_factory.mktemp("tiny"))
    workflow.output = workflow.run()
    return workflow


@pytest.fixture
def copy(finished, tmp_path):
    shutil.copytree(finished.folder, tmp_path / "copy")
    return Workflow(tmp_path / "copy")


def test_the_table_has_a_row_for_every_mock(finished):
    table = pd.read_parquet(finished.results / TABLE)
    assert {"sim", *NAMES, "nbar", "k", "p0", "p2", "p4"} <= set(table)
    assert table[["sim", "draw"]].values.tolist() == [[s, d] for s in range(6) for d in range(3)]
    assert table.omega_m.nunique() == 6
    assert table.logMmin.nunique() == table.A_shot.nunique() == 18
    assert np.isfinite(np.stack([*table.p0, *table.p2, *table.p4])).all()
    own = pd.read_parquet(finished.results / "power/training/2/1.parquet")
    assert table.p0[7] == pytest.approx(own.p0 + table.A_shot[7])


def test_the_run_ends_in_a_labelled_posterior(finished):
    folder = finished.results / "inference/power/kmax-0.1"
    assert finished.target("inference/power/kmax-0.1/corner.png") in finished.output
    assert (folder / "corner.png").stat().st_size > 10_000
    assert pd.read_csv(folder / "summary.csv").approximate.all()
    for path in finished.results.rglob("*.parquet"):
        metadata = store.read_metadata(path)
        assert metadata["approximate"] and metadata["format_version"] == 1, path


def test_one_mock_alone_equals_the_same_mock_in_a_full_run(finished, tmp_path):
    """Here it is made from stored halos and catalogs, among fewer draws and simulations."""
    keep = {"halos": True, "catalogs": True}
    alone = Workflow(tmp_path, keep=keep, training={"simulations": [4], "draws": 2})
    alone.run(alone.target("power/training/4/1.parquet"))
    assert len(pd.read_parquet(alone.results / "catalogs/training/4/1.parquet")) > 100
    first, second = (
        pd.read_parquet(w.results / "power/training/4/1.parquet") for w in (finished, alone)
    )
    pd.testing.assert_frame_equal(first, second, check_exact=True)


def test_sparse_mocks_are_counted_and_left_out(copy):
    hods = {"logMmin": [13.0, 16.0]}
    copy.run(copy.target(TABLE), priors=hods, training={"simulations": 2, "draws": 6})
    table, metadata = (
        pd.read_parquet(copy.results / TABLE),
        store.read_metadata(copy.results / TABLE),
    )
    assert 0 < len(table) == 12 - len(metadata["too_sparse"]) < 12
    assert min(mock["galaxies"] for mock in metadata["too_sparse"]) == 0
    assert np.isfinite(np.stack(table.p0)).all()


def test_a_new_k_max_reruns_only_the_inference(finished):
    assert finished.planned() == {}
    assert finished.planned(k_max=[0.1, 0.15]) == INFERENCE
    assert finished.planned("--config", "k_max=[0.05]") == INFERENCE


def test_a_k_max_past_the_stored_range_is_measured_once(copy):
    two = {"simulations": 2}
    assert copy.planned(k_max=[0.2])["measure_training"] == 6
    copy.run("tables", k_max=[0.2], training=two)
    assert pd.read_parquet(copy.results / TABLE).k[0].max() > 0.195
    assert copy.planned(k_max=[0.12], training=two) == INFERENCE


def test_a_bad_setting_stops_the_run_with_one_message(tmp_path):
    status, output = Workflow(tmp_path).attempt(survey={"collision_rate": 60}, kmax=[0.3])
    assert status != 0
    assert "survey.collision_rate: 60 is greater than the maximum of 1" in output
    assert "'kmax' was unexpected" in output
    assert "Traceback" not in output


def test_the_real_cmass_sample_runs_to_a_posterior(public_data, tmp_path):
    boss = public_data / "boss"
    workflow = Workflow(
        tmp_path,
        observation={"catalog": str(boss / "galaxies.fits.gz"), "weights": ["WEIGHT_SYSTOT"]},
        survey={
            "cuts": {"ra": [-25, 28], "dec": [-6, 90], "z": [0.45, 0.6]},
            "footprint": str(boss / "boss_geometry_2014_05_28.ply.gz"),
            "vetoes": [str(boss / "veto_approx.ply.gz")],
            "match_nz": True,
        },
        measurement={"randoms": 1_000_000},
    )
    workflow.run()
    observed = pd.read_parquet(workflow.results / "tables/power/observation.parquet").iloc[0]
    reference = pd.read_csv(boss / "power_reference.csv")
    assert observed.galaxies == pytest.approx(109_636, rel=1e-3)
    assert observed.nbar == pytest.approx(3.2e-4, rel=0.03)
    assert observed.p0[-20:].mean() == pytest.approx(reference.p0[10:30].mean(), rel=0.03)
    assert len(pd.read_parquet(workflow.results / "inference/power/kmax-0.1/posterior.parquet"))
