"""What an earlier release stored still opens, and means the same."""

import tarfile

import numpy as np
import pandas as pd
import pytest

from helpers import ROOT
from simbigflow import Table, load_config, store
from simbigflow.forward.dataset import Measured
from simbigflow.halos.catalog import Halos
from simbigflow.inference import Model, sample, train
from simbigflow.pipeline.plan import Plan
from simbigflow.pipeline.progress import Progress
from simbigflow.report import plot_corner, write_summary
from simbigflow.report.posterior import read_posterior
from simbigflow.report.tested import apply_tests
from simbigflow.survey.catalog import Catalog
from simbigflow.survey.geometry import Geometry

READERS = {
    "halos": Halos.load,
    "catalog": Catalog.load,
    "measurement": Measured.load,
    "table": Table,
}


@pytest.fixture(scope="module")
def stored(public_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(public_data / "released/format-1.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "stored"


def test_every_file_opens(stored):
    kinds = set()
    for path in stored.rglob("*.parquet"):
        kinds.add(kind := store.read_metadata(path)["kind"])
        READERS.get(kind, pd.read_parquet)(path)
    assert kinds == {*READERS, "posterior", "challenge"}
    assert Geometry.load(stored / "survey/geometry.arrow").area > 0
    assert store.read_json(stored / "survey/placement-250.json", "placement")["rotation"]


@pytest.mark.parametrize("analysis", ["power", "power+bispectrum"])
def test_a_flow_gives_the_same_posterior(analysis, stored, tmp_path):
    folder, tables = stored / f"inference/{analysis}/kmax-0.1", stored / "tables" / analysis
    before, seed = pd.read_parquet(folder / "posterior.parquet"), 1
    out = tmp_path / "posterior.parquet"
    sample(
        Model.load(folder / "flow.npz"),
        tables / "observation.parquet",
        out,
        samples=len(before),
        seed=seed,
    )
    np.testing.assert_allclose(pd.read_parquet(out)[list(before)], before, rtol=1e-4, atol=1e-4)

    write_summary(folder / "posterior.parquet", tmp_path / "summary.csv")
    old, new = (pd.read_csv(each / "summary.csv") for each in (folder, tmp_path))
    assert new["median"][: len(old)].tolist() == old["median"].tolist()
    plot_corner(folder / "posterior.parquet", tmp_path / "corner.png")
    mocks = pd.read_parquet(path := folder / "challenge.parquet")
    store.check_header(path, store.read_metadata(path), "challenge")
    tested = apply_tests(read_posterior(folder / "posterior.parquet"), mocks, 3e-4)
    was_flagged = (folder / "verdict.txt").read_text().startswith("UNRELIABLE")
    assert tested.verdict.outcome == ("failed" if was_flagged else "not tested")
    assert train(tables / "training.parquet", 0.1, max_epochs=1).layout.k_max == 0.1


def test_its_config_holds_and_its_mocks_are_never_mixed_with_new_ones(stored):
    overlays = ROOT / "config/tiny.yaml", stored.parent / "released.yaml", {"results": stored}
    plan = Plan(load_config(*overlays))
    progress = Progress(plan)
    assert progress.fault(plan.measure("training", "0")) == "nothing records what made it"
    assert progress.verdict("power", "0.1") is None
