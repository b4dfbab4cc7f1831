"""The settings of each way to train. A stored model carries its own copy."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

from simbigflow.store import PathLike, read_json

__all__ = [
    "ADAPTATION",
    "BANDS",
    "RECIPES",
    "CompressionSettings",
    "FlowSettings",
    "Recipe",
    "Schedule",
    "best_recipe",
    "choose_recipe",
]


@dataclass(frozen=True)
class Schedule:
    """How AdamW runs."""

    learning_rate: float
    batch_size: int
    epochs: int
    # Weight decay per epoch, not per step: the smaller the table, the more it regularizes.
    decay: float = 0.0
    # With a patience the rate is constant, and training ends after that many epochs without gain.
    # Without one the rate follows one cycle over all the epochs.
    patience: int | None = None


@dataclass(frozen=True)
class CompressionSettings:
    """One regression network for each of `folds` groups of simulations, blind to that group."""

    folds: int
    width: int
    layers: int
    # [floor, share] by statistic: a band at k is max(floor, share x k) h/Mpc wide.
    bands: dict[str, list[float]]
    whitening_floor: float
    # Cosmologies are few and easily memorized, so they count for less in the loss than the HOD.
    cosmology_weight: float
    schedule: Schedule
    # Flows that were stored without these have principal components, and networks alone.
    axes: int = 0  # at most, of each vector that has no bands
    centres: int = 0  # at most, of the kernel regression


@dataclass(frozen=True)
class FlowSettings:
    """`members` pooled flows, each validated on its own one in `folds` of the simulations."""

    builder: Literal["maf", "zuko_maf", "zuko_nsf"]
    members: int
    folds: int
    transforms: int
    width: int
    layers: int
    schedule: Schedule
    bins: int = 6  # of each spline, for zuko_nsf
    dropout: float = 0.0  # for maf


@dataclass(frozen=True)
class Recipe:
    """Without `compression`, the flows read the standardized data vector itself."""

    name: str
    flow: FlowSettings
    compression: CompressionSettings | None = None

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Recipe":
        """Undo `dataclasses.asdict`."""

        def scheduled(part: dict[str, Any]) -> dict[str, Any]:
            return part | {"schedule": Schedule(**part["schedule"])}

        compression = stored["compression"]
        return cls(
            stored["name"],
            FlowSettings(**scheduled(stored["flow"])),
            CompressionSettings(**scheduled(compression)) if compression else None,
        )


# P0 keeps the BAO, and the noisier multipoles do not.
BANDS = {"p0": [0.01, 0.1], "p2": [0.04, 0.4], "p4": [0.08, 0.8]}

RECIPES = {
    "default": Recipe(
        "default",
        FlowSettings(
            "zuko_nsf",
            members=3,
            folds=6,
            transforms=2,
            width=64,
            layers=2,
            schedule=Schedule(learning_rate=5e-3, batch_size=256, epochs=30, decay=4.0),
        ),
        CompressionSettings(
            folds=8,
            width=128,
            layers=3,
            bands=BANDS,
            whitening_floor=0.01,
            cosmology_weight=0.5,
            schedule=Schedule(learning_rate=5e-3, batch_size=128, epochs=60, decay=10.0),
            axes=20,
            centres=1200,
        ),
    ),
    # Hahn et al. (2022), arXiv:2211.00723.
    "paper": Recipe(
        "paper",
        FlowSettings(
            "maf",
            members=1,
            folds=10,
            transforms=6,
            width=186,
            layers=9,
            schedule=Schedule(learning_rate=5e-4, batch_size=50, epochs=10_000, patience=20),
        ),
    ),
}

# Splines memorize a small set of cosmologies and come out lumpy and overconfident, so the default
# recipe gives smaller tables these stiffer, affine flows.
_SIMULATIONS_FOR_SPLINES = 1000
_AFFINE = FlowSettings(
    "zuko_maf",
    members=5,
    folds=5,
    transforms=3,
    width=64,
    layers=2,
    schedule=Schedule(learning_rate=3e-3, batch_size=256, epochs=20, decay=4.0),
)


# With enough steps in an epoch, these reach the same errors in 60% of the time.
_ROWS_FOR_LARGE_BATCHES = 10_000
_LARGE_BATCHES = Schedule(learning_rate=1e-2, batch_size=256, epochs=60, decay=10.0)

# Of the correction on a better table.
ADAPTATION = Schedule(learning_rate=1e-2, batch_size=128, epochs=30, decay=0.0)


def best_recipe(searches: Iterable[PathLike]) -> Recipe:
    """Of the results of several searches."""
    results = [read_json(path, "search") for path in searches]
    return Recipe.from_dict(max(results, key=lambda result: result["score"])["recipe"])


def choose_recipe(name: str, simulations: int, rows: int) -> Recipe:
    """The recipe of that name, as it applies to a table of so many simulations and rows."""
    recipe = RECIPES[name]
    if name != "default" or not recipe.compression:
        return recipe
    if rows >= _ROWS_FOR_LARGE_BATCHES:
        recipe = replace(recipe, compression=replace(recipe.compression, schedule=_LARGE_BATCHES))
    return replace(recipe, flow=_AFFINE) if simulations < _SIMULATIONS_FOR_SPLINES else recipe
