rule search:
    """Try settings of the recipe with Optuna. The flow takes the best of all these jobs."""
    input:
        inputs_of("search"),
    output:
        PLAN.search().outputs,
    log:
        PATHS.log(PLAN.search().name),
    benchmark:
        PATHS.benchmark(PLAN.search().name)
    conda:
        "../envs/main.yaml"
    resources:
        **search_needs(),
    script:
        "../workflow/scripts/job.py"


rule flow:
    """Train the flow on the scales below k_max."""
    input:
        inputs_of("flow"),
    output:
        PLAN.flow().outputs,
    log:
        PATHS.log(PLAN.flow().name),
    benchmark:
        PATHS.benchmark(PLAN.flow().name)
    conda:
        "../envs/main.yaml"
    resources:
        **training_needs(),
    script:
        "../workflow/scripts/job.py"


rule posterior:
    """Sample the posterior of the observation."""
    input:
        inputs_of("posterior"),
    output:
        PLAN.posterior().outputs,
    log:
        PATHS.log(PLAN.posterior().name),
    benchmark:
        PATHS.benchmark(PLAN.posterior().name)
    conda:
        "../envs/main.yaml"
    resources:
        **needs("posterior"),
    script:
        "../workflow/scripts/job.py"
