# SimBIG: halos -> galaxies -> survey catalogs -> statistics -> table -> flow -> posterior.

from pathlib import Path

from snakemake.utils import min_version

from simbigflow.config.load import parse_config
from simbigflow.errors import plain_errors
from simbigflow.pipeline.plan import Plan

min_version("9.27")
ROOT = Path(workflow.snakefile).parent


# They are one file in a checkout. In a folder from `simbigflow init`, the second is the user's.
configfile: ROOT / "config/config.yaml"
configfile: Path(workflow.basedir, "config/config.yaml")


# It has every job's inputs, outputs and settings: see workflow/simbigflow/pipeline/plan.py.
with plain_errors():
    PLAN = Plan(parse_config(config))
PATHS = PLAN.paths
for note in PLAN.notes:
    logger.warning(note)


include: "rules/common.smk"
include: "rules/runtime.smk"
include: "rules/inputs.smk"
include: "rules/survey.smk"
include: "rules/halos.smk"
include: "rules/statistics.smk"
include: "rules/inference.smk"
include: "rules/validation.smk"
include: "rules/report.smk"
include: "rules/nbodykit.smk"


rule all:
    """The report, and all that it needs."""
    default_target: True
    input:
        target(PLAN.report()),


rule posteriors:
    """Posterior samples for each analysis and k_max, with no tests or plots."""
    input:
        target(*(PLAN.posterior(*each) for each in PLAN.posteriors)),


rule tables:
    """The forward model alone: the table of every suite."""
    input:
        target(*(PLAN.table(each, suite) for each in PLAN.tables for suite in PLAN.suite_names)),


onstart:
    claim_results()
    confirm_replacing()


onsuccess:
    print_results()
