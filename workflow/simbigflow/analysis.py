"""From tables to a tested posterior, in memory. The workflow does the same, a job at a time."""

from collections.abc import Mapping, Sequence
from functools import partial

from tqdm.auto import trange

from simbigflow.inference import train
from simbigflow.inference.challenge import challenge
from simbigflow.inference.reweighting import draw_reweighted
from simbigflow.later_priors import LaterPrior
from simbigflow.report.posterior import Posterior
from simbigflow.report.tested import Tested, apply_tests
from simbigflow.store import PathLike
from simbigflow.table import Selection, Table
from simbigflow.validation.folds import fold_count

__all__ = ["infer"]


def infer(
    training: Table | PathLike,
    observation: Table | PathLike,
    k_max: float | None = None,
    *,
    test_suites: Mapping[str, Table | PathLike] | None = None,
    selection: Selection | None = None,
    later_priors: Mapping[str, Sequence[float] | Mapping[str, float]] | None = None,
    recipe: str = "default",
    seed: int = 1,
    held_out: float = 0.125,
    max_epochs: int | None = None,
    samples: int = 20_000,
    test_samples: int = 500,
) -> Tested:
    """Train a flow on the scales below `k_max` (h/Mpc), sample it, and run every test.

    `observation` has one row. The other arguments, and their defaults, are the config's. The
    result has a `verdict`, a `summary()`, and the samples in `posterior.samples`.
    """
    training, observation = Table.of(training), Table.of(observation)
    if len(observation) != 1:
        raise observation.error(f"an observation has one row, not {len(observation)}")
    if not 0 < held_out <= 0.5:
        raise training.error("held_out must be above 0, and at most 0.5")
    fit = partial(
        train,
        training,
        k_max,
        recipe=recipe,
        seed=seed,
        max_epochs=max_epochs,
        held_out=held_out,
        selection=selection,
    )
    model, judge = fit(), partial(challenge, samples=test_samples, seed=seed)
    later = {name: LaterPrior.of(own) for name, own in (later_priors or {}).items()}
    posterior = Posterior.of(*draw_reweighted(model, observation, samples, seed, later))
    count = fold_count(int(training.simulations().max()) + 1, held_out)
    folds = [judge(fit(fold=n), training, {}) for n in trange(1, count, desc="folds", disable=None)]
    mocks = judge(model, training, test_suites or {}, folds=folds).to_pandas()
    return apply_tests(
        posterior,
        mocks,
        observation.numbers("nbar")[0],
        model.goodness_of_fit(training, observation),
    )
