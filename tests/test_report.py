import subprocess
import sys
from dataclasses import astuple

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

from simbigflow.cosmology import COSMOLOGICAL
from simbigflow.errors import InputError
from simbigflow.parameters import s8
from simbigflow.report import plot_corner, write_summary
from simbigflow.report.corner import corner_figure
from simbigflow.report.posterior import read_posterior
from simbigflow.standard import PAPER_PRIORS
from simbigflow.store import write_columns

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:getdist")

CENTRE = {name: prior.quantile(0.5) for name, prior in PAPER_PRIORS.items()}
CAVEAT = "approximate: built-in simulations"


def write_posterior(folder, count=2000, rows=1, fixed=(), **metadata):
    """Gaussians about the prior's centre, a twentieth of its range wide."""
    rng = np.random.default_rng(0)
    priors = {name: astuple(prior) for name, prior in PAPER_PRIORS.items()}
    priors |= {name: (CENTRE[name], CENTRE[name]) for name in fixed}
    columns = {"row": np.arange(count) % rows}
    for name, (low, high, *_) in priors.items():
        columns[name] = rng.normal(CENTRE[name], (high - low) / 20, count)
    stated = {"k_max": 0.25, "priors": priors, "approximate": True, "truth": CENTRE} | metadata
    write_columns(folder / "posterior.parquet", columns, "posterior", stated)
    return folder / "posterior.parquet"


def summary(folder, **settings):
    write_summary(write_posterior(folder, **settings), folder / "summary.csv")
    return pd.read_csv(folder / "summary.csv", index_col="parameter")


def figure(folder, **settings):
    drawn = corner_figure(read_posterior(write_posterior(folder, **settings)))
    plt.close(drawn)
    return drawn, [text.get_text() for text in drawn.findobj(Text)]


def test_the_summary_gives_a_gaussians_quantiles(tmp_path):
    table = summary(tmp_path, count=100_000)
    assert list(table.index) == [*PAPER_PRIORS, "S8", "H0", "omega_b_h2", "omega_c_h2"]
    bounds = table.loc["omega_m", ["low_95", "low_68", "median", "high_68", "high_95"]]
    expected = 0.3 + 0.02 * np.array([-1.96, -0.994, 0, 0.994, 1.96])
    np.testing.assert_allclose(bounds.astype(float), expected, atol=5e-4)
    assert table.loc["S8", "width_68"] == pytest.approx(1.989 * np.hypot(0.02, 0.08 / 3), rel=0.02)
    assert table.loc["S8", "truth"] == pytest.approx(0.8)
    assert table["approximate"].all() and (table["k_max"] == 0.25).all()


def test_the_summary_gives_the_priors_widths(tmp_path):
    widths = summary(tmp_path, fixed=["h"])["prior_width_68"]
    omega_m, sigma_8 = np.random.default_rng(0).uniform([0.1, 0.6], [0.5, 1], (200_000, 2)).T
    of_s8 = np.ptp(np.quantile(s8(omega_m, sigma_8), [0.16, 0.84]))
    expected = [0.68 * 0.4, 1.989 * 0.2, 0, of_s8]
    np.testing.assert_allclose(widths[["omega_m", "A_bias", "h", "S8"]], expected, rtol=0.01)


def test_real_data_has_no_truth_and_no_caveat(tmp_path):
    table = summary(tmp_path, truth=None, approximate=False)
    assert table["truth"].isna().all() and not table["approximate"].any()
    _, texts = figure(tmp_path, truth=None, approximate=False, fixed=COSMOLOGICAL[2:])
    assert CAVEAT not in texts and not any("truth" in text for text in texts)


def test_the_corner_spans_the_prior_and_marks_the_truth(tmp_path):
    drawn, texts = figure(tmp_path, truth=CENTRE | {"omega_m": 0.27, "sigma_8": 0.85})
    assert len(drawn.axes) == 15
    (panel,) = (
        axes
        for axes in drawn.axes
        if np.allclose([*axes.get_xlim(), *axes.get_ylim()], [0.1, 0.5, 0.6, 1.0])
    )
    assert any(np.allclose(line.get_xdata(), 0.27) for line in panel.lines)
    assert any(np.allclose(line.get_ydata(), 0.85) for line in panel.lines)
    assert CAVEAT in texts and any("= 0.25" in text for text in texts)


@pytest.mark.parametrize("fixed", [COSMOLOGICAL[1:4], COSMOLOGICAL[1:], COSMOLOGICAL])
def test_fixed_parameters_and_a_label_that_is_bad_mathtext_are_drawn(tmp_path, capsys, fixed):
    posterior = write_posterior(tmp_path, fixed=fixed, label=r"$\nonsense^a^b$ 5% & _x")
    plot_corner(posterior, tmp_path / "corner.png")
    assert plt.imread(tmp_path / "corner.png").std() > 0
    assert capsys.readouterr().out == ""
    assert not plt.get_fignums()


def test_unsuitable_posteriors_are_refused(tmp_path):
    with pytest.raises(InputError, match="posteriors of 2 rows"):
        summary(tmp_path, rows=2)
    with pytest.raises(InputError, match="contours need"):
        plot_corner(write_posterior(tmp_path, count=5), tmp_path / "corner.png")


def test_the_report_does_not_import_torch():
    code = (
        "import sys; from simbigflow.report import page, results; sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
