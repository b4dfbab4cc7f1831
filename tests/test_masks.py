import gzip

import numpy as np
import pymangle
import pytest
from astropy.table import Table

from helpers import CMASS_CUTS
from inputs import circle
from simbigflow.errors import InputError
from simbigflow.survey import mangle
from simbigflow.survey.geometry import Geometry
from simbigflow.survey.mangle import read_polygons, write_polygons
from simbigflow.survey.mask import Mask
from simbigflow.survey.pymangle_check import compare_with_pymangle
from simbigflow.survey.sky import Cuts, directions

WHOLE_SKY = Cuts((0, 360), (-90, 90), (0, 1))


def last_first(path, folder):
    """pymangle takes the first of overlapping polygons, and eBOSS's mask has some."""
    preamble, *polygons = gzip.decompress(path.read_bytes()).rstrip().split(b"\npolygon")
    (folder / "plain.ply").write_bytes(b"\npolygon".join([preamble, *polygons[::-1]]) + b"\n")
    return pymangle.Mangle(str(folder / "plain.ply"))


def test_builtin_masks_resemble_cmass_and_match_pymangle(builtin_masks, cmass_like):
    ra, dec = CMASS_CUTS.scatter(10_000, np.random.default_rng(1))
    footprint, veto = (pymangle.Mangle(str(path)) for path in builtin_masks)
    weight, vetoed = footprint.weight(ra, dec).astype(float), veto.contains(ra, dec)
    assert cmass_like.completeness(ra, dec) == pytest.approx(weight * ~vetoed)
    assert cmass_like.bounds.holds_sky(ra, dec)[weight > 0].all()
    assert cmass_like.area * (180 / np.pi) ** 2 == pytest.approx(1800, rel=0.05)
    assert vetoed[weight > 0].mean() == pytest.approx(0.1, abs=0.025)


@pytest.mark.parametrize("seed", range(4))
def test_random_polygons_match_pymangle(seed, tmp_path):
    rng = np.random.default_rng(seed)
    polygons = []
    for _ in range(12):
        count = rng.integers(2, 6)
        cm = rng.uniform(0, 1.2, count) * rng.choice([-1, 1], count)
        caps = np.column_stack([directions(*WHOLE_SKY.scatter(count, rng)).T, cm])
        polygons.append((caps, rng.uniform(0.1, 1), 1.0))
    write_polygons(tmp_path / "random.ply", polygons)
    cuts = [Cuts((-40, 30), (-90, -50), (0, 1)), Cuts((170, 250), (-10, 15), (0, 1))][seed % 2]
    ra, dec = cuts.scatter(50_000, rng)
    # pymangle takes the first of overlapping polygons.
    write_polygons(tmp_path / "reversed.ply", polygons[::-1])
    expected = pymangle.Mangle(str(tmp_path / "reversed.ply")).weight(ra, dec).astype(float)
    found = Mask.from_files(tmp_path / "random.ply", [], cuts).weight(ra, dec)
    assert np.allclose(found, expected)


@pytest.mark.parametrize(
    "name", ["boss/boss_geometry_2014_05_28.ply.gz", "formats/mangle/mask_DR14_LRG_S.ply.gz"]
)
def test_real_masks_match_pymangle(name, public_data, tmp_path):
    ra, dec = CMASS_CUTS.scatter(300_000, np.random.default_rng(2))
    expected = last_first(public_data / name, tmp_path).weight(ra, dec).astype(float)
    assert expected.any()
    assert np.allclose(
        Mask.from_files(public_data / name, [], CMASS_CUTS).weight(ra, dec), expected
    )


@pytest.mark.parametrize(
    ("name", "count", "cuts"),
    [
        ("allsky3s.pol", 64, Cuts((-30, 60), (-40, 40), (0, 1))),
        ("icosahedron.pol", 20, Cuts((100, 200), (20, 90), (0, 1))),
        ("window.dr6safe0.slice.ply.gz", 5140, Cuts((-40, 20), (12, 17), (0, 1))),
        ("mask_DR14_LRG_S.ply.gz", 12098, None),
        ("pydl_polygon.ply", 4, None),
        ("pydl_polygon.fits", 20, None),
    ],
)
def test_every_public_mangle_file_loads(name, count, cuts, public_data):
    (polygons,) = read_polygons(public_data / "formats/mangle" / name)
    assert len(polygons.weight) == count
    if cuts:
        ra, dec = cuts.scatter(1000, np.random.default_rng(3))
        away, cm = 1 - polygons.caps[:, :3] @ directions(ra, dec), polygons.caps[:, 3:]
        inside = np.logical_and.reduceat(
            np.where(cm < 0, away > -cm, away < cm), polygons.starts[:-1]
        )
        expected = polygons.weight[::-1][inside[::-1].argmax(axis=0)] * inside.any(axis=0)
        found = Mask.from_files(public_data / "formats/mangle" / name, [], cuts).weight(ra, dec)
        assert expected.any()
        assert np.allclose(found, expected)


def test_chunks_and_line_endings_change_nothing(builtin_masks, tmp_path, monkeypatch):
    (whole,) = read_polygons(builtin_masks[0])
    saved = b"\xef\xbb\xbf" + builtin_masks[0].read_bytes().replace(b"\n", b"\r\n").rstrip()
    (tmp_path / "windows.ply.gz").write_bytes(gzip.compress(saved))
    monkeypatch.setattr(mangle, "_CHUNK", 4001)
    chunks = list(read_polygons(tmp_path / "windows.ply.gz"))
    assert len(chunks) > 10
    assert np.array_equal(np.concatenate([chunk.caps for chunk in chunks]), whole.caps)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: "", "is empty"),
        (lambda text: text[: len(text) // 2], "cut short"),
        (lambda text: text[: text.rindex("polygon")], "its header says"),
        (lambda text: text.replace("1.0000000000000000e+00", "nan", 1), "NaN"),
        (lambda text: text.replace("weight,", "wieght,", 1), "wieght.* neither a polygon's header"),
        (lambda text: text[text.index("polygon 0") + 1 :], "caps before any header"),
        (lambda text: "circle 0 1 1\n 10 20 1\n", "circle format"),
    ],
)
def test_damaged_masks_are_refused(damage, message, builtin_masks, tmp_path):
    (tmp_path / "bad.ply").write_text(damage(builtin_masks[0].read_text()))
    with pytest.raises(InputError, match=f"bad.ply.*{message}"):
        Geometry.from_files(tmp_path / "bad.ply", [], CMASS_CUTS)


def test_a_footprint_outside_the_cuts_is_refused(builtin_masks):
    with pytest.raises(InputError, match=r"inside survey\.cuts"):
        Geometry.from_files(builtin_masks[0], [], Cuts((100, 200), (0, 40), (0.4, 0.6)))


def test_the_comparison_with_pymangle_notices_a_difference(builtin_masks, cmass_like):
    assert "agree" in compare_with_pymangle(cmass_like, builtin_masks[0], builtin_masks[1:])
    with pytest.raises(InputError, match="pymangle reads them otherwise"):
        compare_with_pymangle(cmass_like, builtin_masks[0], [])


NEAR_ZERO = Cuts((-15, 15), (-15, 15), (0, 1))


@pytest.mark.parametrize(
    ("name", "area"), [("hole", 0.09425), ("caps_only", 0.12566), ("bare_numbers", 0.12566)]
)
def test_areas_of_the_small_cases(name, area, public_data):
    path = public_data / f"cases/{name}.ply"
    geometry = Geometry.from_files(path, [], NEAR_ZERO)
    assert geometry.area == pytest.approx(area, rel=2e-3)
    compare_with_pymangle(geometry, path, [])


@pytest.mark.parametrize("preamble", ["", "pixelization 1s\n"])
@pytest.mark.parametrize("chunk", [1 << 20, 150])
def test_the_later_polygon_wins(preamble, chunk, tmp_path, monkeypatch):
    monkeypatch.setattr(mangle, "_CHUNK", chunk)
    path, text = tmp_path / "rings.ply", "3 polygons\n" + preamble
    for number, (radius, weight) in enumerate([(9, 0.9), (6, 0), (3, 0.5)]):
        text += (
            f"polygon {number} ( 1 caps, {weight} weight, {int(bool(preamble))} pixel, 1 str):\n"
        )
        text += " ".join(map(str, circle(40, 30, radius)[0][0])) + "\n"
    path.write_text(text)
    geometry = Geometry.from_files(path, [], Cuts((25, 55), (15, 45), (0, 1)))
    assert geometry.completeness([40] * 4, [31, 34, 37, 40]).tolist() == [0.5, 0, 0.9, 0]
    assert "agree" in compare_with_pymangle(geometry, path, [])


def test_a_veto_polygon_vetoes_whatever_its_weight(tmp_path):
    write_polygons(tmp_path / "footprint.ply", [circle(0, 0, 10)])
    vetoes = [(circle(ra, 0, 1)[0], weight, 1) for ra, weight in ((2, 0), (5, 1))]
    write_polygons(tmp_path / "veto.ply", vetoes)
    mask = Mask.from_files(tmp_path / "footprint.ply", [tmp_path / "veto.ply"], NEAR_ZERO)
    assert mask.weight([2, 5, 8], [0, 0, 0]).tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("header", "weight", "pixel"),
    [
        ("polygon 7 ( 2 caps ):", 1, 0),
        ("polygon 7 (2 caps, 0.25 str)", 1, 0),
        ("polygon 7 ( 2 caps, 3 pixel, 0.25 str):", 1, 3),
        ("polygon 7 ( 2 caps, 0.5 weight, 1 str):", 0.5, 0),
        ("polygon 7 ( 2 caps, 5e-1 weight, 3 pixel):", 0.5, 3),
        ("polygon 7 2", 1, 0),
        ("polygon\t7\t2\t0.5", 0.5, 0),
        ("7 2", 1, 0),
        ("7 2 0.5 0.25", 0.5, 0),
        (" 7 2 0.5 3 0.25", 0.5, 3),
    ],
)
def test_short_headers(header, weight, pixel, tmp_path, monkeypatch):
    monkeypatch.setattr(mangle, "_CHUNK", 101)
    polygon = f"{header}\n1 0 0 1\n0 1 0 -0.5\n\n"
    (tmp_path / "short.ply").write_text("9 polygons\npixelization 1s\n" + 9 * polygon)
    chunks = list(read_polygons(tmp_path / "short.ply"))
    assert [(w, p) for c in chunks for w, p in zip(c.weight, c.pixel, strict=True)] == 9 * [
        (weight, pixel)
    ]
    assert np.vstack([c.caps for c in chunks]).tolist() == 9 * [[1, 0, 0, 1], [0, 1, 0, -0.5]]


def test_fits_polygons_have_their_stated_areas(public_data):
    path, cuts = public_data / "formats/mangle/pydl_polygon.fits", Cuts((268, 276), (0, 5), (0, 1))
    geometry = Geometry.from_files(path, [], cuts)
    assert geometry.area == pytest.approx(Table.read(path)["STR"].sum(), rel=0.01)
    assert "not compared" in compare_with_pymangle(geometry, path, [])


def test_fits_polygons_use_only_the_caps_that_they_name(tmp_path):
    caps = np.vstack([circle(0, 0, radius)[0] for radius in (8, 2, 5, 1)])
    columns = {"XCAPS": [caps[:, :3]], "CMCAPS": [caps[:, 3]], "NCAPS": [3], "WEIGHT": [0.5]}
    Table(columns | {"USE_CAPS": np.array([0b1101], np.uint32)}).write(tmp_path / "a.fits.gz")
    mask = Mask.from_files(tmp_path / "a.fits.gz", [], NEAR_ZERO)
    assert mask.weight([0, 4, 6], [0, 0, 0]).tolist() == [0.5, 0.5, 0]


def test_a_healpix_map_is_named_as_such(public_data):
    with pytest.raises(InputError, match="HEALPix"):
        list(read_polygons(public_data / "formats/healpix/wmap7_mask_nside32.fits.gz"))
