"""Other codes on the same inputs."""

import warnings
from dataclasses import replace

import numpy as np
from scene import CMASS_HOD, CUTS
from timing import cpu


def peers(scene, report):
    """Other codes"""
    with warnings.catch_warnings(action="ignore"):  # theirs would break the table
        _halotools(scene, report)
        _pymangle(scene, report)
        _sbi(report)


def _halotools(scene, report):
    from halotools import empirical_models as models
    from halotools.sim_manager import UserSuppliedHaloCatalog

    halos, ids = scene.halos, np.arange(len(scene.halos.mass))
    columns = dict(
        zip(["x", "y", "z", "vx", "vy", "vz"], [*halos.position.T, *halos.velocity.T], strict=True)
    )
    columns |= {"id": ids, "hostid": ids, "upid": -np.ones_like(ids), "mvir": halos.mass}
    columns |= {"rvir": halos.radius, "nfw_conc": halos.concentration}
    catalog = UserSuppliedHaloCatalog(
        redshift=0.5, Lbox=1000, particle_mass=8e10, **{f"halo_{k}": v for k, v in columns.items()}
    )
    options = {"assembias_strength": CMASS_HOD["A_bias"], "redshift": 0.5}
    centrals = models.AssembiasZheng07Cens(**options)
    options |= {"modulate_with_cenocc": True, "cenocc_model": centrals}
    model = models.HodModelFactory(
        centrals_occupation=centrals,
        centrals_profile=models.TrivialPhaseSpace(redshift=0.5),
        satellites_occupation=models.AssembiasZheng07Sats(**options),
        satellites_profile=models.NFWPhaseSpace(redshift=0.5),
    )
    model.param_dict.update(
        {name: CMASS_HOD[name] for name in model.param_dict if name in CMASS_HOD}
    )
    model.populate_mock(catalog, Num_ptcl_requirement=0)
    theirs, ours = cpu(model.mock.populate, 2), cpu(lambda: scene.populate(CMASS_HOD))
    report.row("halotools, repopulate", theirs, note=f"{theirs / ours:.0f} times ours")


def _pymangle(scene, report):
    import pymangle

    if not scene.boss:
        return
    from simbigflow.inputs import open_text
    from simbigflow.survey.mask import Mask

    packed, plain = scene.boss / "boss_geometry_2014_05_28.ply.gz", scene.folder / "boss.ply"
    plain.write_text(open_text(packed).read())
    mask, index = pymangle.Mangle(str(plain)), Mask.from_files(packed, [], CUTS)
    ra, dec = scene.catalog.ra.astype(float), scene.catalog.dec.astype(float)
    theirs, ours = cpu(lambda: mask.weight(ra, dec)), cpu(lambda: index.weight(ra, dec))
    report.row("pymangle, the BOSS footprint alone", theirs, note=f"{theirs / ours:.0f} times ours")


def _sbi(report):
    """The same MAF for the same few epochs, in sbi's training loop and in ours."""
    import torch
    from sbi.inference import NPE
    from sbi.neural_nets import posterior_nn

    from simbigflow.inference import RECIPES
    from simbigflow.inference.descent import descend

    class Silent:
        def __getattr__(self, name):
            return lambda *arguments, **options: None

    torch.set_num_threads(1)
    theta, data = torch.randn(3000, 15), torch.randn(3000, 301)
    build = posterior_nn("maf", hidden_features=186, num_transforms=6)
    trainer = NPE(density_estimator=build, tracker=Silent(), show_progress_bars=False)
    trainer.append_simulations(theta, data)
    theirs = cpu(lambda: trainer.train(training_batch_size=50, max_num_epochs=2), 1)
    flow, is_training = build(theta, data), torch.arange(3000) < 2700
    schedule = replace(RECIPES["paper"].flow.schedule, epochs=trainer.summary["epochs_trained"][-1])
    ours = cpu(
        lambda: descend(flow, flow.loss, (theta, data), is_training, ~is_training, schedule, ""), 1
    )
    report.row(
        f"sbi's training loop, {schedule.epochs} epochs of 3,000 rows",
        theirs,
        note=f"{theirs / ours:.1f} times ours",
    )
