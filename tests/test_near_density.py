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
    near, whole = model.table(2, 25, nbar=(2e-4, 8e-4)), model.table(2, 25).to_pandas()
    expected = whole[whole.nbar.between(2e-4, 8e-4)].reset_index(drop=True)
    assert 3 < len(expected) < 25
    pd.testing.assert_frame_equal(near.to_pandas(), expected)
    check_design(near)
