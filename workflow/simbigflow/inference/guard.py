"""Whether a data vector is like the training mocks and, if not, which part of it is off."""

import warnings

import numpy as np
import torch
from torch import Tensor, nn

from simbigflow.inference.features import Features, Whitening
from simbigflow.inference.recipes import BANDS
from simbigflow.table import Layout

__all__ = ["Guard"]

FALSE_ALARMS = 0.01  # the share of the mocks that is flagged, over all the scores
_FOLDS = 4
_TAIL = 8  # degrees of freedom
_LEAST_LIMIT = 1.0
_MAX_ROWS = 12_000


class Guard(nn.Module):
    """A Gaussian mixture of the mocks' features and roughness.

    A vector is scored by chi^2 in its likeliest component: as a whole, for each part given
    all the others, and by the gain from halving or doubling a statistic. Each limit is set by
    mocks of simulations that the mixture did not see, so it does not rest on the features being
    Gaussian. A flaw that looks like other parameters passes.
    """

    log_weights: Tensor
    means: Tensor
    precisions: Tensor
    limits: Tensor

    def __init__(self, layout: Layout, rows: int) -> None:
        super().__init__()
        self.features = features = Features(layout, BANDS)
        size = features.size + len(layout.scales)
        self._parts = features.parts | {
            f"the scatter of {name}": slice(index, index + 1)
            for index, name in enumerate(layout.scales, features.size)
        }
        self._labels = ["", *(text for each in features.reducers.values() for text in each.labels)]
        self._labels += [""] * len(layout.scales)
        components = int(np.clip(min(rows, _MAX_ROWS) / (16 * size), 1, 16))
        self.whitening = Whitening(size)
        self.register_buffer("log_weights", torch.zeros(components))
        self.register_buffer("means", torch.zeros(components, size))
        self.register_buffer("precisions", torch.zeros(components, size, size))
        self.register_buffer("limits", torch.zeros(len(self._parts) + 1 + len(layout.scales)))

    def fit(self, data: Tensor, simulations: np.ndarray) -> None:
        chosen = torch.randperm(len(data))[:_MAX_ROWS]
        data, fold = data[chosen], torch.from_numpy(simulations % _FOLDS)[chosen]
        self.features.fit(data)
        self.whitening.fit(self._describe(data))
        values, scores = self.whitening(self._describe(data)), []
        for index in fold.unique():
            self._fit_mixture(values[fold != index])
            scores.append(self._scores(data[fold == index])[0])
        self._fit_mixture(values)
        limits = torch.cat(scores).quantile(1 - FALSE_ALARMS / len(self.limits), 0)
        # Few simulations sample the tail poorly, so their limits get a margin.
        self.limits = limits.clamp(min=_LEAST_LIMIT) * (1 + 10 / (simulations.max() + 1))

    def objections(self, data: Tensor) -> list[list[str]]:
        """For each data vector, a phrase for each part that is off, the worst first."""
        scores, pulls = self._scores(data)
        excess = (scores / self.limits).nan_to_num(nan=torch.inf)
        found: list[list[str]] = [[] for _ in data]
        for row in (excess > 1).any(1).nonzero()[:, 0].tolist():
            phrases = [
                f"{name} is off{self._labels[part.start + int(pulls[row, part].abs().argmax())]}"
                for name, part in self._parts.items()
            ]
            phrases += [f"{name} is off by a factor" for name in self.features.layout.scales]
            worst_first = excess[row, :-1].argsort(descending=True).tolist()
            over = [index for index in worst_first if excess[row, index] > 1]
            found[row] = [phrases[index] for index in over[:3] or worst_first[:1]]
        return found

    def _describe(self, data: Tensor) -> Tensor:
        return torch.cat([self.features(data), self.features.roughness(data)], -1)

    def _fit_mixture(self, values: Tensor) -> None:
        from sklearn.mixture import GaussianMixture
        from threadpoolctl import threadpool_limits

        mixture = GaussianMixture(len(self.means), reg_covar=1e-4, max_iter=25, random_state=0)
        with warnings.catch_warnings(action="ignore"), threadpool_limits(torch.get_num_threads()):
            mixture.fit(values.double().numpy())  # a rough fit will do: the limits are measured
        self.means = torch.from_numpy(mixture.means_).float()
        self.precisions = torch.from_numpy(mixture.precisions_).float()
        volumes = np.linalg.slogdet(mixture.precisions_)[1] / 2
        self.log_weights = torch.from_numpy(np.log(mixture.weights_) + volumes).float()

    def _scores(self, data: Tensor) -> tuple[Tensor, Tensor]:
        """The scores, with the whole's last, and each feature's pull given all the others."""
        best, slope, total, cost = self._likeliest(data)
        scores = []
        for part in self._parts.values():
            covariance = torch.linalg.inv(self.precisions[:, part, part])[best]
            scores.append(torch.einsum("ri,rij,rj->r", slope[:, part], covariance, slope[:, part]))
        for name in self.features.layout.scales:
            scaled = data.repeat(2, 1, 1)
            scaled[..., self.features.layout.entries(name)] *= torch.tensor([0.5, 2])[:, None, None]
            scores.append(cost - torch.minimum(*(self._likeliest(each)[3] for each in scaled)))
        pulls = slope / self.precisions.diagonal(dim1=1, dim2=2)[best].sqrt()
        return torch.stack([*scores, total], 1), pulls

    def _likeliest(self, data: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Each vector's component, and there: precision x offset, chi^2, and -2 log density."""
        offsets = self.whitening(self._describe(data)) - self.means[:, None]
        slopes = offsets @ self.precisions
        totals = (offsets * slopes).sum(-1)
        # Student's t, so that the sparsest, noisiest mocks do not set the limits on costs.
        costs = (_TAIL + offsets.shape[-1]) * (totals / _TAIL).log1p()
        cost, best = (costs - 2 * self.log_weights[:, None]).min(0)
        rows = torch.arange(len(data))
        return best, slopes[best, rows], totals[best, rows], cost
