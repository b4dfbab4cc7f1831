rule summary:
    """One posterior in numbers and plots, with the verdict of its tests."""
    input:
        posterior=rules.posterior.output[0],
        challenge=rules.challenge.output[0],
        observation=rules.posterior.input.observation,
    output:
        summary=f"{INFERENCE}/summary.csv",
        verdict=f"{INFERENCE}/verdict.txt",
        corner=f"{INFERENCE}/corner.png",
        plane=f"{INFERENCE}/plane.png",
        coverage=f"{INFERENCE}/coverage.csv",
        validation=f"{INFERENCE}/validation.png",
        chain=multiext(f"{INFERENCE}/chain", ".txt", ".paramnames", ".ranges", ".properties.ini"),
    log:
        f"{LOGS}/summary/{{analysis}}/kmax-{{k_max}}.log",
    conda:
        "../envs/main.yaml"
    resources:
        **needs("summary"),
    script:
        "../workflow/scripts/summary.py"


rule report:
    """The figures of the data, and one page that has everything."""
    input:
        settings=[PLAN.stamp_path(name) for name in ("report", "flow", "posterior", "challenge")],
        summaries=for_each_posterior("summary.csv"),
        figures=[for_each_posterior(name) for name in ("corner.png", "plane.png", "validation.png")],
        coverage=for_each_posterior("coverage.csv"),
        verdicts=for_each_posterior("verdict.txt"),
        predictive=for_each_posterior("predictive.parquet"),
        examples=for_each_posterior("predictive_catalog.parquet"),
        tables=collect(
            rules.table.output, analysis=PLAN.analyses, suite=["training", "observation"]
        ),
        catalog=observation_file("catalogs"),
    output:
        f"{RESULTS}/report/index.html",
    log:
        f"{LOGS}/report.log",
    conda:
        "../envs/main.yaml"
    resources:
        **needs("report", table_size()),
    params:
        results=lambda wildcards: RESULTS,
    script:
        "../workflow/scripts/report.py"
