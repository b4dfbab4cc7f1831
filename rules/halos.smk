rule halos:
    """Convert one box's halo file, or run the built-in simulation."""
    input:
        settings=[PLAN.stamp_path("halos-{suite}")],
        file=halo_file,
        cosmologies=cosmology_table,
    output:
        f"{RESULTS}/halos/{{suite}}/{{sim}}.parquet",
    log:
        f"{LOGS}/halos/{{suite}}/{{sim}}.log",
    group:
        lambda wildcards: box_group(wildcards.suite, wildcards.sim)
    conda:
        "../envs/main.yaml"
    resources:
        **needs("halos", lambda wildcards: box_volume(SUITES[wildcards.suite])),
        turn=1,
    script:
        "../workflow/scripts/halos.py"


rule rockstar:
    """Find the halos of a box that has a snapshot and no list."""
    input:
        settings=ancient([PLAN.stamp_path("halos-{suite}")]),
        snapshot=lambda wildcards: ancient(
            SUITES[wildcards.suite].snapshot_for(wildcards.sim) or []
        ),
        cosmologies=cosmology_table,
    output:
        f"{RESULTS}/rockstar/{{suite}}/{{pattern}}/{{sim}}.list",
    log:
        f"{LOGS}/rockstar/{{suite}}/{{pattern}}/{{sim}}.log",
    conda:
        "../envs/rockstar.yaml"
    threads: 8
    resources:
        **needs("rockstar", snapshot_size, least=1 / 8),
        rockstar=1,
    script:
        "../workflow/scripts/rockstar.py"
