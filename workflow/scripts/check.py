from simbigflow.errors import plain_errors
from simbigflow.pipeline.check import Check

with plain_errors():
    print(Check(snakemake.params.plan).report())
