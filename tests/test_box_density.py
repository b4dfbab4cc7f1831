"""Making only the mocks near one density."""

import pandas as pd

from simbigflow import ForwardModel
from simbigflow.halos.sources import BuiltinSource
from simbigflow.statistics.periodic import BoxWindow
from simbigflow.survey.periodic import BoxSurvey
from simbigflow.validation.design import check_design


def test_they_are_the_rows_of_the_whole_table_that_have_that_density():
    source = BuiltinSource(box_size=250)
    model = ForwardModel(source, BoxSurvey(0.5), BoxWindow(250, 0.1), min_galaxies=100)
    near, whole = model.table(2, 25, box_density=(2e-4, 8e-4)), model.table(2, 25).to_pandas()
    found, whole = (rows.set_index(["sim", "draw"]) for rows in (near.to_pandas(), whole))
    pd.testing.assert_frame_equal(found, whole.loc[found.index])
    assert len(found) > 3 and found.nbar.between(1.9e-4, 8.2e-4).all()
    assert not whole.drop(found.index).nbar.between(2.1e-4, 7.8e-4).any()
    check_design(near)
