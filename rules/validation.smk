rule challenge:
    """Compare the posteriors of held-out mocks, and of each test suite, with their truths."""
    input:
        settings=[PLAN.stamp_path("challenge")],
        flow=rules.flow.output[0],
        training=training_table,
        suites=[f"{RESULTS}/tables/{{analysis}}/{name}.parquet" for name in PLAN.test_suites],
    output:
        f"{INFERENCE}/challenge.parquet",
    log:
        f"{LOGS}/challenge/{{analysis}}/kmax-{{k_max}}.log",
    conda:
        "../envs/main.yaml"
    resources:
        **needs("challenge", table_size()),
    script:
        "../workflow/scripts/challenge.py"


rule predictive:
    """Run the forward model at draws from the posterior."""
    input:
        unpack(predictive_inputs),
        posterior=rules.posterior.output[0],
    output:
        table=f"{INFERENCE}/predictive.parquet",
        example=f"{INFERENCE}/predictive_catalog.parquet",
    log:
        f"{LOGS}/predictive/{{analysis}}/kmax-{{k_max}}.log",
    conda:
        "../envs/main.yaml"
    resources:
        **measuring_needs(
            SUITES["training"],
            lambda wildcards: wildcards.analysis.split("+"),
            10 * PLAN.config["validation"]["predictive"]["simulations"],
        ),
    script:
        "../workflow/scripts/predictive.py"
