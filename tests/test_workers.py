import os
import signal
from pathlib import Path
from subprocess import CalledProcessError

import psutil
import pytest

from helpers import ROOT
from simbigflow import load_config
from simbigflow.pipeline import workers
from simbigflow.pipeline.progress import result_in

# It notes which process ran it, and fails or dies if a file tells it to.
STATISTIC = """
import logging
import os
from pathlib import Path
import numpy as np
from simbigflow.statistics import Measurement

def measure(catalog, window):
    logging.warning("from a library")
    Path("process").write_text(str(os.getpid()))
    if Path("die").exists():
        os.kill(os.getpid(), 9)
    assert not Path("fail").exists(), "as told"
    return Measurement(np.array([0.1]), {"count": np.array([len(catalog)])})
"""


@pytest.fixture
def measure(tmp_path, monkeypatch):
    """Runs a job, and returns the number of its process."""
    monkeypatch.chdir(tmp_path)
    Path("own.py").write_text(STATISTIC)
    own = {"statistics": {"own": {"file": "own.py"}}, "analyses": ["own"]}
    small = {"survey": {"geometry": "box"}, "training": {"draws": 1}}
    settings = load_config(ROOT / "config/tiny.yaml", own, small).model_dump(mode="json")

    def run():
        workers.run_in_worker(settings, "measure_training", {"sim": "0"}, "log")
        return int(Path("process").read_text())

    yield run
    workers._stop_idle()


def test_a_process_is_used_again_until_it_dies_or_is_replaced(measure, monkeypatch):
    first = measure()
    assert measure() == first != os.getpid()
    assert "from a library" in (log := Path("log").read_text()) and "Traceback" not in log
    os.kill(first, signal.SIGKILL)
    monkeypatch.setattr(workers, "JOBS_PER_WORKER", 1)
    os.waitid(os.P_PID, first, os.WEXITED | os.WNOWAIT)
    second = measure()
    assert second != first and not psutil.pid_exists(second)


def test_a_job_that_fails_or_is_killed_harms_no_later_one(measure):
    for order, status in (("die", -9), ("fail", 1)):
        Path(order).touch()
        with pytest.raises(CalledProcessError) as failure:
            measure()
        Path(order).unlink()
        assert failure.value.returncode == status
    assert Path("log").read_text().endswith("error: as told\n")
    measure()
    assert Path("log").read_text().endswith("done\n")


@pytest.mark.parametrize(("outcome", "median"), [("passed", 0.3), ("failed", 0.3), ("passed", "")])
def test_a_failed_or_blinded_result_shows_no_value(outcome, median, tmp_path):
    rows = [f"{name},{median},0.25,0.4,,,true,{outcome}" for name in ("omega_m", "sigma_8", "S8")]
    names = "parameter,median,low_68,high_68,remark,truth,approximate,outcome"
    (tmp_path / "summary.csv").write_text("\n".join([names, *rows]))
    (tmp_path / "verdict.txt").write_text("Headline\n  [passed] fine\n  [failed] wrong\n")
    text = result_in(str(tmp_path))
    is_shown = "sigma_8 = 0.300 +0.100 -0.050; approximate" in text
    assert is_shown == ((outcome, median) == ("passed", 0.3))
    assert text.endswith("Headline\n  [failed] wrong")
