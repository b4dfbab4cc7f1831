rule geometry:
    """Clip the masks to the cuts, and index them. Built-in ones are written first."""
    input:
        inputs_of("geometry"),
    output:
        PLAN.geometry().outputs,
    log:
        PATHS.log(PLAN.geometry().name),
    benchmark:
        PATHS.benchmark(PLAN.geometry().name)
    conda:
        "../envs/main.yaml"
    resources:
        **needs("geometry"),
    script:
        "../workflow/scripts/job.py"


rule placement:
    """Turn the box so that little of it is seen twice."""
    input:
        inputs_of("placement"),
    output:
        PLAN.placement().outputs,
    log:
        PATHS.log(PLAN.placement().name),
    benchmark:
        PATHS.benchmark(PLAN.placement().name)
    conda:
        "../envs/main.yaml"
    resources:
        **needs("placement"),
    script:
        "../workflow/scripts/job.py"


rule window:
    """Draw the randoms, and paint them in redshift shells."""
    input:
        inputs_of("window"),
    output:
        PLAN.window().outputs,
    log:
        PATHS.log(PLAN.window().name),
    benchmark:
        PATHS.benchmark(PLAN.window().name)
    conda:
        "../envs/main.yaml"
    resources:
        **needs(
            "window",
            PLAN.config.measurement.randoms
            / 4e6
            * max(PLAN.instrument.stored_k_max / 0.5, 1) ** 3,
        ),
    script:
        "../workflow/scripts/job.py"
