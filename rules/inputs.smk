rule check:
    """List every input that is missing, cut short or inconsistent. It computes nothing."""
    log:
        f"{LOGS}/check.log",
    localrule: True
    conda:
        "../envs/main.yaml"
    params:
        plan=lambda wildcards: PLAN,
    script:
        "../workflow/scripts/check.py"


rule fetch:
    """Download the public inputs that are missing, and nothing more."""
    input:
        list(PLAN.downloads),


# Only missing files get a rule, so that forcing or cleaning can never remove the user's own.
for number, (path, url) in enumerate(PLAN.downloads.items()):

    rule:
        name:
            f"download_{number}"
        output:
            path,
        log:
            f"{LOGS}/downloads/{Path(path).name}.log",
        localrule: True
        conda:
            "../envs/main.yaml"
        params:
            url=lambda wildcards, url=url: url,
        script:
            "../workflow/scripts/download.py"
