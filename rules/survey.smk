rule builtin_masks:
    """Write a footprint and vetoes that resemble CMASS South."""
    input:
        settings=PLAN.stamp_path("geometry"),
    output:
        footprint=f"{RESULTS}/survey/builtin_footprint.ply",
        veto=f"{RESULTS}/survey/builtin_veto.ply",
    log:
        f"{LOGS}/builtin_masks.log",
    localrule: True
    conda:
        "../envs/main.yaml"
    script:
        "../workflow/scripts/builtin_masks.py"


rule geometry:
    """Clip the masks to the cuts, and index them."""
    input:
        settings=[PLAN.stamp_path("geometry")],
        masks=(list(rules.builtin_masks.output) if PLAN.builtin_masks else []) + ancient(PLAN.masks),
    output:
        f"{RESULTS}/survey/geometry.arrow",
    log:
        f"{LOGS}/geometry.log",
    conda:
        "../envs/main.yaml"
    resources:
        **needs("geometry"),
    script:
        "../workflow/scripts/geometry.py"


rule placement:
    """Turn the box so that little of it is seen twice."""
    input:
        settings=[PLAN.stamp_path("placement")],
        geometry=rules.geometry.output[0],
    output:
        f"{RESULTS}/survey/placement-{{box_size}}.json",
    log:
        f"{LOGS}/placement-{{box_size}}.log",
    conda:
        "../envs/main.yaml"
    resources:
        **needs("placement"),
    script:
        "../workflow/scripts/placement.py"


rule window:
    """Draw the randoms, and paint them in redshift shells."""
    input:
        settings=[PLAN.stamp_path("window")],
        geometry=rules.geometry.output[0],
    output:
        f"{RESULTS}/survey/window.arrow",
    log:
        f"{LOGS}/window.log",
    conda:
        "../envs/main.yaml"
    resources:
        **needs(
            "window",
            PLAN.config["measurement"]["randoms"]
            / 4e6
            * max(PLAN.stamps["window"].settings["k_max"] / 0.5, 1) ** 3,
        ),
    script:
        "../workflow/scripts/window.py"
