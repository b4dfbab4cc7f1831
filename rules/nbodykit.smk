# Off by default: `snakemake nbodykit --sdm conda` runs it.


rule nbodykit_points:
    input:
        settings=[PLAN.stamp_path("window")],
        catalog=observation_file("catalogs"),
        geometry=rules.geometry.output[0],
        window=rules.window.output[0],
    output:
        temp(f"{RESULTS}/nbodykit/points.npz"),
    log:
        f"{LOGS}/nbodykit/points.log",
    conda:
        "../envs/main.yaml"
    resources:
        **needs("window"),
    script:
        "../workflow/scripts/nbodykit_points.py"


rule nbodykit_power:
    input:
        points=rules.nbodykit_points.output[0],
        script=ancient(ROOT / "workflow/scripts/nbodykit_power.py"),
    output:
        f"{RESULTS}/nbodykit/power.csv",
    log:
        f"{LOGS}/nbodykit/power.log",
    conda:
        "../envs/nbodykit.yaml"
    resources:
        **needs("nbodykit"),
    shell:
        "python {input.script:q} {input.points:q} {output:q} > {log:q} 2>&1"


rule nbodykit:
    """Plot the observation's spectrum against nbodykit's measurement of it."""
    input:
        ours=observation_file("power"),
        theirs=rules.nbodykit_power.output[0],
    output:
        f"{RESULTS}/nbodykit/comparison.png",
    log:
        f"{LOGS}/nbodykit/comparison.log",
    conda:
        "../envs/main.yaml"
    resources:
        **needs("summary"),
    script:
        "../workflow/scripts/nbodykit_plot.py"
