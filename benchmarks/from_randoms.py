"""CMASS South from its masks, against the same from randoms alone.

    python benchmarks/from_randoms.py BOSS_FOLDER [--flow flow.npz]

Both routes observe the same galaxies in the same views. With a flow that was trained on the masks
at k_max = 0.25 (config/cmass_sample.yaml), the posterior's shifts are given too.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from scene import CMASS_HOD, CUTS

from simbigflow.cosmology import FIDUCIAL
from simbigflow.forward.model import ForwardModel
from simbigflow.halos.sources import BuiltinSource
from simbigflow.statistics.window import Window, shell_randoms
from simbigflow.survey.catalog import Catalog
from simbigflow.survey.geometry import Geometry
from simbigflow.survey.observe import SkySurvey
from simbigflow.survey.observed import read_observed
from simbigflow.survey.placement import SIMBIG_PLACEMENT
from simbigflow.survey.radial import radial_selection
from simbigflow.survey.randoms import read_randoms

K_MAX, BANDS = 0.25, (0.01, 0.05, 0.1, 0.15, 0.2, 0.25)
BOXES, DRAWS = 3, 12
OMEGA_M = FIDUCIAL.omega_m


def routes(boss):
    """For each name: the survey, its window and the real catalog."""
    rng = np.random.default_rng(0)
    files = boss / "boss_geometry_2014_05_28.ply.gz", [boss / "veto_approx.ply.gz"]
    masks = Geometry.from_files(*files, CUTS)
    real = read_observed(boss / "galaxies.fits.gz", ["WEIGHT_SYSTOT"], masks)
    survey = SkySurvey(masks, SIMBIG_PLACEMENT, selection=radial_selection(real, CUTS))
    window = Window.from_randoms(
        shell_randoms(masks, OMEGA_M, 4_000_000, rng), masks, OMEGA_M, K_MAX
    )
    found = {"masks": (survey, window, real)}

    def drawn(count):
        z = rng.choice(real.z, count, p=real.weight / real.weight.sum())
        return Catalog(*masks.scatter(count, rng), z, np.ones(count))

    sets = {f"{times} a galaxy": drawn(times * len(real)) for times in (50, 20, 10)}
    sets["randoms.fits.gz"] = read_randoms([boss / "randoms.fits.gz"], [], CUTS)
    for name, randoms in sets.items():
        own = Geometry.from_randoms(randoms, CUTS, min_density=0)
        print(f"{name}: {own}")
        found[name] = (
            SkySurvey(own, SIMBIG_PLACEMENT, selection=np.array(own.traced.selection)),
            Window.from_catalog(randoms, own, OMEGA_M, K_MAX, rng),
            real.select(own.completeness(real.ra, real.dec) > 0),
        )
    return found


def in_bands(measurement):
    k, weight = measurement.k, measurement.labels["modes"]
    sums = np.histogram(k, BANDS, weights=weight * measurement.vectors["p0"])[0]
    return sums / np.histogram(k, BANDS, weights=weight)[0]


def posterior_means(flow, model, catalogs):
    """Means and widths (2 x catalogs x 2) of omega_m and sigma_8, on the flow's own k bins."""
    import torch

    rows = []
    for catalog in catalogs:
        own = model.measure(catalog)["power"]
        vectors = [np.interp(k, own.k, own.vectors[name]) for name, k in flow.layout.scales.items()]
        data = torch.tensor([model.window.nbar(catalog), *np.concatenate(vectors)]).float()
        torch.manual_seed(0)
        draws = flow.posterior().sample((2000,), x=data, show_progress_bars=False).numpy()
        draws = draws[:, [list(flow.parameters).index(name) for name in ("omega_m", "sigma_8")]]
        rows.append((draws.mean(axis=0), draws.std(axis=0)))
    return np.swapaxes(rows, 0, 1)


def mean_and_error(values, digits):
    errors = values.std(axis=0, ddof=1) / np.sqrt(len(values))
    pairs = zip(values.mean(axis=0), errors, strict=True)
    return ", ".join(f"{mean:+.{digits}f} ({error:.{digits}f})" for mean, error in pairs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("boss", type=Path)
    parser.add_argument("--flow", type=Path)
    arguments = parser.parse_args()
    found = routes(arguments.boss)
    base = ForwardModel(BuiltinSource(seed=7, suite="benchmark"), found["masks"][0])
    catalogs = {name: [real] for name, (*_, real) in found.items()}
    for box in range(BOXES):
        for name, (survey, *_) in found.items():
            object.__setattr__(base, "survey", survey)  # in place, so that the box is kept
            values = FIDUCIAL.values() | CMASS_HOD | {"logMmin": 13.05}
            catalogs[name] += [base.mock(values, box, draw) for draw in range(DRAWS)]
    models = {name: replace(base, window=window) for name, (_, window, _) in found.items()}
    power = {
        name: np.array([in_bands(models[name].measure(each)["power"]) for each in own])
        for name, own in catalogs.items()
    }
    print(f"\nP0 from the masks', in percent, between k = {BANDS}")
    for name in list(found)[1:]:
        change = 100 * (power[name] / power["masks"] - 1)
        print(f"{name}: mocks {mean_and_error(change[1:], 1)}; real {change[0].round(1)}")
    if arguments.flow:
        from simbigflow.inference.model import Model

        flow = Model.load(arguments.flow)
        means, widths = posterior_means(flow, models["masks"], catalogs["masks"])
        print("\nomega_m and sigma_8 from the masks', in sigma")
        for name in list(found)[1:]:
            shift = (posterior_means(flow, models[name], catalogs[name])[0] - means) / widths
            print(f"{name}: mocks {mean_and_error(shift[1:], 2)}; real {shift[0].round(2)}")


if __name__ == "__main__":
    main()
