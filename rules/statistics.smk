# A job makes all the draws of one box. Their number differs by suite, so each suite has its rules.
for suite in PLAN.suite_names:

    rule:
        """Fill one box with galaxies and observe it, once for each draw; or read the real catalog."""
        name:
            f"catalogs_{suite}"
        input:
            inputs_of(f"catalogs_{suite}"),
        output:
            PLAN.catalogs(suite).outputs,
        log:
            PATHS.log(PLAN.catalogs(suite).name),
        benchmark:
            PATHS.benchmark(PLAN.catalogs(suite).name)
        priority: suite == "observation"
        group:
            lambda wildcards, suite=suite: box_group(suite, wildcards.sim)
        conda:
            "../envs/main.yaml"
        resources:
            **needs("catalogs", box_volume(suite), PLAN.draws(suite) / 10),
            one_at_a_time=on_cluster,
        script:
            "../workflow/scripts/job.py"

    rule:
        """Measure every statistic on one box's catalogs, making them first if they are not kept."""
        name:
            f"measure_{suite}"
        input:
            inputs_of(f"measure_{suite}"),
        output:
            # A statistic that is current keeps its files while the job measures another.
            [
                update(file) if len(PLAN.statistics) > 1 else file
                for file in PLAN.measure(suite).outputs
            ],
        log:
            PATHS.log(PLAN.measure(suite).name),
        benchmark:
            PATHS.benchmark(PLAN.measure(suite).name)
        group:
            lambda wildcards, suite=suite: box_group(suite, wildcards.sim)
        conda:
            "../envs/main.yaml"
        resources:
            **measuring_needs(suite, PLAN.draws(suite)),
            one_at_a_time=on_cluster,
        script:
            "../workflow/scripts/job.py"


rule table:
    """Gather a suite's measurements and parameters."""
    input:
        inputs_of("table"),
    output:
        PLAN.table().outputs,
    log:
        PATHS.log(PLAN.table().name),
    benchmark:
        PATHS.benchmark(PLAN.table().name)
    conda:
        "../envs/main.yaml"
    resources:
        **needs("table", TABLE_SIZE),
    script:
        "../workflow/scripts/job.py"
