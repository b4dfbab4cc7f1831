"""The tutorial's own commands, on the real CMASS sample with a handful of small simulations."""

import re
import shutil
import subprocess
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import yaml
from snakemake.utils import update_config

from helpers import ROOT
from simbigflow.report.latex import interval
from workflows import ENVIRONMENT

SMALL = {
    "results": "results/laptop",
    "priors": {"logMmin": [12.9, 13.2], "logM1": [13.9, 14.3]},
    "training": {"simulations": 6, "draws": 2, "box_size": 250},
    "measurement": {"randoms": 300_000},
    "test_suites": [],
    "validation": {"samples": 100, "predictive": {"simulations": 1, "draws": 1}},
    "inference": {"max_epochs": 5, "samples": 1000},
}
COSMOLOGY = ["omega_m", "omega_b", "h", "n_s", "sigma_8", "S8", "H0", "omega_c_h2", "f_sigma_8"]
ANALYSES = ("power", "cut", "bbn")


def shell(commands, folder):
    done = subprocess.run(
        ["bash", "-e", "-c", commands], cwd=folder, env=ENVIRONMENT, text=True, timeout=1200,
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
    )  # fmt: skip
    assert done.returncode == 0, done.stdout[-6000:]
    return done.stdout


def jobs_in(output):
    """By rule, from Snakemake's table."""
    counts = re.findall(r"^(\w+) +(\d+)$", output, re.M)
    return {rule: int(count) for rule, count in counts if rule not in ("all", "default", "total")}


@pytest.fixture(scope="module")
def tutorial(public_data, tmp_path_factory):
    """`blind` is a copy of the folder from before the last step, with all that was printed."""
    top = tmp_path_factory.mktemp("tutorial")
    init, *steps, unblind = re.findall(
        r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.S
    )
    shell(init, top)
    folder = top / "cmass"
    config = yaml.safe_load((folder / "config/laptop.yaml").read_text())
    for overlay in (yaml.safe_load((folder / "config/cmass_sample.yaml").read_text()), SMALL):
        update_config(config, overlay)
    (folder / "config/laptop.yaml").write_text(yaml.safe_dump(config))
    (folder / "data").mkdir()
    (folder / "data/boss").symlink_to(public_data / "boss")

    printed = [shell(step, folder) for step in steps]
    for name in ("results", ".snakemake/log"):
        shutil.copytree(folder / name, top / "blind" / name)
    (top / "blind/printed.txt").write_text("".join(printed))
    return SimpleNamespace(
        folder=folder, results=folder / "results/laptop", blind=top / "blind",
        variants=printed[-1], unblinding=shell(unblind, folder),
    )  # fmt: skip


def test_variants_make_no_mock_and_unblinding_trains_nothing(tutorial):
    assert set(jobs_in(tutorial.variants)) == {
        "flow",
        "posterior",
        "challenge",
        "summary",
        "report",
    }
    assert jobs_in(tutorial.variants)["flow"] == 1
    assert set(jobs_in(tutorial.unblinding)) == {"posterior", "summary", "report"}
    assert (tutorial.folder / "docs/tutorial.md").exists()


@pytest.mark.parametrize("name", ANALYSES)
def test_each_variant_has_what_a_paper_needs(tutorial, name, tmp_path):
    folder = tutorial.results / f"inference/{name}/kmax-0.25"
    summary = pd.read_csv(folder / "summary.csv", index_col="parameter")
    assert summary["median"]["H0"] == pytest.approx(100 * summary["median"]["h"], rel=1e-5)
    assert (folder / "corner.pdf").read_bytes().startswith(b"%PDF")
    methods = (folder / "methods.tex").read_text()
    assert "109,6" in methods and r"WEIGHT\_SYSTOT" in methods
    assert ("p4" in methods) == ("number density" in methods) == (name != "cut")
    if name == "bbn":
        assert summary["width_68"]["omega_b_h2"] == pytest.approx(2 * 0.00036, rel=0.15)
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is absent")
    body = methods + (folder / "summary.tex").read_text()
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}"
    )
    shell("pdflatex -halt-on-error paper.tex < /dev/null", tmp_path)


def files_with_values(folder, results):
    """Those under `folder` that hold a quantile or a sample of the posteriors in `results`."""
    numbers, intervals = set(), set()
    for name in ANALYSES:
        own = results / f"inference/{name}/kmax-0.25"
        lines = pd.read_csv(own / "summary.csv", index_col="parameter").loc[COSMOLOGY]
        samples = pd.read_parquet(own / "posterior.parquet")[COSMOLOGY[:5]][:10]
        for values in (lines.loc[:, "median":"high_95"], samples):
            numbers |= {f"{x:.6g}" for x in values.to_numpy().ravel()}
        for line in lines.itertuples():
            intervals |= {interval(line.low_68, line.median, line.high_68)}
            intervals |= {f">{line.median:.3f} <span"}
    found = set()
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        text = path.read_bytes().decode("latin1")
        # Tables as large as the catalogs have any six digits by chance, and predate the flow.
        if path.suffix == ".parquet" and "inference" in path.parts:
            text += pd.read_parquet(path).head(300).to_csv()
        written = {f"{float(x):.6g}" for x in re.findall(r"\d+\.\d{4,}", text)}
        hits = len(written & numbers) + sum(each in text for each in intervals)
        if hits > 3:  # among so many numbers, a few may match by chance
            found.add(path.name)
    return found


def test_a_blinded_run_neither_writes_nor_prints_a_value(tutorial):
    assert files_with_values(tutorial.blind, tutorial.results) == set()
    assert "sigma_8 = " not in (tutorial.blind / "printed.txt").read_text()
    shown = {"summary.csv", "summary.tex", "posterior.parquet", "comparison.csv", "index.html"}
    assert shown <= files_with_values(tutorial.results, tutorial.results)
    assert not [*tutorial.blind.rglob("chain*"), *tutorial.blind.rglob("plane.*")]
    blind, seen = (
        pd.read_csv(results / "report/comparison.csv")
        for results in (tutorial.blind / "results/laptop", tutorial.results)
    )
    assert blind["median"].isna().all() and np.ptp(blind["shift"]) > 0
    pd.testing.assert_frame_equal(blind.loc[:, "sigma":], seen.loc[:, "sigma":])
