"""The package among other processes, threads and signals."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it forks, and counts threads in /proc")


@pytest.fixture
def run_with_model(classifier, X, tmp_path):
    """Runs some lines in a new interpreter, in which `model` has predicted `X`."""
    classifier.save(tmp_path / "model")
    X.to_pickle(tmp_path / "X.pickle")
    start = "import os, signal, threading, fseb, pandas as pd\nX = pd.read_pickle('X.pickle')\n"
    start += "model = fseb.load('model')\nmodel.predict(X)\n"

    def output_of(lines, **variables):
        environment = {name: value for name, value in os.environ.items() if name != "RAYON_NUM_THREADS"} | variables
        command = [sys.executable, "-c", start + lines]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300)
        return done.stdout + done.stderr

    return output_of


def test_a_forked_child_raises(run_with_model):
    lines = "if os.fork() == 0:\n    signal.alarm(60)\n    model.predict(X)\nelse:\n    os.wait()"
    assert "RuntimeError: fseb cannot run in a process that was forked" in run_with_model(lines)


def test_a_worker_of_joblib_takes_its_share_of_the_cores(run_with_model):
    def threads(share):
        lines = "print(len(os.listdir('/proc/self/task')))"
        others = {f"{name}_NUM_THREADS": "1" for name in ("OPENBLAS", "MKL")}
        return int(run_with_model(lines, OMP_NUM_THREADS=share, RAYON_NUM_THREADS="", **others))

    assert threads("7") >= threads("1") + 6


def test_ctrl_c_stops_a_prediction(run_with_model):
    # The handler runs while the prediction goes on, or else only once, after it.
    lines = """
calls = []
def stop_at_the_third(signal_number, frame):
    calls.append(frame.f_lasti if frame.f_code.co_name == "_predict" else None)
    if calls[-1] and calls.count(calls[-1]) == 3:
        signal.setitimer(signal.ITIMER_REAL, 0)
        raise KeyboardInterrupt
signal.signal(signal.SIGALRM, stop_at_the_third)
signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
model.predict_frame(pd.concat([X] * 20), explain=True)
"""
    assert "KeyboardInterrupt" in run_with_model(lines)
