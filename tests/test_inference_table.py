import numpy as np
import pytest

from inference_helpers import K, toy_columns, write_toy
from simbigflow.errors import InputError
from simbigflow.inference import train
from simbigflow.standard import PAPER_PRIORS
from simbigflow.table import Table


def with_row(values, new):
    return [*values[:2], new, *values[3:]]


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("p2", None, "no column p2"),
        ("sim", None, "no column sim"),
        ("alpha", None, "no column alpha"),
        ("p0", lambda v: with_row(v, v[2] * np.nan), "p0 is NaN or infinite in row 2"),
        ("p0", lambda v: v * 1e40, "p0 is beyond"),
        ("h", lambda v: with_row(v, None), "h is NaN or infinite in row 2"),
        ("p4", lambda v: with_row(v, v[2][:-1]), "p4 has another length .* in row 2"),
        ("p4", lambda v: with_row(v, None), "p4 is empty in row 2"),
        ("p4", lambda v: v[:, :-1], "p4 has 19 entries for 20 bins"),
        ("p4", lambda v: v[:, 0], "lists are expected"),
        ("k", lambda v: with_row(v, 2 * K), "k differs from row 0's in row 2"),
        ("k", lambda v: v[:, ::-1], "increasing"),
        ("nbar", lambda v: with_row(v, 0.0), "nbar is not positive in row 2"),
        ("nbar", lambda v: v.astype(str), "numbers are expected"),
        ("omega_m", lambda v: with_row(v, 0.51), "omega_m is outside its prior .* in row 2"),
        ("sim", lambda v: v % 4, "too few simulations: 4"),
        ("sim", lambda v: with_row(v, None), "sim is missing in row 2"),
    ],
)
def test_a_bad_table_is_named_with_its_fault(tmp_path, name, change, cause):
    columns = toy_columns(6, 2)
    values = columns.pop(name)
    if change:
        columns[name] = change(values)
    with pytest.raises(InputError, match=rf"bad\.parquet: .*{cause}"):
        train(write_toy(tmp_path / "bad.parquet", columns), 0.1)


@pytest.mark.parametrize(
    ("metadata", "settings", "cause"),
    [
        ({}, {"k_max": 0.11}, "past the last bin"),
        ({"k_max": 0.1}, {"k_max": 0.101}, "past the last bin"),
        ({}, {"k_max": 0.004}, "fewer than two bins"),
        ({}, {"recipe": "best"}, "choose from default, paper"),
        ({}, {"device": "abacus"}, "device 'abacus'"),
        ({}, {"max_epochs": 0}, "at least 1"),
        ({"priors": {"h": [0.9, 0.5]}}, {}, r"h: \[0.9, 0.5\] must rise"),
        ({"priors": {"h": [0.69, 0.7]}}, {}, "h is outside its prior"),
    ],
)
def test_bad_settings_are_refused(tmp_path, metadata, settings, cause):
    table = write_toy(tmp_path / "table.parquet", toy_columns(6, 2), **metadata)
    with pytest.raises(InputError, match=cause):
        train(table, **{"k_max": 0.1} | settings)


def test_there_must_be_something_to_infer(tmp_path):
    priors = dict.fromkeys(PAPER_PRIORS, 1.0)
    table = write_toy(tmp_path / "table.parquet", toy_columns(6, 1, priors=priors), priors=priors)
    with pytest.raises(InputError, match="every parameter is fixed"):
        train(table, 0.1)


def test_the_data_vector_is_nbar_and_the_bins_below_k_max(tmp_path):
    columns = toy_columns(3, 1)
    columns["p4"][:, -1] = np.nan  # past the cut, so of no concern
    table = Table(write_toy(tmp_path / "table.parquet", columns))
    expected = np.column_stack([columns["nbar"], *(columns[p][:, :10] for p in ("p0", "p2", "p4"))])
    np.testing.assert_array_equal(table.data(table.layout(0.05)), expected)


@pytest.mark.parametrize("change", [lambda k: 1.002 * k, lambda k: 0.7 * k, lambda k: k + 0.005])
def test_other_bins_than_the_models_are_refused(tmp_path, change):
    columns = toy_columns(1, 1)
    layout = Table(write_toy(tmp_path / "table.parquet", columns)).layout(0.05)
    other = Table(write_toy(tmp_path / "other.parquet", columns | {"k": change(columns["k"])}))
    with pytest.raises(InputError, match=r"other\.parquet: its k bins differ"):
        other.data(layout)
