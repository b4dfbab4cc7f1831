"""Train a model on a table. Every split is by simulation, since its rows share their noise."""

import math
from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import Tensor
from torch.special import ndtr

from simbigflow.errors import InputError
from simbigflow.inference.compression import Compression, Summary
from simbigflow.inference.descent import descend
from simbigflow.inference.model import Model
from simbigflow.inference.prior import JointPrior
from simbigflow.inference.recipes import (
    ADAPTATION,
    RECIPES,
    CompressionSettings,
    Recipe,
    Schedule,
    choose_recipe,
)
from simbigflow.inference.runtime import find_device, repeatable
from simbigflow.store import PathLike
from simbigflow.table import Layout, Selection, Table, slope_column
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
    better: PathLike | Table | None = None,
) -> Model:
    """Learn the posterior given nbar and the bins with k < `k_max` (h/Mpc).

    `max_epochs` caps each network's epochs. The last `held_out` share of the simulations is left
    unseen or, for a later `fold`, an earlier share. The same seed, threads and device give the same
    model, which is returned on the CPU. `selection` leaves more out, or is another model's layout.

    `better` is a second table with the same vectors and priors, of fewer and truer mocks. What is
    learned on the first is then corrected on it, and `held_out` and `fold` split it alone.
    """
    if isinstance(recipe, str) and recipe not in RECIPES:
        raise InputError(f"unknown recipe {recipe!r}: choose from {', '.join(RECIPES)}")
    if threads < 1 or (max_epochs is not None and max_epochs < 1):
        raise InputError("threads and max_epochs must be at least 1")
    where = find_device(device)
    wholes = [Table.of(each) for each in (table_path, better) if each is not None]
    tables = [*wholes[:-1], wholes[-1].split(held_out, fold)[0]]
    table, truest = tables[0], tables[-1]
    if len(truest) == 0:
        raise truest.error("too few simulations: none is left for training")
    layout = selection if isinstance(selection, Layout) else table.layout(k_max, selection)
    _check_alike(table, truest)
    mocks = [_Mocks.of(each, layout, where) for each in tables]
    for whole in wholes:
        check_design(whole)

    provenance = {
        "approximate": bool(truest.metadata.get("approximate", False)),
        "fingerprint": truest.metadata.get("fingerprint"),
        "rows": len(truest),
        "simulations": mocks[-1].boxes,
        "cheap_rows": len(table) if better is not None else 0,
        "seed": seed,
        "max_epochs": max_epochs,
        "held_out": held_out,
        "fold": fold,
        "redshift": truest.metadata.get("redshift"),
        "satellites": "satellites" in table and fold == 0,
        "statistics": table.reach(layout),
        "density": layout.uses_nbar,
    }
    with repeatable(seed, "train", threads):
        chosen = (
            choose_recipe(recipe, mocks[0].boxes, len(table)) if isinstance(recipe, str) else recipe
        )
        model = Model(chosen, layout, table.parameters, provenance)
        model.guard.fit(mocks[-1].data.cpu(), truest.simulations())
        model.estimator.to(where)
        training = _Training(model, max_epochs)
        training.learn(mocks[0])
        for truer in mocks[1:]:
            training.correct(truer)
        model.estimator.cpu().eval()
        if model.satellites:
            shares = torch.from_numpy(table.numbers("satellites")).float()
            model.satellites.fit(mocks[0].z.cpu(), shares, max_epochs)
    return model


def _check_alike(table: Table, better: Table) -> None:
    ours, theirs = table.priors(), better.priors()
    if differ := [name for name in ours | theirs if ours.get(name) != theirs.get(name)]:
        raise better.error(f"its prior on {differ[0]} is not that of {table.path}")
    if len({each.metadata.get("fingerprint") for each in (table, better)} - {None}) > 1:
        raise better.error(f"it was measured with other settings than {table.path}")


@dataclass(frozen=True)
class _Mocks:
    """A table's free parameters as their Gaussian image `z`, and its data vectors."""

    table: Table
    z: Tensor
    data: Tensor
    simulations: Tensor

    @classmethod
    def of(cls, table: Table, layout: Layout, device: torch.device) -> "_Mocks":
        priors, simulations = table.priors(), torch.from_numpy(table.simulations())
        data, theta = (torch.from_numpy(x) for x in (table.data(layout), table.truths(priors)))
        if (count := int(simulations.max()) + 1) < MIN_TRAINING_SIMULATIONS:
            raise table.error(
                f"too few simulations: {count}, where training needs {MIN_TRAINING_SIMULATIONS}"
            )
        if not any(prior.is_free for prior in priors.values()):
            raise table.error("every parameter is fixed, so there is nothing to infer")
        z = JointPrior(priors).to_gaussian(theta)
        return cls(table, z.to(device), data.float().to(device), simulations.to(device))

    @property
    def boxes(self) -> int:
        return int(self.simulations.max()) + 1

    def slopes(self, layout: Layout) -> dict[str, dict[str, Tensor]]:
        """Of each vector with each nuisance parameter, where the table has them."""
        return {
            vector: {
                name: torch.from_numpy(self.table.entries(layout, vector, column)).to(self.data)
                for name in self.table.parameters
                if (column := slope_column(vector, name)) in self.table
            }
            for vector in layout.scales
        }

    def folds(self, count: int) -> Tensor:
        """Each row's fold, drawn at random for whole simulations."""
        return (torch.randperm(self.boxes) % count).to(self.z.device)[self.simulations]


class _Training:
    def __init__(self, model: Model, max_epochs: int | None) -> None:
        self.recipe, self.estimator, self.max_epochs = model.recipe, model.estimator, max_epochs
        names = [self.estimator.prior.names[column] for column in self.estimator.prior.free]
        self.roles = [model.parameters[name].role for name in names]

    def learn(self, mocks: _Mocks) -> None:
        summarizer, density = self.estimator.summary, self.estimator.density
        if isinstance(summarizer, Compression) and self.recipe.compression:
            summary = self._fit_compression(summarizer, self.recipe.compression, mocks)
        else:
            summarizer.whitening.fit(mocks.data)
            summary = summarizer(mocks.data)
        if density:
            pivots = [column for column, role in enumerate(self.roles) if role == "galaxies"]
            epochs = self.max_epochs or math.inf
            nbar = density.fit(mocks.z, mocks.data[:, 0], mocks.folds(10), pivots, epochs)
            mocks = replace(mocks, data=torch.column_stack([nbar, mocks.data[:, 1:]]))
        self._fit_flows(summary, mocks)

    def correct(self, mocks: _Mocks) -> None:
        """Only a few numbers and a short, validated descent: these simulations are few."""
        summarizer, density = self.estimator.summary, self.estimator.density
        if isinstance(summarizer, Compression):
            summary = self._adapt_compression(summarizer, mocks)
        else:
            summary = summarizer(mocks.data)
        if density:
            density.correct(mocks.z, mocks.data[:, 0], mocks.boxes)
        self._fit_flows(summary, mocks)

    def _fit_compression(
        self, compression: Compression, settings: CompressionSettings, mocks: _Mocks
    ) -> Summary:
        """Return each row's summary from the network that never saw its simulation.

        The flows then learn the errors made on new simulations, however much the networks
        memorize of their own.
        """
        compression.features.fit(mocks.data, mocks.slopes(compression.features.layout))
        compression.whitening.fit(compression.features(mocks.data), settings.whitening_floor)
        inputs = compression.inputs(mocks.data)
        outputs = mocks.z.new_empty(len(mocks.z), 2 * mocks.z.shape[1])
        fold, schedule = mocks.folds(settings.folds), self._capped(settings.schedule)
        weights = mocks.z.new_tensor(
            [settings.cosmology_weight if role == "cosmology" else 1 for role in self.roles]
        )
        for index, network in enumerate(compression.regressors):
            held_out = fold == index
            label = f"compression {index + 1}/{settings.folds}"
            loss = partial(network.loss, weights=weights)
            descend(network, loss, (mocks.z, inputs), ~held_out, None, schedule, label)
            with torch.no_grad():
                outputs[held_out] = network(inputs[held_out])
        if compression.kernel:
            targets, nbar = ndtr(mocks.z) - 0.5, mocks.data[:, 0]
            shares = compression.kernel.fit(inputs, targets, nbar, fold)
            outputs = compression.fit_blend(mocks.z, outputs, shares)
        compression.context_whitening.fit(compression.context(mocks.data, outputs))
        return compression.calibrate(mocks.z, mocks.data, outputs)

    def _adapt_compression(self, compression: Compression, mocks: _Mocks) -> Summary:
        """As above, each row's summary comes from an adapter that never saw its simulation."""
        inputs, fold = compression.inputs(mocks.data), mocks.folds(len(compression.adapters))
        outputs = mocks.z.new_empty(len(mocks.z), 2 * mocks.z.shape[1])
        compression.networks.requires_grad_(False)
        for index, adapter in enumerate(compression.adapters):
            held_out, loss = fold == index, partial(adapter.loss, regress=compression.regress)
            descend(
                adapter,
                loss,
                (mocks.z, inputs),
                ~held_out,
                None,
                self._capped(ADAPTATION),
                "better",
            )
            with torch.no_grad():
                outputs[held_out] = adapter(inputs[held_out], compression.regress)
        return compression.calibrate(mocks.z, mocks.data, outputs)

    def _fit_flows(self, summary: Summary, mocks: _Mocks) -> None:
        settings = self.recipe.flow
        with torch.no_grad():
            residual = self.estimator.guess(summary, mocks.z, mocks.data).residual(mocks.z)
        examples, fold = (residual, summary.context), mocks.folds(settings.folds)
        for index, flow in enumerate(self.estimator.flows):
            label, tested = f"flow {index + 1}/{settings.members}", fold == index
            descend(
                flow, flow.loss, examples, ~tested, tested, self._capped(settings.schedule), label
            )

    def _capped(self, schedule: Schedule) -> Schedule:
        return replace(schedule, epochs=min(schedule.epochs, self.max_epochs or schedule.epochs))
