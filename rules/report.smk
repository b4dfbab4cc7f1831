rule summary:
    """Tabulate the posterior, and draw its corner plot."""
    input:
        posterior=rules.posterior.output[0],
    output:
        table=f"{INFERENCE}/summary.csv",
        corner=f"{INFERENCE}/corner.png",
    log:
        f"{LOGS}/summary/{{analysis}}/kmax-{{k_max}}.log",
    conda:
        "../envs/main.yaml"
    script:
        "../workflow/scripts/summary.py"
