import numpy as np
import pytest
import torch

from inference_helpers import OMEGA_M_ERROR, toy_columns, write_toy
from simbigflow.cosmology import FIDUCIAL
from simbigflow.halos.nbody import run_nbody
from simbigflow.halos.resolution import Resolution
from simbigflow.inference import Model, train
from simbigflow.inference.challenge import challenge

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


def test_an_nbody_box_is_the_same_on_either_device():
    cpu, gpu = (
        run_nbody(FIDUCIAL, np.random.default_rng(1), 125.0, 0.5, Resolution(96, 192, 20, device))
        for device in ("cpu", "cuda")
    )
    assert len(gpu.mass) == pytest.approx(len(cpu.mass), rel=0.005)
    assert gpu.mass[:20] == pytest.approx(cpu.mass[:20], rel=0.01)
    assert gpu.position[0] == pytest.approx(cpu.position[0], abs=0.02)
    assert gpu.velocity[0] == pytest.approx(cpu.velocity[0], abs=2)


@pytest.mark.parametrize("corrected", [False, True])
def test_a_flow_from_the_gpu_is_right_on_the_cpu(corrected, tmp_path):
    cheap, better, unseen = (
        write_toy(tmp_path / f"{seed}.parquet", toy_columns(boxes, 4, seed))
        for seed, boxes in enumerate([150, 60, 100])
    )
    train(cheap, 0.1, device="cuda", better=better if corrected else None).save(tmp_path / "flow")
    mocks = challenge(Model.load(tmp_path / "flow"), None, {"new": unseen}, samples=200).to_pandas()
    assert np.std(mocks.omega_m_median - mocks.omega_m_truth) < 1.6 * OMEGA_M_ERROR
    assert 0.55 < np.mean(abs(mocks.omega_m_pit - 0.5) < 0.34) < 0.85


def test_the_papers_recipe_trains_on_the_gpu(tmp_path):
    table = write_toy(tmp_path / "toy.parquet", toy_columns(30, 4))
    model = train(table, 0.1, recipe="paper", device="cuda", max_epochs=2)
    assert model.estimator.draw(10, model.data(table)[:1]).isfinite().all()
