rule fold:
    """Train the flow again, blind to other simulations, and compare it with their truths."""
    input:
        inputs_of("fold"),
    output:
        PLAN.fold().outputs,
    log:
        PATHS.log(PLAN.fold().name),
    benchmark:
        PATHS.benchmark(PLAN.fold().name)
    conda:
        "../envs/main.yaml"
    resources:
        **training_needs(runs=2),
    script:
        "../workflow/scripts/job.py"


rule challenge:
    """Compare the posteriors of held-out mocks, and of each test suite, with their truths."""
    input:
        inputs_of("challenge"),
    output:
        PLAN.challenge().outputs,
    log:
        PATHS.log(PLAN.challenge().name),
    benchmark:
        PATHS.benchmark(PLAN.challenge().name)
    conda:
        "../envs/main.yaml"
    resources:
        **needs("challenge", TABLE_SIZE),
    script:
        "../workflow/scripts/job.py"


rule predictive:
    """Run the forward model at draws from the posterior."""
    input:
        inputs_of("predictive"),
    output:
        PLAN.predictive().outputs,
    log:
        PATHS.log(PLAN.predictive().name),
    benchmark:
        PATHS.benchmark(PLAN.predictive().name)
    conda:
        "../envs/main.yaml"
    resources:
        **measuring_needs("training", 10 * PLAN.config.validation.predictive.simulations),
    script:
        "../workflow/scripts/job.py"
