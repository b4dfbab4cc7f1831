rule settings:
    """Record a stage's settings. Its jobs read them from here, and rerun when they change."""
    input:
        changed=if_changed,
        files=stamped_files,
    output:
        PLAN.stamp_path("{name}"),
    log:
        f"{LOGS}/settings/{{name}}.log",
    localrule: True
    conda:
        "../envs/main.yaml"
    params:
        stamp=lambda wildcards: PLAN.stamps[wildcards.name],
    script:
        "../workflow/scripts/write_settings.py"
