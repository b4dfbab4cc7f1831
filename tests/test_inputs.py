import gzip

import numpy as np
import pytest
from astropy.table import Table

from helpers import CMASS_CUTS
from simbigflow.errors import InputError
from simbigflow.survey.catalog import read_sky_table
from simbigflow.survey.observed import read_observed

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


@pytest.mark.filterwarnings("ignore:File may have been truncated")
@pytest.mark.parametrize("name", ["a.fits", "a.fits.gz", "a.parquet"])
def test_binary_catalogs_whole_and_cut_short(name, tmp_path):
    values, path = np.random.default_rng(0).random(3000), tmp_path / name
    Table({"ra": values, "Dec": values, "z": values}).write(path)
    assert np.array_equal(read_sky_table(path)[0].dec, values)
    path.write_bytes(path.read_bytes()[:-9000])
    with pytest.raises(InputError, match=name):
        read_sky_table(path)


@pytest.mark.parametrize(
    ("where", "message"),
    [
        (lambda geometry, rng: CMASS_CUTS.scatter(20_000, rng), "lie outside survey.footprint"),
        (lambda geometry, rng: (np.full(20_000, 150.0), np.zeros(20_000)), "no galaxy"),
        (
            lambda geometry, rng: (
                np.array(sorted(zip(*geometry.scatter(40_000, rng), strict=True)))[:20_000].T
            ),
            "has no galaxies",
        ),
    ],
)
def test_a_catalog_must_match_its_mask(where, message, cmass_like, tmp_path):
    ra, dec = where(cmass_like, np.random.default_rng(1))
    Table({"RA": ra, "DEC": dec, "Z": np.full(20_000, 0.5)}).write(tmp_path / "a.fits")
    with pytest.raises(InputError, match=message):
        read_observed(tmp_path / "a.fits", [], cmass_like)
