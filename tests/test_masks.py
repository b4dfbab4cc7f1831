import gzip

import numpy as np
import pymangle
import pytest

from helpers import CMASS_CUTS
from simbigflow.errors import InputError
from simbigflow.survey import mangle
from simbigflow.survey.geometry import Geometry
from simbigflow.survey.mangle import read_polygons, write_polygons
from simbigflow.survey.mask import Mask
from simbigflow.survey.pymangle_check import compare_with_pymangle
from simbigflow.survey.sky import Cuts, directions

WHOLE_SKY = Cuts((0, 360), (-90, 90), (0, 1))


def unpacked(path, folder):
    plain = folder / "plain.ply"
    plain.write_bytes(
        gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    )
    return pymangle.Mangle(str(plain))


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
    expected = pymangle.Mangle(str(tmp_path / "random.ply")).weight(ra, dec).astype(float)
    found = Mask.from_files(tmp_path / "random.ply", [], cuts).weight(ra, dec)
    assert np.allclose(found, expected)


@pytest.mark.parametrize(
    "name", ["boss/boss_geometry_2014_05_28.ply.gz", "formats/mangle/mask_DR14_LRG_S.ply.gz"]
)
def test_real_masks_match_pymangle(name, public_data, tmp_path):
    ra, dec = CMASS_CUTS.scatter(300_000, np.random.default_rng(2))
    expected = unpacked(public_data / name, tmp_path).weight(ra, dec).astype(float)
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
        expected = polygons.weight[inside.argmax(axis=0)] * inside.any(axis=0)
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
