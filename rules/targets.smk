rule posteriors:
    """Posterior samples for each analysis and k_max, with no tests or plots."""
    input:
        target(*(PLAN.posterior(*each) for each in PLAN.posteriors)),


rule tables:
    """The forward model alone: the table of every suite."""
    input:
        target(*(PLAN.table(each, suite) for each in PLAN.tables for suite in PLAN.suite_names)),
