# Several samples. Each is this whole workflow with its own settings, and has rules NAME__RULE.

import os

from simbigflow.pipeline.joint_plan import JointPlan
from simbigflow.pipeline.progress import result_in

with plain_errors():
    JOINT = JointPlan(CONFIG)
SAMPLES = {}

for sample, plan in JOINT.plans.items():
    prefix = plan.config.rule_prefix

    module:
        name: sample
        snakefile:
            ROOT / "Snakefile"
        config:
            plan.config.model_dump(mode="json")

    use rule * from sample as prefix*

    SAMPLES[sample] = workflow.get_rule(f"{prefix}all").module_globals


def joint_inputs(wildcards):
    """It runs if it is not what the config asks for, or if anything that it reads is made again."""
    job, files = JOINT.joint(**wildcards), []
    is_current = not JOINT.records.fault(job.results[0])
    for own in SAMPLES.values():
        needs = JOINT.needs(own["PLAN"], **wildcards)
        files += own["target"](*needs)(wildcards)
        is_current &= all(map(own["progress"]().is_current, needs))
    if is_current:
        return ancient(files)
    workflow.dag.forcefiles.update(filter(os.path.exists, job.outputs))
    return files


rule joint:
    """Multiply the samples' posteriors, test the result on their mocks, and measure their tension."""
    input:
        joint_inputs,
    output:
        JOINT.joint().outputs,
    log:
        JOINT.paths.log(JOINT.joint().name),
    benchmark:
        JOINT.paths.benchmark(JOINT.joint().name)
    wildcard_constraints:
        analysis="[^/]+",
        k_max=r"\d+\.?\d*",
    conda:
        "../envs/main.yaml"
    resources:
        **SAMPLES[sample]["needs"]("challenge", repeats=len(SAMPLES)),
    script:
        "../workflow/scripts/job.py"


rule check:
    """List every input of every sample that is missing, cut short or inconsistent."""
    log:
        JOINT.paths.log("check"),
    localrule: True
    conda:
        "../envs/main.yaml"
    script:
        "../workflow/scripts/check.py"


for target in ("fetch", "tables", "posteriors"):

    rule:
        name:
            target
        input:
            [workflow.get_rule(f"{each}__{target}").input for each in SAMPLES],


def everything():
    joint = [JOINT.joint(*each).outputs[-1] for each in JOINT.posteriors]
    return joint + [files for own in SAMPLES.values() for files in own["everything"]()]


def claim_results():
    for own in SAMPLES.values():
        own["claim_results"]()


def confirm_replacing():
    for own in SAMPLES.values():
        own["confirm_replacing"]()
    JOINT.set_aside_summaries()


def print_results():
    for name, own in SAMPLES.items():
        print(f"Sample {name}")
        own["print_results"]()
    for analysis, k_max in JOINT.posteriors:
        if JOINT.verdict(analysis, k_max):
            print(
                "Joint posterior", result_in(JOINT.paths.inference(analysis, k_max, "")), sep="\n"
            )
