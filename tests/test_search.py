import json
from contextlib import nullcontext

import pytest

from inference_helpers import toy_columns, write_toy
from simbigflow.inference import search as module
from simbigflow.inference import train
from simbigflow.inference.recipes import best_recipe


@pytest.fixture
def attempt(tmp_path, monkeypatch):
    """Search for at most `stop_after` trials, and return the recipes that were trained."""
    model = train(write_toy(tmp_path / "table", toy_columns(8, 2)), 0.1, max_epochs=1)

    def attempt(stop_after=None, **changes):
        tried = []

        def stand_in(table, k_max, recipe, **options):
            if len(tried) == stop_after:
                raise KeyboardInterrupt
            tried.append(recipe)
            return model

        monkeypatch.setattr(module, "train", stand_in)
        settings = {"job": 0, "trials": 5, "recipe": "default", "seed": 1, "held_out": 0.1}
        with pytest.raises(KeyboardInterrupt) if stop_after else nullcontext():
            module.search(tmp_path / "table", 0.1, tmp_path / "out/0.json", **settings | changes)
        return tried

    return attempt


def test_a_stopped_search_goes_on_as_if_unbroken(attempt, tmp_path):
    unbroken, result = attempt(), json.loads((tmp_path / "out/0.json").read_text())
    assert len(set(map(repr, unbroken))) == 5
    first = attempt(stop_after=2)
    (journal,) = tmp_path.glob("out/*.journal")
    journal.write_text(journal.read_text() + '{"op_code": 4, "wor')
    assert first + attempt(stop_after=1) + attempt() == unbroken
    assert json.loads((tmp_path / "out/0.json").read_text()) == result
    assert best_recipe([tmp_path / "out/0.json"]) == unbroken[0]


@pytest.mark.parametrize("changes", [{}, {"seed": 2}, {"max_epochs": 3}, {"version": 2}])
def test_a_stale_journal_is_not_used(changes, attempt, tmp_path):
    attempt(stop_after=2)
    if not changes:
        write_toy(tmp_path / "table", toy_columns(8, 2, seed=1))
    assert len(attempt(**changes)) == 5
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["0.json"]
