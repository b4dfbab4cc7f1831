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
    conda:
        "../envs/main.yaml"
    script:
        "../workflow/scripts/halos.py"
