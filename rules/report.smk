rule summary:
    """One posterior in numbers and plots, with the verdict of its tests."""
    input:
        inputs_of("summary"),
    output:
        [
            report(file, category="{analysis}", subcategory="k_max = {k_max}")
            for file in PLAN.summary().outputs
        ],
    log:
        PATHS.log(PLAN.summary().name),
    benchmark:
        PATHS.benchmark(PLAN.summary().name)
    conda:
        "../envs/main.yaml"
    resources:
        **needs("summary"),
    script:
        "../workflow/scripts/job.py"


rule report:
    """The figures of the data, and one page that has everything."""
    input:
        inputs_of("report"),
    output:
        [report(file, category="Data and report") for file in PLAN.report().outputs],
    log:
        PATHS.log(PLAN.report().name),
    benchmark:
        PATHS.benchmark(PLAN.report().name)
    conda:
        "../envs/main.yaml"
    resources:
        **needs("report", TABLE_SIZE),
    script:
        "../workflow/scripts/job.py"
