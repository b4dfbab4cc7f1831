import os
import re
import subprocess
import sys
from itertools import product

import numpy as np
import pytest

from helpers import ROOT
from simbigflow.compiled import kernel
from simbigflow.errors import InputError
from simbigflow.statistics.columns import ColumnTransform, aligned
from simbigflow.statistics.mesh import Mesh
from simbigflow.statistics.multipoles import MultipoleTransform
from simbigflow.statistics.triangles import Triangles


@pytest.mark.parametrize("length", [2, 3, 4, 5, 6, 30, 128, 135, 250, 288])
@pytest.mark.parametrize("columns", [1, 43])
def test_columns_are_transformed_as_by_numpy(length, columns):
    table = aligned(length, 2, columns)
    table[:] = np.random.default_rng(length).normal(size=table.shape)
    expected, transform = (
        np.fft.fft(table[:, 0] + 1j * table[:, 1], axis=0),
        ColumnTransform(length),
    )
    transform(table)
    assert table[:, 0] + 1j * table[:, 1] == pytest.approx(expected[transform.modes], abs=1e-4)
    assert sorted(transform.modes) == list(range(length))


def test_code_from_the_cache_gives_the_same_bits_as_code_just_compiled(tmp_path):
    script = """
import numpy as np
from simbigflow.statistics.mesh import Mesh
from simbigflow.statistics.multipoles import MultipoleTransform, bin_edges
mesh = Mesh.around(np.array([[1000, 1300], [-500, -100], [0, 500]]), 0.15)
field = np.random.default_rng(0).standard_normal(mesh.zeros().shape, np.float32)
print(MultipoleTransform(mesh, bin_edges(0.15))(field).p4.tolist())
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (
        subprocess.check_output([sys.executable, "-c", script], env=environment) for _ in range(2)
    )
    assert first == second and any(tmp_path.iterdir())


def test_no_kernel_leaves_its_rounding_to_the_compiler():
    """Else a cluster node, which compiles for itself, gives other bits than a laptop's cache."""
    sources = (ROOT / "workflow/simbigflow").rglob("*.py")
    assert [
        path.name
        for path in sources
        if re.search("fastmath|import numba|from numba", path.read_text())
    ] == ["compiler.py"]
    rng = np.random.default_rng(0)
    a, b, c = rng.standard_normal((3, 1000), np.float32)
    assert np.array_equal(kernel(cache=False)(lambda a, b, c: a * b + c)(a, b, c), a * b + c)


def test_a_run_is_planned_without_loading_numba():
    script = """
import sys
from simbigflow import load_config
from simbigflow.pipeline.plan import Plan
Plan(load_config({"analyses": ["power+bispectrum+skew+scattering"]})).report().needs()
sys.exit("numba" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_scales_that_the_mesh_lacks_are_refused():
    mesh = Mesh.periodic(250, 0.1)
    with pytest.raises(InputError, match="no mode"):
        Triangles(mesh, (0, 0.0135), 0)
    with pytest.raises(InputError, match="beyond the mesh"):
        MultipoleTransform(mesh, np.array([0, 0.3]))


@pytest.mark.parametrize("seed", range(8))
def test_no_triangle_is_missed_or_aliased_in_any_box(seed):
    """Against a plain transform on a grid that is too fine for three waves to alias."""
    rng = np.random.default_rng(seed)
    box = rng.uniform(150, 600, 3)
    edges = np.append(0, np.cumsum(rng.uniform(0.01, 0.04, 2 + seed)))
    triangles = Triangles(Mesh.periodic(box, edges[-1]), tuple(edges), 0)
    shape = (3 * edges[-1] * box / (2 * np.pi)).astype(int) + 2
    waves = np.fft.fftn(rng.exponential(size=shape))
    k = np.meshgrid(*map(np.fft.fftfreq, shape, box / shape / (2 * np.pi)), indexing="ij")
    shell = np.digitize(np.linalg.norm(k, axis=0), edges, right=True) - 1
    ones, fields = (
        [np.fft.ifftn(x * (shell == n), norm="forward").real for n in range(len(edges) - 1)]
        for x in (1, waves)
    )
    expected = {
        (a, b, c): (count, np.mean(fields[a] * fields[b] * fields[c]) / count)
        for a, b, c in product(range(len(fields)), repeat=3)
        if b + c >= a >= b >= c and (count := np.mean(ones[a] * ones[b] * ones[c])) > 0.5
    }
    counts, means = np.transpose(list(expected.values()))
    steps = np.rint(triangles.modes.k.T * box / (2 * np.pi)).astype(int)
    assert list(map(tuple, triangles.sides.T)) == list(expected)
    assert triangles.counts == pytest.approx(counts, rel=1e-3)
    found = triangles.mean(waves[tuple(steps.T)].astype(np.complex64))
    assert found == pytest.approx(means, abs=1e-4 * shape.prod() ** 1.5)
