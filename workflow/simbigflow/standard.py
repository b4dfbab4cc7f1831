"""The parameters of the built-in parts, and how a stored file states its own."""

from collections.abc import Mapping

from simbigflow.cosmology import EXTENSIONS, LCDM
from simbigflow.galaxies.occupation import ZHENG07
from simbigflow.galaxies.populate import IN_THE_HALO
from simbigflow.parameters import (
    Parameter,
    Parameters,
    Prior,
    describe_priors,
    parse_priors,
    priors_of,
    with_priors,
)
from simbigflow.statistics.nuisance import SHOT_NOISE
from simbigflow.store import Metadata

__all__ = ["HOD", "PAPER", "PAPER_PRIORS", "STANDARD", "declare", "describe", "stated"]

# The 15 of Hahn et al. (2022), with their priors.
PAPER = with_priors([*LCDM, *ZHENG07.parameters, *IN_THE_HALO, SHOT_NOISE], {})
PAPER_PRIORS = priors_of(PAPER)
HOD = tuple(name for name in PAPER if PAPER[name].role == "galaxies")
STANDARD = PAPER | with_priors(EXTENSIONS, {})


def declare(name: str, prior: Prior) -> Parameter:
    """A built-in parameter or, under any other name, a label of the simulations."""
    return STANDARD.get(name) or Parameter(name, prior, role="cosmology")


def describe(parameters: Parameters) -> Metadata:
    """The metadata that `stated` reads back."""
    return {
        "priors": describe_priors(priors_of(parameters)),
        "parameters": {
            name: {"symbol": p.symbol, "role": p.role, "meaning": p.meaning}
            for name, p in parameters.items()
        },
    }


def stated(metadata: Metadata) -> Parameters:
    """A file's parameters. If it lists none, the paper's 15 and any others that have a prior."""
    priors = parse_priors(metadata.get("priors", {}))
    listed: Mapping[str, dict] | None = metadata.get("parameters")
    if listed:
        declared = [Parameter(name, priors[name], **own) for name, own in listed.items()]
    else:
        known = [declare(name, prior) for name, prior in (PAPER_PRIORS | priors).items()]
        declared = [Parameter(p.name, p.prior, symbol=p.symbol, role=p.role) for p in known]
    return with_priors(declared, priors)
