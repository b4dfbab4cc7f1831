# Off by default: `snakemake nbodykit --sdm conda` runs it.


rule nbodykit_points:
    """The observation's galaxies and randoms, as plain arrays."""
    input:
        inputs_of("nbodykit_points"),
    output:
        PLAN.nbodykit_points().outputs,
    log:
        PATHS.log(PLAN.nbodykit_points().name),
    benchmark:
        PATHS.benchmark(PLAN.nbodykit_points().name)
    conda:
        "../envs/main.yaml"
    resources:
        **needs("window"),
    script:
        "../workflow/scripts/job.py"


rule nbodykit_power:
    input:
        points=rules.nbodykit_points.output[0],
        script=ancient(ROOT / "workflow/scripts/nbodykit_power.py"),
    output:
        PATHS.nbodykit("power.csv"),
    log:
        PATHS.log("nbodykit/power"),
    conda:
        "../envs/nbodykit.yaml"
    resources:
        **needs("nbodykit"),
    shell:
        "python {input.script:q} {input.points:q} {output:q} > {log:q} 2>&1"


rule nbodykit:
    """Plot the observation's spectrum against nbodykit's measurement of it."""
    input:
        ours=PATHS.mock("power", "observation", PLAN.simulations("observation")[0], 0),
        theirs=rules.nbodykit_power.output[0],
    output:
        PATHS.nbodykit("comparison.png"),
    log:
        PATHS.log("nbodykit/comparison"),
    conda:
        "../envs/main.yaml"
    resources:
        **needs("summary"),
    script:
        "../workflow/scripts/nbodykit_plot.py"
