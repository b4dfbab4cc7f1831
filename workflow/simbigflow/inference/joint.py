"""One posterior from the flows of several samples, and its challenge on their mocks."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import combinations

import numpy as np
import pandas as pd
import torch
from tqdm.auto import tqdm

from simbigflow.inference.challenge import against_truth, tarp
from simbigflow.inference.model import Model
from simbigflow.inference.prior import JointPrior
from simbigflow.inference.product import draws_needed, multiply, separation
from simbigflow.inference.sampling import draw_rows
from simbigflow.parameters import Parameters, names_of, priors_of
from simbigflow.seeds import Seeds
from simbigflow.table import Table
from simbigflow.validation.coverage import HELD_OUT
from simbigflow.validation.observation_tests import HEADLINE

__all__ = ["Joint"]

_DRAWS_PER_BOX = 3  # more would share their box's noise, and add little


@dataclass(frozen=True)
class Joint:
    """`parameters` are those that the samples share, with the priors that all were trained under.

    The samples must be independent: they may not see the same part of the universe.
    """

    parameters: Parameters
    seed: int = 0

    @cached_property
    def compared(self) -> list[str]:
        """The parameters on which two samples' tension is measured."""
        free = [name for name, each in self.parameters.items() if each.prior.is_free]
        of_boxes = [name for name in names_of(self.parameters, "cosmology") if name in free]
        return [name for name in HEADLINE if name in free] or of_boxes or free

    def combine(
        self, posteriors: Sequence[Mapping[str, np.ndarray]], count: int, step: str = "joint"
    ) -> tuple[dict[str, np.ndarray], list[float]]:
        """`count` joint draws, and the `separation` of each pair of `posteriors`."""
        prior = self._prior
        thetas = (np.column_stack([each[name] for name in self.parameters]) for each in posteriors)
        images = [prior.to_gaussian(torch.from_numpy(each)).double().numpy() for each in thetas]
        drawn = torch.from_numpy(multiply(images, count, Seeds(self.seed).stream(step)))
        free = [prior.names[index] for index in prior.free]
        some = [each[:, [free.index(name) for name in self.compared]] for each in images]
        return (
            dict(zip(self.parameters, prior.from_gaussian(drawn).numpy().T, strict=True)),
            [separation(*pair) for pair in combinations(some, 2)],
        )

    def challenge(
        self, folds: Sequence[Sequence[Model]], tables: Sequence[Table], samples: int
    ) -> pd.DataFrame:
        """A row for each held-out (sim, draw) that all `tables` have, as `challenge` gives.

        Each fold has a flow for each sample. The column `separations` is that of `combine`.
        """
        rng = Seeds(self.seed).stream("tarp")
        rows: list[dict[str, object]] = []
        priors = {n: p for n, p in priors_of(self.parameters).items() if p.is_free}
        each = draws_needed(len(priors))
        mocks = (mock for models in folds for mock in self._mocks(models, tables, each))
        for labels, posteriors in tqdm(mocks, "joint challenge", disable=None):
            draws, separations = self.combine(posteriors, samples, f"mock {len(rows)}")
            truth = {name: np.array([labels[name]]) for name in self.parameters}
            row: dict[str, object] = {"suite": HELD_OUT, "separations": separations}
            row |= {name: labels[name] for name in ("sim", "nbar", "flagged")}
            draws = {name: values[None] for name, values in draws.items()}
            row |= {name: values[0] for name, values in against_truth(draws, truth).items()}
            row["tarp"] = row["tarp_all"] = tarp(priors, draws, truth, rng)[0]
            rows.append(row)
        return pd.DataFrame(rows)

    @cached_property
    def _prior(self) -> JointPrior:
        return JointPrior(priors_of(self.parameters))

    def _mocks(
        self, models: Sequence[Model], tables: Sequence[Table], samples: int
    ) -> Iterator[tuple[dict, list[dict[str, np.ndarray]]]]:
        """Each mock's labels in the first sample, and its draws in every sample."""
        unseen = [
            table.split(model.provenance["held_out"], model.provenance["fold"])[1]
            for model, table in zip(models, tables, strict=True)
        ]
        keys = [pd.MultiIndex.from_frame(each.to_pandas()[["sim", "draw"]]) for each in unseen]
        common = reduce(pd.MultiIndex.intersection, keys).to_frame(index=False)
        chosen = pd.MultiIndex.from_frame(common.groupby("sim").head(_DRAWS_PER_BOX))
        if chosen.empty:
            return
        unseen = [
            each.take(key.get_indexer(chosen)) for each, key in zip(unseen, keys, strict=True)
        ]
        draws = [
            np.hstack([theta for _, theta in draw_rows(model, table, samples, self.seed + number)])
            for number, (model, table) in enumerate(zip(models, unseen, strict=True))
        ]
        objections = zip(*map(Model.objections, models, unseen), strict=True)
        labels = unseen[0].to_pandas().assign(flagged=[any(each) for each in objections])
        for row, own in enumerate(labels.to_dict("records")):
            pairs = zip(models, draws, strict=True)
            yield own, [dict(zip(model.priors, each[:, row], strict=True)) for model, each in pairs]
