"""The settings of each way to train. A stored model carries its own copy."""

from dataclasses import dataclass
from typing import Any, Literal

__all__ = ["RECIPES", "CompressionSettings", "FlowSettings", "Recipe", "Schedule"]


@dataclass(frozen=True)
class Schedule:
    """How AdamW runs. The weights kept are those that did best on held-out simulations."""

    learning_rate: float
    batch_size: int
    epochs: int
    weight_decay: float = 0.0
    # With a patience the rate is constant, and training ends after that many epochs without gain.
    # Without one the rate follows one cycle over all the epochs.
    patience: int | None = None


@dataclass(frozen=True)
class CompressionSettings:
    """One regression network for each of `folds` groups of simulations, blind to that group."""

    folds: int
    width: int
    layers: int
    dropout: float
    schedule: Schedule


@dataclass(frozen=True)
class FlowSettings:
    """`members` pooled flows, each validated on its own one in `folds` of the simulations."""

    builder: Literal["maf", "zuko_maf"]
    members: int
    folds: int
    transforms: int
    width: int
    layers: int
    schedule: Schedule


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


RECIPES = {
    "default": Recipe(
        "default",
        FlowSettings(
            "zuko_maf",
            members=3,
            folds=5,
            transforms=3,
            width=64,
            layers=2,
            schedule=Schedule(learning_rate=3e-3, batch_size=256, epochs=20, weight_decay=0.05),
        ),
        CompressionSettings(
            folds=5,
            width=128,
            layers=3,
            dropout=0.0,
            schedule=Schedule(learning_rate=5e-3, batch_size=128, epochs=60, weight_decay=0.2),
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
