import gzip

import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.io import fits
from ducc0.healpix import Healpix_Base
from hypothesis import given, settings
from hypothesis import strategies as st

from inputs import circle
from simbigflow.errors import InputError
from simbigflow.survey.geometry import Geometry
from simbigflow.survey.healpix import is_healpix, read_map
from simbigflow.survey.mangle import write_polygons
from simbigflow.survey.pixels import PixelMap
from simbigflow.survey.pymangle_check import compare_with_pymangle
from simbigflow.survey.sky import Cuts, angles, directions

SKY = Cuts((0, 360), (-90, 90), (0.4, 0.6))


def write_map(path, values, pixels=None, **keys):
    columns = [fits.Column("T", "E", array=values)]
    if pixels is not None:
        columns.insert(0, fits.Column("PIXEL", "K", array=pixels))
    table = fits.BinTableHDU.from_columns(columns)
    usual = {"PIXTYPE": "HEALPIX", "ORDERING": "RING", "NSIDE": round((len(values) / 12) ** 0.5)}
    table.header.update({key: value for key, value in (usual | keys).items() if value is not None})
    table.writeto(path)
    return path


def disc(nside, ordering, longitude, latitude, radius):
    centres = Healpix_Base(nside, ordering[:4]).pix2vec(np.arange(12 * nside**2))
    return (centres @ directions(longitude, latitude) > np.cos(np.radians(radius))).astype(float)


def apart(ra, dec, centre):
    return np.degrees(np.arccos(directions(*centre) @ directions(ra, dec)))


def test_the_wmap_mask_gives_its_sky_fraction_in_both_orderings(public_data, tmp_path):
    ring = public_data / "formats/healpix/wmap7_mask_nside32.fits.gz"
    values = fits.getdata(ring)["I_STOKES"].ravel()
    order = Healpix_Base(32, "NEST").nest2ring(np.arange(len(values)))
    nested = write_map(tmp_path / "nested.fits", values[order], ORDERING="NESTED")
    first, second = (Geometry.from_files(path, [], SKY) for path in (ring, nested))
    assert first.area / (4 * np.pi) == pytest.approx(values.mean(), abs=1e-3)
    assert second.area == first.area
    centres = Healpix_Base(32, "RING").pix2vec(np.arange(len(values))).T
    assert np.array_equal(second.completeness(*angles(centres)), values)


@pytest.mark.parametrize(
    ("ordering", "frame", "form"),
    [
        ("RING", None, "whole"),
        ("NESTED", "G", "whole"),
        ("RING", "GALACTIC", "partial"),
        ("NESTED", "C", "partial"),
        ("RING", "E", "unseen"),
        ("NESTED", "Q", "nan"),
    ],
)
def test_every_form_of_a_disc_lies_where_it_should(ordering, frame, form, tmp_path):
    place = centre = (355.0, 40.0)
    if frame and frame[0] in "GE":
        name = "galactic" if frame[0] == "G" else "barycentricmeanecliptic"
        own = SkyCoord(*centre, unit="deg").transform_to(name).spherical
        place = own.lon.deg, own.lat.deg
    values, pixels = 0.8 * disc(256, ordering, *place, 10), None
    if form == "partial":
        pixels = np.random.default_rng(0).permutation(np.flatnonzero(values))
        values = values[pixels]
    elif form != "whole":
        values[values == 0] = -1.6375e30 if form == "unseen" else np.nan
    path = write_map(tmp_path / "map", values, pixels, ORDERING=ordering, COORDSYS=frame, NSIDE=256)
    found = read_map(path)
    ra, dec = Cuts((330, 20), (20, 60), (0, 1)).scatter(50_000, np.random.default_rng(0))
    weight, angle, bounds = found.weight(ra, dec), apart(ra, dec, centre), found.bounds(SKY)
    assert np.allclose(weight[angle < 9.7], 0.8)
    assert not weight[angle > 10.3].any()
    assert bounds.holds_sky(ra, dec)[weight > 0].all()
    assert bounds.solid_angle < 2 * np.pi * np.radians(10) ** 2


def test_the_galactic_pole_is_at_its_published_place(tmp_path):
    found = read_map(write_map(tmp_path / "pole.fits", disc(64, "RING", 0, 90, 2), COORDSYS="G"))
    assert found.weight(np.array([192.859, 0]), np.array([27.128, 90])).tolist() == [1, 0]


@pytest.mark.parametrize("footprint_is_map", [False, True])
def test_maps_and_polygons_mix_and_are_stored(footprint_is_map, tmp_path):
    footprint, hole = tmp_path / "footprint", tmp_path / "hole.ply"
    if footprint_is_map:
        write_map(footprint, disc(256, "RING", 0, 10, 10))
    else:
        write_polygons(footprint, [circle(0, 10, 10)])
    write_polygons(hole, [circle(4, 10, 2)])
    vetoes = [hole, write_map(tmp_path / "veto.fits.gz", 0.5 * disc(256, "RING", -4, 10, 3))]
    geometry = Geometry.from_files(footprint, vetoes, Cuts((-20, 20), (-10, 30), (0.4, 0.6)))
    assert geometry.area == pytest.approx(np.pi * np.radians(1) ** 2 * (100 - 4 - 4.5), rel=0.006)
    assert ("agree" in compare_with_pymangle(geometry, footprint, vetoes)) != footprint_is_map
    geometry.save(tmp_path / "geometry.arrow")
    stored = Geometry.load(tmp_path / "geometry.arrow")
    found = stored.completeness(np.array([0, 4, 356, 15.0]), np.full(4, 10.0))
    assert found.tolist() == [1, 0, 0.5, 0]
    assert not is_healpix(hole)


@pytest.mark.parametrize(
    ("values", "pixels", "keys", "cause"),
    [
        (np.ones(48), None, {"ORDERING": None}, "ORDERING"),
        (np.ones(48), None, {"NSIDE": None}, "NSIDE"),
        (np.ones(48), None, {"NSIDE": 4}, "has 48 pixels"),
        (np.ones(48), None, {"NSIDE": 2**14}, "the limit"),
        (np.ones(108), None, {"ORDERING": "NESTED"}, "power of 2"),
        (np.ones(48), None, {"COORDSYS": "X"}, "COORDSYS"),
        (-np.ones(48), None, {}, "not a mask"),
        (np.zeros(48), None, {}, "no pixel above 0"),
        (np.ones(2), [3, 3], {"NSIDE": 2}, "twice"),
        (np.ones(2), [3, 48], {"NSIDE": 2}, "does not have"),
    ],
)
def test_a_bad_map_is_refused_with_the_cause(values, pixels, keys, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        Geometry.from_files(write_map(tmp_path / "bad.fits", values, pixels, **keys), [], SKY)


@pytest.mark.filterwarnings("ignore:File may have been truncated")
@pytest.mark.parametrize("name", ["short.fits", "short.fits.gz"])
def test_a_map_that_is_cut_short_is_refused(name, tmp_path):
    start = write_map(tmp_path / "whole.fits", np.ones(12288)).read_bytes()[:20_000]
    (tmp_path / name).write_bytes(gzip.compress(start) if name.endswith("gz") else start)
    with pytest.raises(InputError, match="cut short"):
        Geometry.from_files(tmp_path / name, [], SKY)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.dictionaries(st.integers(0, 767), st.sampled_from([0.5, 1.0]), max_size=12),
    st.sampled_from(["RING", "NEST"]),
    st.integers(-180, 180),
    st.sampled_from([40, 200, 355, 360]),
)
def test_runs_keep_every_pixel_and_bounds_hold_them(listed, scheme, west, span):
    pixels, dense = np.array(sorted(listed), int), np.zeros(768)
    dense[pixels] = [listed[pixel] for pixel in pixels]
    found = PixelMap.of_pixels(8, scheme, pixels, dense[pixels])
    assert np.array_equal(found.at(Healpix_Base(8, scheme).pix2vec(np.arange(768)).T), dense)
    cuts = Cuts((west, west + span), (-70, 90), (0, 1))
    ra, dec = cuts.scatter(5000, np.random.default_rng(0))
    if (seen := found.weight(ra, dec) > 0).any():
        bounds = found.bounds(cuts)
        assert bounds.holds_sky(ra, dec)[seen].all()
        assert cuts.holds_sky(*bounds.scatter(1000, np.random.default_rng(0))).all()
