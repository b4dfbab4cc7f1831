rule halos:
    """Convert one box's halo file, or simulate it."""
    input:
        inputs_of("halos"),
    output:
        PLAN.halos().outputs,
    log:
        PATHS.log(PLAN.halos().name),
    benchmark:
        PATHS.benchmark(PLAN.halos().name)
    group:
        lambda wildcards: box_group(wildcards.suite, wildcards.sim)
    conda:
        "../envs/main.yaml"
    resources:
        **halo_needs(),
        one_at_a_time=on_cluster,
    script:
        "../workflow/scripts/job.py"


rule rockstar:
    """Find the halos of a box that has only a snapshot. A finished list is no rule's output."""
    input:
        lambda wildcards: ancient(waiting_box(wildcards).source.cosmologies or []),
    output:
        PATHS.rockstar("{box}"),
    log:
        PATHS.log("rockstar/{box}"),
    benchmark:
        PATHS.benchmark("rockstar/{box}")
    wildcard_constraints:
        box="|".join(PLAN.snapshots) or "none",
    conda:
        "../envs/rockstar.yaml"
    threads: 8
    resources:
        **needs("rockstar", snapshot_size, least=1 / 8),
        rockstar=1,
    script:
        "../workflow/scripts/rockstar.py"
