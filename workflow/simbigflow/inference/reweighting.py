"""A posterior under later priors."""

from collections.abc import Mapping

import numpy as np
from tqdm.auto import tqdm

from simbigflow.derived import derive
from simbigflow.errors import InputError
from simbigflow.inference.model import Model
from simbigflow.inference.sampling import draw_posterior
from simbigflow.later_priors import LaterPrior
from simbigflow.seeds import Seeds
from simbigflow.store import Metadata
from simbigflow.table import Table

__all__ = ["draw_reweighted", "is_kept"]

MAX_DRAWS = 3_000_000
MIN_KEPT = 500
_BATCH = 50_000


def is_kept(
    draws: dict[str, np.ndarray],
    priors: Mapping[str, LaterPrior],
    redshift: float | None,
    rng: np.random.Generator,
) -> np.ndarray:
    """For each of the `draws`: true with the chance that `priors` give it."""
    values = draws | derive(draws, redshift if "f_sigma_8" in priors else None)
    if unknown := set(priors) - set(values):
        raise InputError(f"a later prior is on {unknown.pop()}, which this posterior lacks")
    chance = np.prod([prior.weight(values[name]) for name, prior in priors.items()], axis=0)
    return rng.random(len(draws["omega_m"])) < chance


def draw_reweighted(
    model: Model, observation: Table, samples: int, seed: int, priors: Mapping[str, LaterPrior]
) -> tuple[dict[str, np.ndarray], Metadata]:
    """As `draw_posterior`, but each draw is kept with the chance that `priors` give it.

    Those kept have equal weights, so their number is the effective sample size. Drawing goes on
    until there are `samples`, or until MAX_DRAWS are spent.
    """
    if not priors:
        return draw_posterior(model, observation, samples, seed)
    rng, parts, drawn, kept = Seeds(seed).stream("later priors"), [], 0, 0
    with tqdm(total=samples, desc="later priors", leave=False, disable=None) as progress:
        while kept < samples and drawn < max(MAX_DRAWS, 10 * samples):
            columns, metadata = draw_posterior(model, observation, _BATCH, int(rng.integers(2**31)))
            chosen = is_kept(columns, priors, metadata["redshift"], rng)
            parts.append({name: column[chosen] for name, column in columns.items()})
            drawn, kept = drawn + _BATCH, kept + int(chosen.sum())
            progress.update(int(chosen.sum()))
            # Even with good luck, the rest of the draws would not be enough.
            if (kept + 3 * kept**0.5 + 5) * MAX_DRAWS / drawn < min(MIN_KEPT, samples):
                break
    if kept < min(MIN_KEPT, samples):
        raise InputError(
            f"the later priors on {', '.join(priors)} keep {kept} of {drawn:,} draws, and an "
            f"effective sample size of {min(MIN_KEPT, samples)} is needed. They are too narrow for "
            "reweighting or far from the posterior: check their units, or train under them"
        )
    later = {name: prior.describe() for name, prior in priors.items()}
    joined = {name: np.concatenate([part[name] for part in parts])[:samples] for name in columns}
    return joined, metadata | {"seed": seed, "later_priors": later, "kept_share": kept / drawn}
