# A job makes all the draws of one simulation. Their number differs by suite, so each has a rule.
for suite in SUITES.values():

    rule:
        """Fill one box with galaxies and observe it, once for each draw; or read the real catalog."""
        name:
            f"catalogs_{suite.name}"
        input:
            **catalog_sources(suite),
            settings=PLAN.catalog_stamps(suite),
        output:
            per_draw("catalogs", suite),
        log:
            f"{LOGS}/catalogs/{suite.name}/{{sim}}.log",
        priority: suite.name == "observation"
        group:
            lambda wildcards, name=suite.name: box_group(name, wildcards.sim)
        conda:
            "../envs/main.yaml"
        resources:
            **needs("catalogs", box_volume(suite), suite.draws / 10),
            turn=1,
        script:
            "../workflow/scripts/catalogs.py"
