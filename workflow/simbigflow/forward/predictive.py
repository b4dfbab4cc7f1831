"""New mocks at draws from a posterior, to see whether they look like the observation."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from tqdm import tqdm

from simbigflow.forward.model import ForwardModel
from simbigflow.statistics.fkp import AnyCatalog

__all__ = ["predictive_mocks"]


def predictive_mocks(
    model: ForwardModel,
    samples: Mapping[str, np.ndarray],
    boxes: int,
    draws: int,
    stored: Sequence[int] = (),
) -> Iterator[AnyCatalog]:
    """Each box takes the galaxies' parameters from the `draws` samples nearest to its cosmology.

    If only the boxes `stored` exist, each is the one nearest to a sample, so the mocks spread
    somewhat more than the posterior.
    """
    names = [parameter.name for parameter in model.source.parameters]
    cosmologies = np.column_stack([samples[name] for name in names])
    precision = np.linalg.pinv(np.cov(cosmologies.T))
    listed = np.array([[model.source.values(number)[name] for name in names] for number in stored])

    def nearest(points: np.ndarray, centre: np.ndarray) -> np.ndarray:
        return np.argsort(np.einsum("ij,jk,ik->i", points - centre, precision, points - centre))

    for box in tqdm(range(boxes), unit="box"):
        number, cosmology, first_draw = box, cosmologies[box % len(cosmologies)], 0
        if stored:
            index = nearest(listed, cosmology)[0]
            number, cosmology, first_draw = stored[index], listed[index], box * draws
        for draw, sample in enumerate(nearest(cosmologies, cosmology)[:draws], first_draw):
            values = {name: samples[name][sample] for name in model.parameters}
            yield model.mock(values | dict(zip(names, cosmology, strict=True)), number, draw)
