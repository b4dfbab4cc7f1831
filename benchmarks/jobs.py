"""Whole Snakemake runs: start-up, imports and file writing all count."""

import shutil
import time

import pandas as pd
import yaml
from scene import CMASS_HOD, DESIGN, many_halos
from timing import process

from simbigflow import load_config, store
from simbigflow.cosmology import FIDUCIAL, Cosmology
from simbigflow.pipeline.plan import Plan
from simbigflow.workdir import WORKFLOW

PAPER = yaml.safe_load((WORKFLOW / "config/laptop.yaml").read_text())["priors"]


def snakemake(folder, config, *arguments, base=(), cache=None):
    (folder / "overlay.yaml").write_text(yaml.safe_dump(config))
    options = "--snakefile", WORKFLOW / "Snakefile", "--configfile", *base, "overlay.yaml"
    return process("snakemake", *options, *arguments, cwd=folder, cache=cache)


def ready_halos(folder, cosmologies, priors, boxes):
    """A config whose boxes are converted and whose survey is built, and its targets."""
    folder.mkdir()
    for number, cosmology in enumerate(cosmologies):
        many_halos(cosmology, number).save(folder / f"box{number}.parquet")
    for sim in range(boxes):
        (folder / f"{sim}.parquet").symlink_to(f"box{sim % len(cosmologies)}.parquet")
    rows = [cosmologies[sim % len(cosmologies)].values() for sim in range(boxes)]
    pd.DataFrame(rows).to_csv(folder / "cosmologies.csv", index=False)
    training = {"halos": "{sim}.parquet", "cosmologies": "cosmologies.csv", "draws": 10}
    config = {
        "training": training | {"simulations": boxes + 1},
        "priors": priors,
        "test_suites": [],
    }
    targets = [f"results/power/training/{sim}/0.parquet" for sim in range(boxes)]
    snakemake(
        folder,
        config,
        "--cores",
        "2",
        targets[0],
        *(f"results/halos/training/{sim}.parquet" for sim in range(boxes)),
    )
    return config, targets


def mocks(scene, report):
    """500 mocks through Snakemake, from 50 ready boxes to P_ell on disk"""
    cases = {
        "CMASS density": ([FIDUCIAL], CMASS_HOD),
        "the whole prior": ([Cosmology.of(DESIGN.values(number)) for number in range(8)], PAPER),
    }
    for name, (cosmologies, priors) in cases.items():
        folder = scene.folder / name
        config, targets = ready_halos(folder, cosmologies, priors, 50)
        shutil.rmtree(folder / "results/power")
        began = time.monotonic()
        seconds, megabytes = snakemake(folder, config, "--cores", "2", *targets)
        on_two = time.monotonic() - began
        report.row(f"a mock, {name}", seconds / 500, megabytes, "all the run's CPU over 500")
        if priors is CMASS_HOD:
            shutil.rmtree(folder / "results/power")
            began = time.monotonic()
            seconds, _ = snakemake(folder, config, "--cores", "1", *targets)
            gain = (time.monotonic() - began) / on_two
            note = f"two cores are {gain:.2f} times as fast"
            report.row("the same on one core", seconds / 500, note=note)
        shutil.rmtree(folder)


def rules(scene, report):
    """Each rule's slowest job by the clock, with 8 boxes of 10 draws from the paper's prior"""
    folder, cache = scene.folder / "rules", scene.folder / "compiled"
    folder.mkdir()
    config = {
        "results": "results", "priors": PAPER, "training": {"simulations": 8, "draws": 10},
        "test_suites": [], "keep": {"halos": True, "catalogs": True},
        "validation": {"predictive": {"simulations": 1}},
        "boss_dir": scene.boss and str(scene.boss),
    }  # fmt: skip
    base = [WORKFLOW / "config/cmass_sample.yaml"] * bool(scene.boss)
    runs = []
    for _ in ("cold", "warm"):
        shutil.rmtree(folder / "results", ignore_errors=True)
        snakemake(folder, config, "--cores", "1", base=base, cache=cache)
        timed = folder / "results/benchmarks"
        jobs = pd.concat(
            pd.read_csv(path, sep="\t").assign(rule=path.relative_to(timed).parts[0].split(".")[0])
            for path in timed.rglob("*.tsv")
        )
        slowest = jobs.groupby("rule")[["s", "max_rss"]].max()
        runs.append(dict(zip(slowest.index, slowest.to_numpy(), strict=True)))
    for rule, (seconds, megabytes) in runs[1].items():
        cold = f"{runs[0][rule][0] / report.unit:.3g} F in a first run, which compiles"
        report.row(f"`{rule}`", seconds, megabytes, cold)

    tables = folder / "results/tables/power"
    for what, *arguments in (
        ("", "status", "--configfile", *base, "overlay.yaml"),
        (", 80 rows", "train", tables / "training.parquet", "--out", "flow.npz"),
        (", 10,000 draws", "sample", "flow.npz", tables / "observation.parquet", "--out", "draws"),
    ):
        name = f"`simbigflow {arguments[0]}`{what}"
        report.row(name, *process("simbigflow", *arguments, cwd=folder))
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
