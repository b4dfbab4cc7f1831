"""Gradient descent on one network, where held-out simulations may say when to stop."""

import copy
import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from tqdm.auto import tqdm

from simbigflow.inference.recipes import Schedule

__all__ = ["descend"]


def descend(
    network: nn.Module,
    loss: Callable[[Tensor, Tensor], Tensor],
    examples: tuple[Tensor, Tensor],
    training: Tensor,
    validation: Tensor | None,
    schedule: Schedule,
    label: str,
) -> None:
    """Minimize the mean of `loss(targets, inputs)` over the rows marked in `training`.

    `examples` are the (targets, inputs) of all rows. `network` is left at the epoch that did best
    on the `validation` rows or, without them, at the last.
    """
    rows = torch.nonzero(training)[:, 0]
    batches = math.ceil(len(rows) / schedule.batch_size)
    weights = list(network.parameters())
    optimizer = torch.optim.AdamW(
        weights, schedule.learning_rate, weight_decay=schedule.decay / batches, fused=True
    )
    held_out = None if validation is None else [values[validation] for values in examples]
    targets, inputs = examples

    def score() -> float:
        if held_out is None:
            return math.inf
        network.eval()
        with torch.no_grad():
            return float(loss(*held_out).mean())

    best, best_epoch, best_state = score(), 0, copy.deepcopy(network.state_dict())
    with tqdm(range(schedule.epochs), label, unit="epoch", leave=False, disable=None) as progress:
        for epoch in progress:
            network.train()
            for step, batch in enumerate(rows[torch.randperm(len(rows))].tensor_split(batches)):
                if schedule.patience is None:
                    done = (epoch + (step + 0.5) / batches) / schedule.epochs
                    optimizer.param_groups[0]["lr"] = schedule.learning_rate * _one_cycle(done)
                optimizer.zero_grad()
                loss(targets[batch], inputs[batch]).mean().backward()
                nn.utils.clip_grad_norm_(weights, 5.0, foreach=True)
                optimizer.step()
            if held_out is None:
                continue
            current = score()
            if current < best or math.isnan(best):
                best, best_epoch, best_state = current, epoch, copy.deepcopy(network.state_dict())
            progress.set_postfix(held_out_loss=f"{best:.3f}", refresh=False)
            if schedule.patience is not None and epoch - best_epoch >= schedule.patience:
                break
    if held_out is not None:
        network.load_state_dict(best_state)


def _one_cycle(done: float) -> float:
    """Up over the first tenth of the steps, then down to zero."""
    return min(done / 0.1, (1 - done) / 0.9)
