import os
from pathlib import Path

import pytest

from helpers import CMASS_CUTS, ROOT
from simbigflow.survey.footprint import write_builtin_masks
from simbigflow.survey.geometry import Geometry


@pytest.fixture(scope="session")
def public_data():
    folder = Path(os.environ.get("SIMBIGFLOW_TEST_DATA", ROOT.parent / "shared/data"))
    if not folder.is_dir():
        pytest.skip("the public BOSS and Quijote samples are absent: set SIMBIGFLOW_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def builtin_masks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("masks")
    write_builtin_masks(folder / "footprint.ply", folder / "veto.ply")
    return folder / "footprint.ply", folder / "veto.ply"


@pytest.fixture(scope="session")
def cmass_like(builtin_masks):
    return Geometry.from_files(builtin_masks[0], builtin_masks[1:], CMASS_CUTS)
