for suite in SUITES.values():

    rule:
        """Measure a statistic on one simulation's catalogs, making them first if they are not kept."""
        name:
            f"measure_{suite.name}"
        input:
            **measured_from(suite),
            window=[] if PLAN.periodic else rules.window.output[0],
            code=own_statistic,
            settings=PLAN.measurement_stamps(suite, "{statistic}"),
        output:
            per_draw("{statistic}", suite),
        log:
            f"{LOGS}/{{statistic}}/{suite.name}/{{sim}}.log",
        group:
            lambda wildcards, name=suite.name: box_group(name, wildcards.sim)
        conda:
            "../envs/main.yaml"
        resources:
            **measuring_needs(suite, lambda wildcards: [wildcards.statistic], suite.draws),
            turn=1,
        script:
            "../workflow/scripts/measure.py"


rule table:
    """Gather a suite's measurements and parameters."""
    input:
        measurements,
        settings=table_settings,
        cosmologies=cosmology_table,
    output:
        f"{RESULTS}/tables/{{analysis}}/{{suite}}.parquet",
    log:
        f"{LOGS}/tables/{{analysis}}/{{suite}}.log",
    conda:
        "../envs/main.yaml"
    resources:
        **needs("table", table_size()),
    params:
        results=lambda wildcards: RESULTS,
    script:
        "../workflow/scripts/table.py"
