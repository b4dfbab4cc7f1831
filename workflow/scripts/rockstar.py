from simbigflow.config.load import parse_config
from simbigflow.cosmology import Cosmology
from simbigflow.halos.finder import run_rockstar
from simbigflow.pipeline.logs import logging_to
from simbigflow.pipeline.plan import Plan

with logging_to(snakemake.log[0]):
    plan = Plan(parse_config(snakemake.config))
    box = plan.made_with.box_files(*plan.snapshots[snakemake.wildcards.box])
    source, cosmology = box.source, Cosmology.of(box.source.values(box.sim))
    run_rockstar(box.snapshot, snakemake.output[0], source.redshift, source.box_size, cosmology)
