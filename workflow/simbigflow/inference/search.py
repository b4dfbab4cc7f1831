"""An Optuna search for a recipe's settings. Jobs search independently of each other."""

import json
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import optuna
import torch

from simbigflow.inference.recipes import Recipe, choose_recipe
from simbigflow.inference.table import Table
from simbigflow.inference.training import train
from simbigflow.store import PathLike, check_header, header, whole_file

__all__ = ["best_recipe", "search"]

_SCORED = 0.125  # share of the simulations that judges each trial


def search(
    table_path: PathLike,
    k_max: float,
    out: PathLike,
    *,
    job: int,
    trials: int,
    recipe: str,
    seed: int,
    held_out: float,
    **options: Any,
) -> None:
    """Write the settings with the best log posterior of unseen simulations, `held_out` aside.

    The first trial of job 0 is the recipe as it stands. `options` go to `train`.
    """
    table, _ = Table(table_path).split(held_out)
    _, scored = table.split(_SCORED)
    base = choose_recipe(recipe, int(table.simulations().max()) + 1)
    tried: list[Recipe] = []

    def log_posterior(trial: optuna.Trial) -> float:
        tried.append(base if job == trial.number == 0 else _suggest(trial, base))
        model = train(table, k_max, recipe=tried[-1], seed=seed, held_out=_SCORED, **options)
        theta, data = (
            torch.from_numpy(x).float()
            for x in (scored.parameters(model.priors), scored.data(model.layout))
        )
        with torch.no_grad():
            return float(-model.estimator.loss(theta, data).nan_to_num(1e3).clamp(max=1e3).mean())

    sampler = optuna.samplers.TPESampler(
        n_startup_trials=max(2, trials // 3), seed=1000 * seed % 2**31 + job
    )
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for _ in range(trials):
        trial = study.ask()
        study.tell(trial, score := log_posterior(trial))
        print(f"trial {trial.number}: {score:.3f} with {trial.params}")
    content = {"score": study.best_value, "recipe": asdict(tried[study.best_trial.number])}
    with whole_file(out) as partial:
        partial.write_text(json.dumps(header("search", content), indent=2) + "\n")


def best_recipe(paths: Iterable[PathLike]) -> Recipe:
    results = [check_header(path, json.loads(Path(path).read_text()), "search") for path in paths]
    return Recipe.from_dict(max(results, key=lambda result: result["score"])["recipe"])


def _suggest(trial: optuna.Trial, base: Recipe) -> Recipe:
    if base.compression is None:  # the ranges of Hahn et al. (2022)
        rate = trial.suggest_float("learning_rate", 5e-6, 1e-3, log=True)
        flow = replace(
            base.flow,
            transforms=trial.suggest_int("transforms", 2, 10),
            layers=trial.suggest_int("blocks", 2, 10),
            width=trial.suggest_int("units", 64, 512, log=True),
            dropout=trial.suggest_float("dropout", 0, 0.3),
            schedule=replace(base.flow.schedule, learning_rate=rate),
        )
        return replace(base, flow=flow)
    schedule = replace(
        base.compression.schedule,
        learning_rate=trial.suggest_float("learning_rate", 1e-3, 2e-2, log=True),
        decay=trial.suggest_float("decay", 1, 40, log=True),
        epochs=trial.suggest_int("epochs", 30, 150, log=True),
    )
    compression = replace(
        base.compression,
        width=trial.suggest_int("units", 64, 384, log=True),
        layers=trial.suggest_int("layers", 2, 5),
        schedule=schedule,
    )
    flow = replace(base.flow, transforms=trial.suggest_int("transforms", 2, 5))
    return replace(base, flow=flow, compression=compression)
