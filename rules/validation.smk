rule fold:
    """Train the flow again, blind to other simulations, and compare it with their truths."""
    input:
        settings=[PLAN.stamp_path("flow"), PLAN.stamp_path("challenge")],
        table=training_table,
        searches=lambda w: searches({"analysis": w.analysis, "k_max": w.k_max}),
    output:
        f"{INFERENCE}/folds/{{fold}}.parquet",
    log:
        f"{LOGS}/fold/{{analysis}}/kmax-{{k_max}}/{{fold}}.log",
    conda:
        "../envs/main.yaml"
    resources:
        **training_needs(runs=2),
    params:
        device=PLAN.config["inference"]["device"],
    script:
        "../workflow/scripts/flow.py"


rule challenge:
    """Compare the posteriors of held-out mocks, and of each test suite, with their truths."""
    input:
        settings=[PLAN.stamp_path("challenge")],
        flow=rules.flow.output[0],
        training=training_table,
        folds=[f"{INFERENCE}/folds/{fold}.parquet" for fold in range(1, PLAN.folds)],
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
