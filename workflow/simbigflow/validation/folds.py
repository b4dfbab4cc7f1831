"""How many simulations a flow and its tests need, and how they are shared out."""

__all__ = ["MIN_TESTED_SIMULATIONS", "MIN_TRAINING_SIMULATIONS", "fold_count"]

MIN_TRAINING_SIMULATIONS = 5
# With so many, intervals that are 30% too narrow fail their test nine times in ten.
MIN_TESTED_SIMULATIONS = 72
MAX_FOLDS = 10


def fold_count(simulations: int, held_out: float) -> int:
    """How many flows are tested, each on its own share `held_out`; one if boxes are too few."""
    folds = min(round(1 / held_out), MAX_FOLDS)
    return folds if simulations * min(folds * held_out, 1) >= MIN_TESTED_SIMULATIONS else 1
