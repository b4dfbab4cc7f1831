for suite in SUITES.values():

    rule:
        """Measure a statistic on one simulation's catalogs, making them first if they are not kept."""
        name:
            f"measure_{suite.name}"
        input:
            **measured_from(suite),
            window=rules.window.output[0],
            settings=PLAN.measurement_stamps(suite, "{statistic}"),
        output:
            per_draw("{statistic}", suite),
        log:
            f"{LOGS}/{{statistic}}/{suite.name}/{{sim}}.log",
        conda:
            "../envs/main.yaml"
        script:
            "../workflow/scripts/measure.py"


rule table:
    """Gather a suite's measurements and parameters."""
    input:
        unpack(measurements),
        settings=table_settings,
        cosmologies=cosmology_table,
    output:
        f"{RESULTS}/tables/{{analysis}}/{{suite}}.parquet",
    log:
        f"{LOGS}/tables/{{analysis}}/{{suite}}.log",
    conda:
        "../envs/main.yaml"
    script:
        "../workflow/scripts/table.py"
