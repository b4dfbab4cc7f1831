import gzip

import numpy as np
import pytest
from astropy.table import Table

from simbigflow.errors import InputError
from simbigflow.inputs import read_numbers
from simbigflow.survey.catalog import read_sky_table

CLEAN = "RA,DEC,Z,W\n350.5,-1.25,0.5,1\n10.25,20.5,0.55,1.5\n"
SAVED = {
    "lower case": CLEAN.lower().encode(),
    "RA from -180": CLEAN.replace("350.5", "-9.5").encode(),
    "title and comments": ("CMASS, with RA and Z\n\n# made today\n" + CLEAN + "# end\n\n").encode(),
    "commented header": ("# " + CLEAN.replace(",", "   ")).encode(),
    "tabs": CLEAN.replace(",", "\t").encode(),
    "spaces after commas": CLEAN.replace(",", ", ").encode(),
    "German spreadsheet": CLEAN.replace(",", ";").replace(".", ",").encode(),
    "Windows": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "units and quotes": CLEAN.replace("RA,DEC", '"RA [deg]","Dec (°)"').encode(),
    "a row of units": CLEAN.replace("W\n", "W\ndeg,deg,-,-\n").encode(),
    "an index column": b",RA,DEC,Z,W\n0,350.5,-1.25,0.5,1\n1,10.25,20.5,0.55,1.5\n",
    "names with a #": b"id,RA,DEC,Z,W\n#1,350.5,-1.25,0.5,1\nNGC #2,10.25,20.5,0.55,1.5 # odd\n",
    "names with a # and spaces": b"id RA DEC Z W\n#1 350.5 -1.25 0.5 1\n#2 10.25 20.5 0.55 1.5\n",
    "a # in a middle cell": b"RA,id,DEC,Z,W\n350.5,#1,-1.25,0.5,1#x\n10.25,#,20.5,0.55,1.5\n",
    "rows commented out": (CLEAN + "#1,2,0.5,1\n# 1,2,0.5,1\n#end, or so\n").encode(),
    "empty rows and columns": (CLEAN.replace("\n", ",,\n") + ",,,,,\n").encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_catalogs_as_people_save_them(way, tmp_path):
    (tmp_path / "a.csv").write_bytes(SAVED[way])
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(SAVED[way]))
    for name in ("a.csv", "a.csv.gz"):
        catalog, _ = read_sky_table(tmp_path / name, ["W"])
        found = np.array([catalog.ra, catalog.dec, catalog.z, catalog.weight])
        assert found.T.tolist() == [[350.5, -1.25, 0.5, 1], [10.25, 20.5, 0.55, 1.5]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("RA,DEC,Z,W\n", "no rows"),
        (CLEAN.replace("DEC", "DE"), "has no column DEC; its columns are: RA, DE, Z, W"),
        (CLEAN.replace("0.55", "nan"), "Z must be a finite number, but is nan in data row 2"),
        (CLEAN.replace("10.25", "00:41:00"), "RA must be a finite number, but is 00:41:00"),
        (CLEAN.replace("350.5", "#N/A"), "RA must be a finite number"),
        ("id,RA,DEC,Z,W\n#1,1,2,,1\n", "Z must be a finite number"),
        (CLEAN + CLEAN, "RA must be a finite number, but is RA"),
        (CLEAN.replace("RA,", "RA (rad),"), "has the wrong unit"),
        (CLEAN.replace("W\n", "W\nhours,deg,-,-\n"), "has the wrong unit"),
        (CLEAN[:-10], "in data row 2"),
        (CLEAN.replace("0.55", "165000"), "Z must be a redshift"),
        (CLEAN.replace("1.5\n", "-99\n"), "W must be 0 or more"),
        (CLEAN.replace("W\n", "z\n"), "more than one column is called Z"),
        (CLEAN.replace(".", ","), "names 4 columns|Expected"),
    ],
)
def test_bad_catalogs_are_explained(text, message, tmp_path):
    (tmp_path / "bad.csv").write_text(text)
    with pytest.raises(InputError, match=f"bad.csv.*({message})"):
        read_sky_table(tmp_path / "bad.csv", ["W"])


@pytest.mark.parametrize(
    ("unit", "is_right"),
    [(unit, True) for unit in ("km/s", "km s^-1", "km s-1", "km.s**-1", "peculiar km/sec", "-")]
    + [(unit, False) for unit in ("100 km/s", "m/s", "cm s-1", "Mpc/h", "km/s/sqrt(a)", "c")],
)
def test_a_velocitys_unit_is_read(unit, is_right, tmp_path):
    (tmp_path / "a.csv").write_text(f"x,vx [{unit}]\n1,2\n")
    if is_right:
        assert read_numbers(tmp_path / "a.csv", ["x", "vx"])["vx"] == [2]
    else:
        with pytest.raises(InputError, match="wrong unit"):
            read_numbers(tmp_path / "a.csv", ["x", "vx"])


@pytest.mark.filterwarnings("ignore:File may have been truncated")
@pytest.mark.parametrize("name", ["a.fits", "a.fits.gz", "a.parquet"])
def test_binary_catalogs_whole_and_cut_short(name, tmp_path):
    values, path = np.random.default_rng(0).random(3000), tmp_path / name
    Table({"ra": values, "Dec": values, "z": values}).write(path)
    assert np.array_equal(read_sky_table(path)[0].dec, values)
    path.write_bytes(path.read_bytes()[:-9000])
    with pytest.raises(InputError, match=name):
        read_sky_table(path)
