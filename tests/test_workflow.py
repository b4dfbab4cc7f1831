import json
import os
import re
import shutil
import subprocess
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from getdist import loadMCSamples

from helpers import ROOT
from simbigflow import ForwardModel, infer, store
from simbigflow.cli import main
from simbigflow.derived import DERIVED
from simbigflow.standard import PAPER_PRIORS
from workflows import ENVIRONMENT, TABLE, Workflow

INFERENCE = dict.fromkeys(["flow", "posterior", "challenge", "predictive", "summary", "report"], 1)
OBSERVATION = {"catalogs_observation": 1, "measure_observation": 1}
ALL_MOCKS = {"measure_training": 6, "table": 1}
SURVEY = {"geometry": 1, "placement": 1, "window": 1}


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
    assert {"sim", *PAPER_PRIORS, "nbar", "k", "p0", "p2", "p4"} <= set(table)
    assert table[["sim", "draw"]].values.tolist() == [[s, d] for s in range(6) for d in range(3)]
    assert table.omega_m.nunique() == 6
    assert table.logMmin.nunique() == table.A_shot.nunique() == 18
    assert np.isfinite(np.stack([*table.p0, *table.p2, *table.p4])).all()
    own = pd.read_parquet(finished.results / "power/training/2/1.parquet")
    assert table.p0[7] == pytest.approx(own.p0 + table.A_shot[7])


def test_the_run_ends_in_a_labelled_posterior(finished):
    folder = finished.results / "inference/power/kmax-0.1"
    assert finished.target("inference/power/kmax-0.1") in finished.output
    assert (folder / "corner.png").stat().st_size > 10_000
    assert pd.read_csv(folder / "summary.csv").approximate.all()
    for path in finished.results.rglob("*.parquet"):
        metadata = store.read_metadata(path)
        assert metadata["approximate"] and metadata["format_version"] == 1, path


def test_the_terminal_has_one_progress_line_and_ends_with_the_result(finished):
    summary = pd.read_csv(finished.results / "inference/power/kmax-0.1/summary.csv", index_col=0)
    assert "rule flow:" not in finished.output and "20 of 20 jobs" in finished.output
    assert f"sigma_8 = {summary['median']['sigma_8']:.3f} +" in finished.output
    assert finished.output.endswith(f"Report: {finished.target('report/index.html')}\n")
    log = min((finished.folder / ".snakemake/log").iterdir())
    assert "rule flow:" in log.read_text()


def test_each_job_has_its_own_time_and_memory_on_record(finished):
    timed = [pd.read_csv(path, sep="\t") for path in finished.results.glob("benchmarks/**/*.tsv")]
    jobs = pd.concat(timed)
    assert len(jobs) == 19 and (jobs.max_rss > 50).all()
    assert (jobs.cpu_time <= 1.1 * jobs.s + 0.1).all()


def test_one_mock_alone_equals_the_same_mock_in_a_full_run(finished, tmp_path):
    """Here it is made from stored halos and catalogs, among fewer draws, and by a new process."""
    keep = {"halos": True, "catalogs": True}
    alone = Workflow(tmp_path, keep=keep, training={"simulations": [4], "draws": 2})
    alone.run(alone.target("power/training/4/1.parquet"), "--set-threads", "measure_training=2")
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


def test_a_k_max_past_the_stored_range_is_measured_and_does_not_stick(copy):
    two = {"simulations": 2}
    assert copy.planned(k_max=[0.2])["measure_training"] == 6
    copy.run("tables", k_max=[0.2], training=two)
    assert pd.read_parquet(copy.results / TABLE).k[0].max() > 0.195
    stored = {"stored_k_max": 0.2}
    assert copy.planned("tables", k_max=[0.12], training=two, measurement=stored) == {}
    assert copy.planned("tables", training=two)["window"] == 1
    assert "a flow needs 5" in copy.attempt("-n", training=two)[1]


def test_a_bad_setting_stops_the_run_with_one_message(tmp_path):
    status, output = Workflow(tmp_path).attempt(survey={"collision_rate": 60}, kmax=[0.3])
    assert status != 0
    assert "survey.collision_rate: must be less than or equal to 1, but is 60" in output
    assert "kmax: is not a setting" in output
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
    assert "k_max is held to" in workflow.run("-n", k_max=1.0)
    workflow.run()
    assert [path.name for path in (workflow.results / "inference/power").iterdir()] == ["kmax-0.1"]
    assert "Kobayashi et al. 2021" in (workflow.results / "report/index.html").read_text()
    observed = pd.read_parquet(workflow.results / "tables/power/observation.parquet").iloc[0]
    reference = pd.read_csv(boss / "power_reference.csv")
    assert observed.galaxies == pytest.approx(109_636, rel=1e-3)
    assert observed.nbar == pytest.approx(3.2e-4, rel=0.03)
    assert observed.p0[-20:].mean() == pytest.approx(reference.p0[10:30].mean(), rel=0.03)
    assert len(pd.read_parquet(workflow.results / "inference/power/kmax-0.1/posterior.parquet"))


def test_the_report_is_one_page_and_getdist_opens_the_chain(finished):
    page = (finished.results / "report/index.html").read_text()
    assert [source[:22] for source in re.findall(r'src="([^"]*)', page)] == [
        "data:image/png;base64,"
    ] * 8
    assert "Approximate" in page and "Not tested: " in page and "collision_rate: 0.45" in page
    folder = finished.results / "inference/power/kmax-0.1"
    chain = loadMCSamples(str(folder / "chain"), no_cache=True)
    assert chain.paramNames.getDerivedNames() == list(DERIVED) and chain.sampler == "uncorrelated"
    assert chain.label.startswith("Not tested") and chain.label in finished.output
    summary = pd.read_csv(folder / "summary.csv")
    assert set(summary.outcome) == {"not tested"} and "recalibrated_median" not in summary
    assert chain.mean("sigma_8") == pytest.approx(
        pd.read_parquet(folder / "posterior.parquet").sigma_8.mean()
    )


@pytest.mark.parametrize("forget", [False, True], ids=["with .snakemake", "without"])
def test_exactly_what_a_setting_alters_is_rerun(forget, copy, builtin_masks):
    if forget:
        shutil.rmtree(copy.folder / ".snakemake")
    assert copy.planned(priors={"alpha": [0.2, 1.0]}) == ALL_MOCKS | INFERENCE
    assert (
        copy.planned(training={"simulations": 8}) == {"measure_training": 2, "table": 1} | INFERENCE
    )
    new_mask = {"footprint": str(builtin_masks[0])}
    assert (
        copy.planned(survey=new_mask) == SURVEY | OBSERVATION | ALL_MOCKS | {"table": 2} | INFERENCE
    )
    assert copy.planned(inference={"seed": 2}) == INFERENCE
    assert copy.planned(measurement={"min_galaxies": 50}) == {"table": 2} | INFERENCE
    assert copy.planned(priors={"A_shot": [-100, 100]}) == {"table": 1} | INFERENCE
    assert copy.planned(training={"box_size": 250.0}, inference={"device": "cuda"}) == {}


def test_touching_every_file_of_the_checkout_reruns_nothing(tmp_path):
    for name in ("rules", "config", "envs", "profiles", "workflow/scripts"):
        shutil.copytree(ROOT / name, tmp_path / "checkout" / name)
    shutil.copy(ROOT / "Snakefile", tmp_path / "checkout")
    workflow = Workflow(
        tmp_path,
        root=tmp_path / "checkout",
        survey={"geometry": "box"},
        training={"simulations": 1},
    )
    workflow.run(workflow.target(TABLE))
    for path in (tmp_path / "checkout").rglob("*"):
        path.touch()
    with (tmp_path / "checkout/workflow/scripts/job.py").open("a") as script:
        script.write("# a comment\n")
    assert workflow.planned(workflow.target(TABLE)) == {}


def test_a_lost_file_is_made_again_for_a_new_table(copy):
    (copy.results / "power/training/3/1.parquet").unlink()
    (copy.results / TABLE).unlink()
    assert copy.planned("tables") == {"measure_training": 1, "table": 1}


@pytest.mark.parametrize(
    ("stage", "rerun"),
    [
        ("catalogs", [*ALL_MOCKS, *OBSERVATION, *INFERENCE]),
        ("table", ["table", *INFERENCE]),
        ("challenge", ["challenge", "summary"]),
        ("report", ["summary"]),
    ],
)
def test_results_of_an_older_version_are_remade(stage, rerun, copy):
    for path in copy.results.glob("records/**/*.json"):
        record = json.loads(path.read_text())
        if stage in record.get("settings", {}):
            record["settings"][stage]["version"] = 0
            path.write_text(json.dumps(record))
    assert set(copy.planned()) - {"report"} == set(rerun) - {"report"}


def status(workflow, monkeypatch, capsys):
    """What `simbigflow status` prints for the last command's config, which has not passed."""
    monkeypatch.chdir(workflow.folder)
    with pytest.raises(SystemExit, match="1"):
        main(
            [
                "status",
                "--configfile",
                str(ROOT / "config/tiny.yaml"),
                "settings.yaml",
                "changes.yaml",
            ]
        )
    return capsys.readouterr().out


def test_old_and_new_rows_never_share_a_table(copy, monkeypatch, capsys):
    """Even if a file of the same size is slipped in by hand."""
    box, changes = copy.results / "power/training/0/0.parquet", {"survey": {"collision_rate": 0.35}}
    old, two = box.read_bytes(), {"simulations": 2}
    copy.run(copy.target("power/training/0/0.parquet"), **changes)
    assert re.search(
        r"training +measure +1 of 6.*k < 0.1: to do", status(copy, monkeypatch, capsys), re.S
    )

    record = copy.results / "records/power/training/0.json"
    content = json.loads(record.read_text())
    content["files"][box.name] = box.write_bytes(old)
    record.write_text(json.dumps(content))
    code, output = copy.attempt(copy.target(TABLE), training=two, **changes)
    assert code != 0 and "0/0.parquet: was made with other settings" in output
    assert not (copy.results / TABLE).exists()
    assert re.search("Failed: .*training.log: .* other settings", status(copy, monkeypatch, capsys))


def test_dates_count_for_nothing(copy):
    shutil.rmtree(copy.folder / ".snakemake")
    for path in copy.results.rglob("*"):
        os.utime(path, (1e9, 1e9 + zlib.crc32(path.name.encode()) % 10**8))
    assert copy.planned() == {}


def test_a_reverted_typo_costs_only_what_it_had_replaced(copy):
    copy.run(copy.target("power/training/0/0.parquet"), k_max=0.2)
    assert copy.planned() == {"window": 1, "measure_training": 1, "summary": 1, "report": 1}


def test_replacing_much_work_is_said_first_and_stopped(copy):
    before = {path: path.read_bytes() for path in copy.results.rglob("*.parquet")}
    typo = {"k_max": 2, "replace_hours": 0.001}
    assert re.search("replaces about .* core-hours .* window.k_max", copy.run("-n", **typo))
    code, output = copy.attempt(**typo)
    assert code != 0 and "Nothing was changed" in output
    assert {path: path.read_bytes() for path in copy.results.rglob("*.parquet")} == before
    assert copy.planned() == {}


@pytest.mark.parametrize(
    ("path", "damage", "rule"),
    [
        ("inference/power/kmax-0.1/flow.npz", lambda data: data[:5000], "flow"),
        ("survey/window.arrow", lambda data: data[:-9000] + bytes(100) + data[-8900:], "window"),
        ("power/training/2/1.parquet", lambda data: data[:-1], "measure_training"),
        ("records/window.json", lambda data: b"\xff{", "window"),
    ],
)
def test_a_damaged_file_is_made_again_and_nothing_else(
    path, damage, rule, copy, monkeypatch, capsys
):
    (copy.results / path).write_bytes(damage((copy.results / path).read_bytes()))
    assert copy.planned() == {rule: 1}
    assert f"To be made again: {rule.partition('_')[0]}" in status(copy, monkeypatch, capsys)


def test_forcing_a_rule_reruns_what_follows_it(finished):
    assert finished.planned("--forcerun", "flow") == INFERENCE


def test_an_old_verdict_is_not_shown_for_a_new_posterior(copy, monkeypatch, capsys):
    assert "Not tested" not in copy.run("posteriors", inference={"samples": 500})
    assert "k < 0.1: to do" in status(copy, monkeypatch, capsys)
    for path in ("inference/power/kmax-0.1/summary.csv", "report/index.html"):
        old = copy.results / path
        assert not old.exists() and (old.parent / "outdated" / old.name).exists()


def test_the_order_of_variants_counts_and_a_removed_one_is_set_aside(copy):
    later = {"name": "later", "priors": {"h": [0.6, 0.8]}}
    copy.run(analyses=["power", later])
    assert copy.planned(analyses=[later, "power"]) == {"report": 1}
    copy.run("posteriors", observation={"blind": True})
    left = [*copy.results.glob("report/*.*"), *copy.results.glob("inference/*/*/*.csv")]
    assert not left and (copy.results / "report/outdated/comparison.csv").exists()


def test_the_notebook_and_the_command_repeat_the_workflow(finished, tmp_path):
    model = ForwardModel.from_config(ROOT / "config/tiny.yaml")
    stored = pd.read_parquet(finished.results / TABLE)
    values = stored.loc[7, list(PAPER_PRIORS)].to_dict()
    assert (
        model.observation(model.mock(values, 2, 1)).to_pandas().p0[0].tolist()
        == stored.p0[7].tolist()
    )
    pd.testing.assert_frame_equal(model.table(2, 3).to_pandas(), stored[:6], check_exact=True)

    folder, tables = (
        finished.results / "inference/power/kmax-0.1",
        finished.results / "tables/power",
    )
    options = "--like", str(folder / "flow.npz"), "--out", str(tmp_path / "flow.npz")
    main(["train", str(finished.results / TABLE), *options])
    with np.load(folder / "flow.npz") as theirs, np.load(tmp_path / "flow.npz") as ours:
        np.testing.assert_equal(dict(ours), dict(theirs))
    result = infer(
        tables / "training.parquet",
        tables / "observation.parquet",
        0.1,
        max_epochs=5,
        samples=1000,
        test_samples=100,
    )
    assert str(result.verdict) == (folder / "verdict.txt").read_text().strip()


def test_snakemakes_own_report_has_the_figures(finished, tmp_path):
    finished.run("--report", tmp_path / "report.zip")
    names = {Path(name).name for name in zipfile.ZipFile(tmp_path / "report.zip").namelist()}
    assert {"corner.png", "summary.csv", "sky.png"} <= names


def test_new_statistics_are_measured_on_kept_catalogs_and_repeat_nothing(tmp_path):
    suite = {
        "name": "other",
        "halos": "builtin_heavy",
        "occupation": "incomplete",
        "simulations": 1,
        "draws": 2,
    }
    workflow = Workflow(
        tmp_path, keep={"catalogs": True}, survey={"geometry": "box"}, test_suites=[suite],
        k_max=[0.12], observation={"label": "<b>$my_{ mock"},
        statistics={"voids": {"file": str(ROOT / "docs/examples/void_probability.py")}},
    )  # fmt: skip
    workflow.run("tables")
    workflow.settings["analyses"] = ["power", "power+bispectrum+voids"]
    measures = {"measure_training": 6, "measure_other": 1, "measure_observation": 1, "table": 3}
    assert workflow.planned("tables") == measures
    kept = workflow.results / "power/training/3/1.parquet"
    inode = kept.stat().st_ino

    workflow.run(inference={"search": {"jobs": 1, "trials": 2}}, training={"simulations": 7})
    table = pd.read_parquet(workflow.results / "tables/power+bispectrum+voids/training.parquet")
    assert kept.stat().st_ino == inode
    assert {"p0", "b0", "q0", "k_bispectrum", "void_probability", "k_voids"} <= set(table)
    coverage = pd.read_csv(
        workflow.results / "inference/power+bispectrum+voids/kmax-0.12/coverage.csv"
    )
    assert set(coverage.suite) == {"held_out", "other"}
    assert (workflow.results / "report/comparison.png").exists()
    assert "&lt;b&gt;$my_{ mock" in (workflow.results / "report/index.html").read_text()


def test_the_stored_config_repeats_the_run_in_an_empty_folder(finished, tmp_path):
    stored = finished.results / "report/config.yaml"
    assert "simbigflow==" in stored.read_text()
    command = ["snakemake", "posteriors", "-s", ROOT / "Snakefile", "-c2", "--configfile", stored]
    subprocess.run(command, cwd=tmp_path, env=ENVIRONMENT, check=True, capture_output=True)
    path = finished.target("inference/power/kmax-0.1/posterior.parquet")
    first, second = (pd.read_parquet(folder / path) for folder in (finished.folder, tmp_path))
    pd.testing.assert_frame_equal(first, second, check_exact=True)
