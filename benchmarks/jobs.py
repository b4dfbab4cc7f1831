"""Whole Snakemake runs: start-up, imports and file writing all count."""

import shutil

import pandas as pd
import yaml
from scene import CMASS_HOD
from timing import process

from simbigflow import load_config, store
from simbigflow.cosmology import FIDUCIAL
from simbigflow.pipeline.plan import Plan
from simbigflow.workdir import WORKFLOW


def snakemake(folder, config, *arguments, base=()):
    (folder / "overlay.yaml").write_text(yaml.safe_dump(config))
    options = "--snakefile", WORKFLOW / "Snakefile", "--configfile", *base, "overlay.yaml"
    return process("snakemake", *options, *arguments, cwd=folder)


def mocks(scene, report):
    """500 mocks at CMASS density through Snakemake, from 50 ready boxes to P_ell on disk"""
    folder, boxes = scene.folder / "mocks", range(50)
    folder.mkdir()
    scene.halos.save(folder / "box.parquet")
    for sim in boxes:
        (folder / f"{sim}.parquet").symlink_to("box.parquet")
    config = {
        "training": {"halos": "{sim}.parquet", "simulations": len(boxes) + 1, "draws": 10},
        "priors": FIDUCIAL.values() | CMASS_HOD,
        "test_suites": [],
    }
    targets = [f"results/power/training/{sim}/0.parquet" for sim in boxes]
    halos = [f"results/halos/training/{sim}.parquet" for sim in boxes]
    snakemake(folder, config, "--cores", "2", targets[0], *halos)
    shutil.rmtree(folder / "results/power")
    seconds, megabytes = snakemake(folder, config, "--cores", "2", *targets)
    report.row("a mock", seconds / 500, megabytes, "all the run's CPU over 500")
    shutil.rmtree(folder)


def rules(scene, report):
    """Each rule's median job, with 8 boxes of 10 draws from the paper's prior"""
    folder = scene.folder / "rules"
    folder.mkdir()
    config = {
        "results": "results", "training": {"simulations": 8, "draws": 10}, "test_suites": [],
        "keep": {"halos": True, "catalogs": True}, "validation": {"predictive": {"simulations": 1}},
        "boss_dir": scene.boss and str(scene.boss),
    }  # fmt: skip
    base = [WORKFLOW / "config/cmass_sample.yaml"] * bool(scene.boss)
    snakemake(folder, config, "--cores", "1", base=base)
    timed = folder / "results/benchmarks"
    jobs = pd.concat(
        pd.read_csv(path, sep="\t").assign(rule=path.relative_to(timed).parts[0].split(".")[0])
        for path in timed.rglob("*.tsv")
    )
    for rule, own in jobs.groupby("rule"):
        report.row(f"`{rule}`", own.cpu_time.median(), own.max_rss.max())

    tables = folder / "results/tables/power"
    for what, *arguments in (
        ("", "status", "--configfile", *base, "overlay.yaml"),
        (", 80 rows", "train", tables / "training.parquet", "--out", "flow.npz"),
        (", 10,000 draws", "sample", "flow.npz", tables / "observation.parquet", "--out", "draws"),
    ):
        name = f"`simbigflow {arguments[0]}`{what}"
        status = int(arguments[0] == "status")  # eight boxes are too few to pass
        report.row(name, *process("simbigflow", *arguments, cwd=folder, status=status))
    shutil.rmtree(folder)


def planning(scene, report):
    """The paper's size"""
    folder = scene.folder / "paper"
    paths = [f"Rockstar/latin_hypercube_HR/{sim}/out_3_pid.list" for sim in range(20_000)]
    paths += [
        f"{kind}/fiducial_HR/{sim}/{name}"
        for sim in range(100)
        for kind, name in (("Rockstar", "out_3_pid.list"), ("FoF", "groups_003"))
    ]
    for path in paths:
        (folder / "Halos" / path).parent.mkdir(parents=True)
        (folder / "Halos" / path).touch()
    for simulations in (2000, 20_000):
        config = {"quijote_dir": ".", "boss_dir": ".", "training": {"simulations": simulations}}
        seconds, megabytes = snakemake(
            folder, config, "--dry-run", base=[WORKFLOW / "config/paper.yaml"]
        )
        report.row(
            f"`snakemake -n`, {10 * simulations:,} mocks", seconds, megabytes, f"{seconds:.1f} s"
        )

    config = {
        "survey": {"geometry": "box"},
        "training": {"simulations": 2000, "draws": 10, "box_size": 500},
    }
    snakemake(folder, config, "--cores", "1", "results/power/training/0/0.parquet")
    columns, about = store.read_columns(
        folder / "results/power/training/0/0.parquet", "measurement"
    )
    plan = Plan(load_config(config, {"results": folder / "results"}))
    for sim in range(1, 2000):
        (result,) = plan.measure("training", str(sim)).results
        box = about["box"] | {"digest": str(sim)}
        for draw, path in enumerate(result.files):
            address = about["address"] | {"simulation": sim, "draw": draw}
            store.write_columns(
                path, columns, "measurement", about | {"address": address, "box": box}
            )
        plan.records.write(result, result.provenance())
    seconds, megabytes = snakemake(
        folder, config, "--cores", "1", "results/tables/power/training.parquet"
    )
    report.row(
        "the table of 20,000 rows, planning included", seconds, megabytes, f"{seconds:.1f} s"
    )
