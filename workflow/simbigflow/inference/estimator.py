"""The density of the parameters given a data vector, as one sbi estimator."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from sbi.neural_nets.estimators import ConditionalDensityEstimator
from sbi.neural_nets.net_builders import build_maf, build_zuko_maf, build_zuko_nsf
from torch import Tensor, nn

from simbigflow.inference.compression import Compression, NoCompression, Summary
from simbigflow.inference.density import Density
from simbigflow.inference.prior import JointPrior
from simbigflow.inference.recipes import FlowSettings, Recipe
from simbigflow.store import Metadata
from simbigflow.table import Layout

__all__ = ["Estimator"]

_REDRAWS = 4


class Estimator(ConditionalDensityEstimator):
    """An equal mixture of flows behind a summary, in physical units and zero outside the prior."""

    def __init__(
        self, recipe: Recipe, layout: Layout, prior: JointPrior, provenance: Metadata
    ) -> None:
        rows = provenance.get("cheap_rows") or provenance["rows"]
        free = len(prior.free)
        summary = (
            Compression(layout, free, recipe.compression, rows, bool(provenance.get("cheap_rows")))
            if recipe.compression
            else NoCompression(layout, free)
        )
        flows = [_build_flow(recipe.flow, free, summary.size) for _ in range(recipe.flow.members)]
        super().__init__(nn.ModuleList(flows), prior.event_shape, torch.Size([layout.size]))
        self.flows, self.summary, self.prior = flows, summary, prior
        self.density = Density(free) if provenance.get("density") else None

    def draw(self, count: int, data: Tensor) -> Tensor:
        """(count, rows, parameters) in float64, with no rejection step that could stall.

        A draw whose density no pivot within the prior can mend is made again, a few times at most.
        """
        summary = self.summary(data)
        member = torch.randint(len(self.flows), (count,))
        z, fits = self._draw(member, summary, data)
        for _ in range(_REDRAWS):
            if fits.all():
                break
            draw, row = (~fits).nonzero().T
            member, lost = torch.randint(len(self.flows), (1,)), Summary(*(x[row] for x in summary))
            z[draw, row], fits[draw, row] = (x[0] for x in self._draw(member, lost, data[row]))
        return self.prior.from_gaussian(z)

    def guess(self, summary: Summary, z: Tensor, data: Tensor) -> Summary:
        """The first guess of each parameter. That of the density's pivot depends on the others."""
        return self.density.guess(summary, z, data[..., 0])[0] if self.density else summary

    def _draw(self, member: Tensor, summary: Summary, data: Tensor) -> tuple[Tensor, Tensor]:
        """z from the flows numbered in `member`, and whether each can have the right density."""
        residual = summary.mean.new_empty(len(member), *summary.mean.shape)
        for index, flow in enumerate(self.flows):
            if share := int((member == index).sum()):
                residual[member == index] = flow.sample(torch.Size([share]), summary.context)
        z = summary.restore(residual)
        if not self.density:
            return z, torch.ones_like(z[..., 0], dtype=torch.bool)
        summary, fits = self.density.guess(summary, z, data[..., 0])
        return summary.restore(residual), fits

    def sample(self, sample_shape: Sequence[int], condition: Tensor, **kwargs: Any) -> Tensor:
        theta = self.draw(math.prod(sample_shape), condition).float()
        return theta.reshape(*sample_shape, *theta.shape[1:])

    def log_prob(self, input: Tensor, condition: Tensor, **kwargs: Any) -> Tensor:
        theta, data, _ = self._broadcast_and_align(input, condition)
        z = self.prior.to_gaussian(theta)
        summary = self.guess(self.summary(data), z, data)
        residual = summary.residual(z)
        members = torch.stack([flow.log_prob(residual, summary.context) for flow in self.flows])
        mixture = members.logsumexp(0) - math.log(len(self.flows))
        over_guess = mixture + (residual.square() + math.log(2 * math.pi)).sum(-1) / 2
        return over_guess - summary.cost(z).sum(-1) + self.prior.log_prob(theta)

    def loss(self, input: Tensor, condition: Tensor, **kwargs: Any) -> Tensor:
        return -self.log_prob(input.unsqueeze(0), condition)[0]


def _build_flow(
    settings: FlowSettings, parameters: int, context: int
) -> ConditionalDensityEstimator:
    # With its own standardization off, sbi takes only the shapes from these batches.
    shapes = torch.zeros(2, parameters), torch.zeros(2, context), "none", "none"
    if settings.builder == "maf":
        return build_maf(
            *shapes,
            settings.width,
            settings.transforms,
            num_blocks=settings.layers,
            dropout_probability=settings.dropout,
        )
    hidden = [settings.width] * settings.layers
    if settings.builder == "zuko_maf":
        flow = build_zuko_maf(*shapes, hidden, settings.transforms, activation=nn.SiLU)
    else:
        flow = build_zuko_nsf(
            *shapes, hidden, settings.transforms, num_bins=settings.bins, activation=nn.SiLU
        )
    # Start as the identity, so that a flow with nothing to learn leaves the first guess alone.
    for transform in flow.net.transform.transforms:
        for weights in transform.hyper[-1].parameters():
            nn.init.zeros_(weights)
    return flow
