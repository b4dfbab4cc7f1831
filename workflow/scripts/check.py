from simbigflow.config.load import parse_config
from simbigflow.errors import plain_errors
from simbigflow.pipeline.check import Check
from simbigflow.pipeline.plan import Plan

with plain_errors():
    print(Check(Plan(parse_config(snakemake.config))).report())
