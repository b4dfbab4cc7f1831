"""Train a model on a table. Every split is by simulation, since its rows share their noise."""

from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from simbigflow.errors import InputError
from simbigflow.inference.compression import Compression, Summary
from simbigflow.inference.descent import descend
from simbigflow.inference.model import Model
from simbigflow.inference.recipes import (
    RECIPES,
    CompressionSettings,
    Recipe,
    Schedule,
    choose_recipe,
)
from simbigflow.inference.runtime import find_device, repeatable
from simbigflow.parameters import names_of
from simbigflow.statistics.nuisance import SHOT_NOISE
from simbigflow.store import PathLike
from simbigflow.table import Layout, Selection, Table
from simbigflow.validation.design import check_design
from simbigflow.validation.folds import MIN_TRAINING_SIMULATIONS

__all__ = ["train"]


def train(
    table_path: PathLike | Table,
    k_max: float | None = None,
    *,
    recipe: str | Recipe = "default",
    seed: int = 0,
    threads: int = 1,
    device: str = "cpu",
    max_epochs: int | None = None,
    held_out: float = 0.0,
    fold: int = 0,
    selection: Selection | Layout | None = None,
) -> Model:
    """Learn the posterior given nbar and the bins with k < `k_max` (h/Mpc).

    `max_epochs` caps each network's epochs. The last `held_out` share of the simulations is left
    unseen or, for a later `fold`, an earlier share. The same seed, threads and device give the same
    model, which is returned on the CPU. `selection` leaves more out, or is another model's layout.
    """
    if isinstance(recipe, str) and recipe not in RECIPES:
        raise InputError(f"unknown recipe {recipe!r}: choose from {', '.join(RECIPES)}")
    if threads < 1 or (max_epochs is not None and max_epochs < 1):
        raise InputError("threads and max_epochs must be at least 1")
    where = find_device(device)
    whole = Table.of(table_path)
    table, _ = whole.split(held_out, fold)
    if len(table) == 0:
        raise table.error("too few simulations: none is left for training")
    layout = selection if isinstance(selection, Layout) else table.layout(k_max, selection)
    priors, simulations = table.priors(), table.simulations()
    data, theta = table.data(layout), table.truths(priors)
    count = int(simulations.max()) + 1
    if count < MIN_TRAINING_SIMULATIONS:
        raise table.error(
            f"too few simulations: {count}, where training needs {MIN_TRAINING_SIMULATIONS}"
        )
    if all(prior.low == prior.high for prior in priors.values()):
        raise table.error("every parameter is fixed, so there is nothing to infer")
    check_design(whole)

    provenance = {
        "approximate": bool(table.metadata.get("approximate", False)),
        "fingerprint": table.metadata.get("fingerprint"),
        "rows": len(table),
        "simulations": count,
        "seed": seed,
        "max_epochs": max_epochs,
        "held_out": held_out,
        "fold": fold,
        "redshift": table.metadata.get("redshift"),
        "satellites": "satellites" in table and fold == 0,
    }
    with repeatable(seed, "train", threads):
        chosen = choose_recipe(recipe, count) if isinstance(recipe, str) else recipe
        model = Model(chosen, layout, table.parameters, provenance)
        model.guard.fit(torch.from_numpy(data).float(), simulations)
        _Training(model, theta, data, simulations, where, max_epochs).run()
        if model.satellites:
            z = model.estimator.prior.to_gaussian(torch.from_numpy(theta))
            model.satellites.fit(
                z, torch.from_numpy(table.numbers("satellites")).float(), max_epochs
            )
    return model


class _Training:
    def __init__(
        self,
        model: Model,
        theta: np.ndarray,
        data: np.ndarray,
        simulations: np.ndarray,
        device: torch.device,
        max_epochs: int | None,
    ) -> None:
        self.model, self.device, self.max_epochs = model, device, max_epochs
        self.estimator = model.estimator.to(device)
        self.theta = torch.from_numpy(theta)
        self.z = self.estimator.prior.to_gaussian(self.theta).to(device)
        self.data = torch.from_numpy(data).float().to(device)
        self.simulations = torch.from_numpy(simulations)

    def run(self) -> None:
        summarizer, recipe = self.estimator.summary, self.model.recipe
        if isinstance(summarizer, Compression) and recipe.compression:
            summary = self._fit_compression(summarizer, recipe.compression)
        else:
            summarizer.whitening.fit(self.data)
            summary = summarizer(self.data)
        self._fit_flows(summary)
        self.estimator.cpu().eval()

    def _fit_compression(self, compression: Compression, settings: CompressionSettings) -> Summary:
        """Return each row's summary from the network that never saw its simulation.

        The flows then learn the errors made on new simulations, however much the networks
        memorize of their own.
        """
        compression.features.fit(self.data)
        compression.whitening.fit(compression.features(self.data), settings.whitening_floor)
        inputs = compression.inputs(self.data)
        outputs = self.z.new_empty(len(self.z), 2 * self.z.shape[1])
        fold, schedule = self._folds(settings.folds), self._capped(settings.schedule)
        prior, of_boxes = self.estimator.prior, names_of(self.model.parameters, "cosmology")
        weights = self.z.new_tensor(
            [settings.cosmology_weight if prior.names[i] in of_boxes else 1 for i in prior.free]
        )

        def examples() -> tuple[Tensor, Tensor]:
            z, data = self._with_fresh_shot_noise()
            return z, compression.inputs(data)

        for index, network in enumerate(compression.regressors):
            held_out = fold == index
            label = f"compression {index + 1}/{settings.folds}"
            loss = partial(network.loss, weights=weights)
            descend(network, loss, examples, ~held_out, None, schedule, label)
            with torch.no_grad():
                outputs[held_out] = network(inputs[held_out])
        return compression.calibrate(self.z, self.data, outputs)

    def _fit_flows(self, summary: Summary) -> None:
        settings = self.model.recipe.flow
        examples = summary.residual(self.z), summary.context
        fold, schedule = self._folds(settings.folds), self._capped(settings.schedule)
        for index, flow in enumerate(self.estimator.flows):
            label = f"flow {index + 1}/{settings.members}"
            descend(
                flow, flow.loss, lambda: examples, fold != index, fold == index, schedule, label
            )

    def _with_fresh_shot_noise(self) -> tuple[Tensor, Tensor]:
        """(z, data) with a new A_shot from the prior: exact, as it only adds a constant to P0."""
        prior = self.estimator.prior
        column = prior.names.index(SHOT_NOISE.name) if SHOT_NOISE.name in prior.names else -1
        if column not in prior.free or "p0" not in self.model.layout.scales:
            return self.z, self.data
        z, data = self.z.clone(), self.data.clone()
        z[:, prior.free.index(column)] = torch.randn(len(z))
        change = prior.from_gaussian(z.cpu())[:, column] - self.theta[:, column]
        data[:, self.model.layout.entries("p0")] += change[:, None].to(data)
        return z, data

    def _folds(self, count: int) -> Tensor:
        """Each row's fold, drawn at random for whole simulations."""
        order = torch.randperm(int(self.simulations.max()) + 1)
        return (order % count)[self.simulations].to(self.device)

    def _capped(self, schedule: Schedule) -> Schedule:
        return replace(schedule, epochs=min(schedule.epochs, self.max_epochs or schedule.epochs))
