"""The package as its users install it, and what a fit costs beside the command's.

usage: ./dev python tests/studies/python_test.py -n 0 -s

Each install compiles the last commit.
"""

import os
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from sklearn.datasets import make_friedman1

import bann

ROOT = Path(__file__).parents[2]
FIT = """
import sys
from pathlib import Path
import bann
from sklearn.datasets import make_friedman1

X, y = make_friedman1(n_samples=150, n_features=5, random_state=0)
fitted = bann.Regressor(budget=15_000, random_state=1).fit(X[:100], y[:100])
assert fitted.score(X[100:], y[100:]) > 0.9

# All but the C and C++ runtimes come from the new environment.
loaded = {line.split()[-1] for line in open("/proc/self/maps")}
for name in ("libbann", "libboost", "libfmt", "libhwy", "libicudata", "libtomlplusplus"):
    assert any(name in path and path.startswith(sys.prefix) for path in loaded), name
"""


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_install_fits_and_predicts_with_the_checkout_gone(route, tmp_path):
    def run(*words):
        subprocess.run(words, cwd=tmp_path, check=True)

    checkout, python = tmp_path / "checkout", tmp_path / "new/bin/python"
    pip, offline = (python, "-m", "pip", "-q"), ("--no-build-isolation", "--no-index")
    run("git", "clone", "-q", ROOT, checkout)
    run(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", "new")
    if route == "wheel":
        run(*pip, "wheel", *offline, "--no-deps", checkout)
        shutil.rmtree(checkout)
        run(*pip, "install", *offline, *tmp_path.glob("*.whl"))
    else:
        run(*pip, "install", *offline, f"git+{checkout.as_uri()}")
        shutil.rmtree(checkout)
    run(python, "-c", FIT)
    (quickstart,) = tmp_path.glob("new/**/experiments/quickstart.toml")
    run(python.with_name("bann"), "run", quickstart, "--dry-run")


def test_a_fit_costs_at_most_5_percent_more_than_the_commands(tmp_path):
    def children():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    X, y = make_friedman1(n_samples=400, n_features=5, noise=1.0, random_state=0)
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(tmp_path / "rows.csv", index=False)
    (tmp_path / "e.toml").write_text(
        "chains.budget = 60_000\ndata = { file = 'rows.csv', target = 'y', split.train = 1.0 }"
    )
    program = Path(os.environ.get("BANN_BUILD_DIR", ROOT / "build"), "bin/bann")
    regressor = bann.Regressor(budget=60_000, random_state=1, n_jobs=1)
    by_command, by_fit = [], []
    for _ in range(3):
        before = children()
        words = [program, "run", "e.toml", "--fresh", "--threads", "1"]
        subprocess.run(words, cwd=tmp_path, check=True, capture_output=True)
        by_command.append(children() - before)
        before = time.process_time()
        regressor.fit(X, y)
        by_fit.append(time.process_time() - before)
    print(f"CPU seconds: the command {by_command}, the estimator {by_fit}")
    assert min(by_fit) <= 1.05 * min(by_command)
