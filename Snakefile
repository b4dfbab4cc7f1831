# SimBIG: halos -> galaxies -> survey catalogs -> statistics -> table -> flow -> posterior.

from pathlib import Path

from snakemake.utils import min_version

from simbigflow.config.load import parse_config
from simbigflow.errors import plain_errors

min_version("9.27")
ROOT = Path(workflow.snakefile).parent


# They are one file in a checkout. In a folder from `simbigflow init`, the second is the user's.
configfile: ROOT / "config/config.yaml"
configfile: Path(workflow.basedir, "config/config.yaml")


with plain_errors():
    CONFIG = parse_config(config)

if CONFIG.samples:

    include: "rules/samples.smk"

else:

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
    include: "rules/targets.smk"


if not CONFIG.sample:

    include: "rules/execution.smk"


rule all:
    """The report, and all that it needs; with several samples, theirs and the joint posterior."""
    default_target: True
    input:
        everything(),


onstart:
    claim_results()
    confirm_replacing()
    lift_rate_limit()
    show_progress()


onsuccess:
    print_results()
