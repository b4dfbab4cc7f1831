# SimBIG: halos -> galaxies -> survey catalogs -> statistics -> table -> flow -> posterior.

from pathlib import Path

from simbigflow.errors import plain_errors
from simbigflow.pipeline.config import checked_config
from simbigflow.pipeline.plan import Plan

ROOT = Path(workflow.snakefile).parent


# They are one file in a checkout. In a folder from `simbigflow init`, the second is the user's.
configfile: ROOT / "config/config.yaml"
configfile: Path(workflow.basedir, "config/config.yaml")


with plain_errors():
    PLAN = Plan(checked_config(config, ROOT / "config/schema.yaml"))
RESULTS = PLAN.results
SUITES = PLAN.suites
for note in PLAN.notes:
    logger.warning(note)


include: "rules/common.smk"
include: "rules/runtime.smk"
include: "rules/settings.smk"
include: "rules/inputs.smk"
include: "rules/survey.smk"
include: "rules/halos.smk"
include: "rules/catalogs.smk"
include: "rules/statistics.smk"
include: "rules/inference.smk"
include: "rules/validation.smk"
include: "rules/report.smk"
include: "rules/nbodykit.smk"


rule all:
    """The report, and all that it needs."""
    default_target: True
    input:
        rules.report.output,


rule posteriors:
    """Posterior samples for each analysis and k_max, with no tests or plots."""
    input:
        for_each_posterior("posterior.parquet"),


rule tables:
    """The forward model alone: the table of every suite."""
    input:
        collect(rules.table.output, analysis=PLAN.analyses, suite=SUITES),


onstart:
    claim_results()


onsuccess:
    print_results()
