from simbigflow.config.load import parse_config
from simbigflow.errors import plain_errors
from simbigflow.pipeline.check import Check
from simbigflow.pipeline.joint_plan import JointPlan
from simbigflow.pipeline.plan import Plan

with plain_errors():
    config = parse_config(snakemake.config)
    for plan in JointPlan(config).plans.values() if config.samples else [Plan(config)]:
        print(Check(plan).report())
