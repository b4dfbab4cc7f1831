rule check:
    """List every input that is missing, cut short or inconsistent. It computes nothing."""
    log:
        PATHS.log("check"),
    localrule: True
    conda:
        "../envs/main.yaml"
    script:
        "../workflow/scripts/check.py"


rule fetch:
    """Download the public inputs that are missing, and nothing more."""
    input:
        list(PLAN.downloads),


# Only missing files get a rule, so that forcing or cleaning can never remove the user's own.
for number, (path, url) in enumerate(PLAN.downloads.items()):
    if any(path in each.output for each in workflow.rules):  # another sample fetches it
        continue

    rule:
        name:
            f"download_{number}"
        output:
            path,
        log:
            PATHS.log(f"downloads/{Path(path).name}"),
        localrule: True
        conda:
            "../envs/main.yaml"
        params:
            url=lambda wildcards, url=url: url,
        script:
            "../workflow/scripts/download.py"
