"""These tests run on the installed package: see `./dev python`."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bann._methods import SESSION

DOCS = Path(__file__).parents[2] / "docs"

os.environ["SCIPY_ARRAY_API"] = "1"  # or scikit-learn skips one of its checks


@pytest.fixture(autouse=True)
def apart(tmp_path, monkeypatch):
    """Each test has a folder, one thread, and no method that another declared."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    before = dict(SESSION)
    yield
    SESSION.clear()
    SESSION.update(before)


@pytest.fixture
def blocks():
    def blocks(page, language):
        return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)

    return blocks


@pytest.fixture
def script():
    """Runs blocks of code as one script, and gives its variables."""

    def script(code):
        Path("script.py").write_text("\n".join(code))
        return runpy.run_path("script.py")

    return script


@pytest.fixture
def command():
    def command(*words, status=0):
        done = subprocess.run(["bann", *words], capture_output=True, text=True, check=False)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + (done.stderr if status else "")

    return command


@pytest.fixture
def frame():
    rng = np.random.default_rng(1)
    rows = pd.DataFrame(rng.normal(size=(60, 2)), columns=["a", "b"])
    return rows.assign(y=np.tanh(rows["a"]) + 0.3 * rows["b"] + 0.1 * rng.normal(size=60))
