# SimBIG: halos -> galaxies -> survey catalogs -> statistics -> table -> flow -> posterior.

from pathlib import Path

from simbigflow.errors import plain_errors
from simbigflow.pipeline.config import checked_config
from simbigflow.pipeline.plan import Plan

ROOT = Path(workflow.basedir)


configfile: ROOT / "config/config.yaml"


with plain_errors():
    PLAN = Plan(checked_config(config, ROOT / "config/schema.yaml"))
RESULTS = PLAN.results
SUITES = PLAN.suites


include: "rules/common.smk"
include: "rules/settings.smk"
include: "rules/inputs.smk"
include: "rules/survey.smk"
include: "rules/halos.smk"
include: "rules/catalogs.smk"
include: "rules/statistics.smk"
include: "rules/inference.smk"
include: "rules/report.smk"
include: "rules/crosscheck.smk"


rule all:
    """The summary and the corner plot, for each analysis and k_max."""
    default_target: True
    input:
        for_each_posterior("summary.csv"),
        for_each_posterior("corner.png"),


rule tables:
    """The forward model alone: the table of every suite."""
    input:
        collect(rules.table.output, analysis=PLAN.analyses, suite=SUITES),


onsuccess:
    print_results()
