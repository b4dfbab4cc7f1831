"""An Optuna search for a recipe's settings. Jobs search independently of each other."""

import hashlib
import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import optuna
import torch
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend
from optuna.trial import TrialState

from simbigflow.inference.recipes import Recipe, choose_recipe
from simbigflow.inference.training import train
from simbigflow.seeds import Seeds
from simbigflow.store import PathLike, write_json
from simbigflow.table import Table

__all__ = ["search"]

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
    version: object = None,
    **options: Any,
) -> None:
    """Write the settings with the best log posterior of unseen simulations, `held_out` aside.

    The first trial of job 0 is the recipe as it stands. `options` go to `train`. A search that
    was stopped goes on from a journal beside `out`, if the table, the settings and the code's
    `version` are still the same.
    """
    table, _ = Table(table_path).split(held_out)
    _, scored = table.split(_SCORED)
    base = choose_recipe(recipe, int(table.simulations().max()) + 1, len(table))
    settings = [
        k_max,
        job,
        trials,
        asdict(base),
        seed,
        held_out,
        options.get("max_epochs"),
        version,
    ]
    journal = _journal(table_path, out, settings)

    def log_posterior(tried: Recipe) -> float:
        model = train(table, k_max, recipe=tried, seed=seed, held_out=_SCORED, **options)
        theta, data = (
            torch.from_numpy(x).float()
            for x in (scored.truths(model.priors), scored.data(model.layout))
        )
        with torch.no_grad():
            return float(-model.estimator.loss(theta, data).nan_to_num(1e3).clamp(max=1e3).mean())

    storage = JournalStorage(JournalFileBackend(str(journal)))
    study = optuna.create_study(
        storage=storage, study_name="search", direction="maximize", load_if_exists=True
    )
    for stopped in study.get_trials(states=[TrialState.RUNNING]):
        study.tell(stopped.number, state=TrialState.FAIL)
    for number in range(len(study.get_trials(states=[TrialState.COMPLETE])), trials):
        # With a seed for each trial, a resumed search draws what an unbroken one would have.
        stream = Seeds(seed, "search", job, number).stream("trial")
        study.sampler = optuna.samplers.TPESampler(
            n_startup_trials=max(2, trials // 3), seed=int(stream.integers(2**31))
        )
        trial = study.ask()
        tried = base if job == number == 0 else _suggest(trial, base)
        trial.set_user_attr("recipe", asdict(tried))
        study.tell(trial, score := log_posterior(tried))
        print(f"trial {number}: {score:.3f} with {trial.params}")
    content = {"score": study.best_value, "recipe": study.best_trial.user_attrs["recipe"]}
    write_json(out, "search", content)
    journal.unlink()


def _journal(table_path: PathLike, out: PathLike, settings: list[Any]) -> Path:
    """The file for this table and these settings, ready to go on with. Any other is deleted."""
    with Path(table_path).open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(json.dumps(settings, sort_keys=True).encode())
    out = Path(out)
    journal = out.with_name(f"{out.stem}.{digest.hexdigest()[:16]}.journal")
    out.parent.mkdir(parents=True, exist_ok=True)
    for other in set(out.parent.glob(f"{out.stem}.*.journal*")) - {journal}:
        other.unlink()  # a killed job's lock too
    with journal.open("ab+") as file:
        file.seek(0)
        file.truncate(file.read().rfind(b"\n") + 1)  # a kill can leave half a line
    return journal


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
