"""An output never replaces an input, nor a result of another kind."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from astropy.table import Table

from helpers import scattered_halos
from inputs import write_fof
from simbigflow.cli import main
from simbigflow.store import write_columns

COMMANDS = [
    ["power", "given", "other"],
    ["power", "other", "given"],
    ["bispectrum", "other", "given"],
    ["halos", "given"],
    ["box-power", "given"],
    ["train", "given"],
    ["sample", "given", "other"],
    ["sample", "other", "given"],
]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("out", ["given", "folder/../given", "symlink", "hard_link"])
@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_an_output_that_names_an_input_is_refused(command, out):
    Path("given").write_text("precious")
    Path("folder").mkdir()
    Path("symlink").symlink_to("given")
    Path("hard_link").hardlink_to("given")
    with pytest.raises(SystemExit, match="is the input given"):
        main([*command, "--out", out])
    assert Path(out).read_text() == "precious"


@pytest.mark.parametrize("given", ["groups", "groups/group_tab_003.0"])
def test_a_part_of_an_input_is_refused(given):
    write_fof(Path("groups"), scattered_halos(50), parts=2)
    with pytest.raises(SystemExit, match="would be overwritten"):
        main(["halos", given, "--out", "groups/group_tab_003.1"])


@pytest.mark.parametrize(
    ("out", "kind"),
    [
        ("flow.npz", "model"),
        ("mocks.parquet", "table"),
        ("own.parquet", "Parquet"),
        ("galaxies.csv", "catalog"),
        ("galaxies.fits", "FITS"),
    ],
)
def test_another_kind_of_file_is_not_replaced(out, kind):
    np.savez("flow.npz", weights=np.ones(3))
    write_columns("mocks.parquet", {"nbar": np.ones(3)}, "table", {})
    catalog = pd.DataFrame({"ra": [1.0], "Dec": [2.0], "z": [0.5]})
    catalog.to_parquet("own.parquet")
    catalog.to_csv("galaxies.csv")
    Table.from_pandas(catalog).write("galaxies.fits")
    with pytest.raises(SystemExit, match=f"is a {kind} file, which a halos file would overwrite"):
        main(["halos", "absent", "--out", out])


def test_a_command_replaces_its_own_earlier_result():
    write_fof(Path("groups"), scattered_halos(5000))
    for _ in range(2):
        main(["halos", "groups", "--redshift", "0.5", "--box-size", "250", "--out", "h.parquet"])
    assert len(pd.read_parquet("h.parquet")) == 5000
