rule flow:
    """Train the flow on the scales below k_max."""
    input:
        settings=[PLAN.stamp_path("flow")],
        table=f"{RESULTS}/tables/{{analysis}}/training.parquet",
    output:
        f"{INFERENCE}/flow.npz",
    log:
        f"{LOGS}/flow/{{analysis}}/kmax-{{k_max}}.log",
    conda:
        "../envs/main.yaml"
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
    script:
        "../workflow/scripts/posterior.py"
