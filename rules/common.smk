# Names and helpers that several stages share.

import os
import sys
import time

from simbigflow.parameters import MIN_TRAINING_SIMULATIONS
from simbigflow.pipeline.stamps import is_current

INFERENCE = f"{RESULTS}/inference/{{analysis}}/kmax-{{k_max}}"
LOGS = f"{RESULTS}/logs"


wildcard_constraints:
    sim=r"0|[1-9]\d*",
    suite="|".join(SUITES),
    statistic="|".join(PLAN.statistics),
    analysis=r"[\w+]+",
    k_max=r"\d+\.?\d*",


def per_draw(folder, suite):
    """One simulation's files, a file for each draw."""
    return [
        f"{RESULTS}/{folder}/{suite.name}/{{sim}}/{draw}.parquet" for draw in range(suite.draws)
    ]


def standing_for_all(folder, suite, sim):
    """The last of those files and any gaps before it. Listing all makes planning twice as slow."""
    place, last = f"{RESULTS}/{folder}/{suite.name}/{sim}", suite.draws - 1
    present = os.listdir(place) if os.path.exists(f"{place}/{last}.parquet") else None
    gaps = [draw for draw in range(last) if present and f"{draw}.parquet" not in present]
    return [f"{place}/{draw}.parquet" for draw in (*gaps, last)]


def for_each_posterior(name):
    return collect(f"{INFERENCE}/{name}", analysis=PLAN.analyses, k_max=PLAN.k_max)


def if_changed(wildcards):
    """A brand-new file where the stored settings are not the config's, so that they are rewritten."""
    if PLAN.stamps[wildcards.name].matches(PLAN.stamp_path(wildcards.name)):
        return []
    signal = Path(f".snakemake/changed-settings/{wildcards.name}")
    signal.parent.mkdir(parents=True, exist_ok=True)
    signal.write_text(str(time.time_ns()))
    return str(signal)


def catalog_sources(suite):
    """What the catalogs of one simulation are made from."""
    files = {} if PLAN.periodic else {"geometry": f"{RESULTS}/survey/geometry.arrow"}
    if PLAN.is_real(suite):
        return files | {"real": ancient(PLAN.catalog)}
    if not PLAN.periodic:
        files["placement"] = f"{RESULTS}/survey/placement-{suite.box_size}.json"
    if PLAN.stores_halos(suite):
        files["halos"] = f"{RESULTS}/halos/{suite.name}/{{sim}}.parquet"
    if PLAN.config["survey"]["match_nz"]:
        files["observed"] = observation_file("catalogs")
    return files


def measured_from(suite):
    if PLAN.stores_catalogs(suite):
        return {"catalogs": per_draw("catalogs", suite)}
    return catalog_sources(suite)


def own_statistic(wildcards):
    files = PLAN.stamps[wildcards.statistic].files
    return ancient(files[0]) if files else []


def measurements(wildcards):
    suite = SUITES[wildcards.suite]
    return [
        path
        for statistic in wildcards.analysis.split("+")
        for sim in suite.simulations
        for path in standing_for_all(statistic, suite, sim)
    ]


def table_settings(wildcards):
    suite, statistics = SUITES[wildcards.suite], wildcards.analysis.split("+")
    return [*PLAN.measurement_stamps(suite, *statistics), PLAN.stamp_path(f"table-{suite.name}")]


def cosmology_table(wildcards):
    path = SUITES[wildcards.suite].cosmologies
    return ancient(path) if path else []


def halo_file(wildcards):
    suite, sim = SUITES[wildcards.suite], wildcards.sim
    if not suite.halos:
        return []
    if suite.snapshot_for(sim):
        return suite.rockstar_list(sim)
    converted = Path(f"{RESULTS}/halos/{suite.name}/{sim}.parquet")
    if not Path(suite.halo_file(sim)).exists() and not converted.exists():
        sys.exit(f"error: {suite.missing(sim)}. The target `check` lists all that is.")
    return suite.halo_file(sim)


def stamped_files(wildcards):
    """Left to Snakemake, a missing one would quietly keep the stage's old settings."""
    files = PLAN.stamps[wildcards.name].files
    for path in files:
        if not Path(path).exists() and path not in PLAN.downloads:
            sys.exit(f"error: {path}: no such file")
    return ancient(files)


def observation_file(folder):
    return f"{RESULTS}/{folder}/observation/{SUITES['observation'].simulations[0]}/0.parquet"


def training_table(wildcards):
    count = len(SUITES["training"].simulations)
    if count * (1 - PLAN.config["inference"]["held_out"]) < MIN_TRAINING_SIMULATIONS:
        sys.exit(
            f"error: training.simulations: a flow needs {MIN_TRAINING_SIMULATIONS} beside those "
            f"held out, and there are {count} in all. The target `tables` needs no flow."
        )
    if float(wildcards.k_max) > PLAN.k_limit:
        sys.exit(f"error: {PLAN.held_to_limit()}")
    return f"{RESULTS}/tables/{wildcards.analysis}/training.parquet"


def searches(wildcards):
    jobs = range(PLAN.config["inference"]["search"]["jobs"])
    return collect(f"{INFERENCE}/search/{{job}}.json", job=jobs, **wildcards)


def predictive_inputs(wildcards):
    """All that makes a training mock, but for the halos of any simulation."""
    suite, statistics = SUITES["training"], wildcards.analysis.split("+")
    files = catalog_sources(suite) | ({} if PLAN.periodic else {"window": rules.window.output[0]})
    files["halos"] = collect(files["halos"], sim=suite.simulations) if suite.halos else []
    own = {f"code_{name}": ancient(PLAN.stamps[name].files) for name in statistics}
    stamps = [*PLAN.measurement_stamps(suite, *statistics), PLAN.stamp_path("predictive")]
    return files | own | {"settings": stamps}


def print_results():
    for analysis in PLAN.analyses:
        for k_max in PLAN.k_max:
            if verdict := PLAN.verdict(analysis, k_max):
                folder = f"{RESULTS}/inference/{analysis}/kmax-{k_max}"
                print(f"Plots and summary: {folder}\n  {verdict}")
    page = Path(rules.report.output[0])
    if is_current(page, PLAN.changed_at(map(PLAN.stamp_path, PLAN.stamps))):
        print(f"Report: {page}")
