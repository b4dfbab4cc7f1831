rule search:
    """Try settings of the recipe with Optuna. The flow takes the best of all these jobs."""
    input:
        settings=[PLAN.stamp_path("flow")],
        table=training_table,
    output:
        f"{INFERENCE}/search/{{job}}.json",
    log:
        f"{LOGS}/search/{{analysis}}/kmax-{{k_max}}/{{job}}.log",
    conda:
        "../envs/main.yaml"
    resources:
        **search_needs(),
    params:
        device=PLAN.config["inference"]["device"],
    script:
        "../workflow/scripts/search.py"


rule flow:
    """Train the flow on the scales below k_max."""
    input:
        settings=[PLAN.stamp_path("flow")],
        table=training_table,
        searches=searches,
    output:
        f"{INFERENCE}/flow.npz",
    log:
        f"{LOGS}/flow/{{analysis}}/kmax-{{k_max}}.log",
    conda:
        "../envs/main.yaml"
    resources:
        **training_needs(),
    params:
        device=PLAN.config["inference"]["device"],
    script:
        "../workflow/scripts/flow.py"


rule posterior:
    """Sample the posterior of the observation."""
    input:
        settings=[PLAN.stamp_path("posterior")],
        flow=rules.flow.output[0],
        observation=f"{RESULTS}/tables/{{analysis}}/observation.parquet",
    output:
        f"{INFERENCE}/posterior.parquet",
    log:
        f"{LOGS}/posterior/{{analysis}}/kmax-{{k_max}}.log",
    conda:
        "../envs/main.yaml"
    resources:
        **needs("posterior"),
    script:
        "../workflow/scripts/posterior.py"
