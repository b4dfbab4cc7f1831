from functools import partial

import numpy as np
import pandas as pd
import pytest
from quijote_phases import ranlux
from quijote_spectra import BANDS, built_in, residuals

from helpers import CMASS_HOD
from simbigflow.cli import main
from simbigflow.cosmology import FIDUCIAL
from simbigflow.forward import box_power
from simbigflow.halos.calibration import Calibration

ROW = FIDUCIAL.values() | CMASS_HOD


def run(table, tmp_path):
    table.to_parquet(tmp_path / "in.parquet")
    main(["box-power", str(tmp_path / "in.parquet"), "--out", str(tmp_path / "out.parquet")])
    return pd.read_parquet(tmp_path / "out.parquet")


def test_each_row_gets_its_own_box_and_bins(tmp_path, monkeypatch):
    monkeypatch.setattr(box_power, "simulate", partial(box_power.simulate, box_size=250))
    bins = [[0.05, 0.1, 0.15], [0.05, 0.1, 0.15], [0.1, 0.2]]
    result = run(pd.DataFrame([ROW] * 3).assign(k=bins), tmp_path)
    assert [k.tolist() for k in result.k] == bins
    assert list(map(len, result.p4)) == [3, 3, 2]
    assert result.p0[0] != pytest.approx(result.p0[1], rel=1e-3)
    with pytest.raises(SystemExit, match="sigma_8 must be from"):
        run(pd.DataFrame([ROW | {"sigma_8": 8.34}]), tmp_path)
    for k in ([0.001, 0.1], [0.2, 0.1], [0.1], "0.1 0.2", 0.1, [0.1, None]):
        with pytest.raises(SystemExit, match="k in row 1 must be a rising list"):
            run(pd.DataFrame([ROW | {"k": k}]), tmp_path)


def test_a_box_that_the_fit_never_saw_matches_quijote(public_data, tmp_path):
    quijote = pd.read_parquet(public_data / "quijote/box_power.parquet")
    quijote = quijote.query("sim == 100 and hod_prior == 'cmass'")
    (theirs,), (ours,) = quijote.itertuples(), run(quijote, tmp_path).itertuples()
    for low in (0.05, 0.15):
        weight = theirs.k**2 * ((theirs.k > low) & (theirs.k < low + 0.1))
        p0 = np.dot(weight, theirs.p0)
        assert np.dot(weight, ours.p0) == pytest.approx(p0, rel=0.1)
        assert np.dot(weight, ours.p2) == pytest.approx(np.dot(weight, theirs.p2), abs=0.1 * p0)


def test_with_quijotes_phases_every_band_matches(public_data):
    quijote = pd.read_parquet(public_data / "quijote/box_power.parquet")
    quijote = quijote.query("sim == 101 and hod_prior == 'cmass'")
    ((p0, p2),) = np.abs(residuals(built_in(quijote, Calibration()), quijote, BANDS[1:]))
    assert (p0 < np.repeat([0.04, 0.08], [4, 5])).all()
    assert (p2 < np.repeat([0.06, 0.12], [4, 5])).all()


def test_ranlux_gives_the_number_in_the_tests_of_gsl():
    assert int(ranlux(1, 10_000)[-1] * 2**32) == 1998227290
