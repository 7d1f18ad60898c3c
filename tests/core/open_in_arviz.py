"""A run opens in ArviZ with no warning, and holds what `bann export` prints.

`arviz.loo` fails on a default store, and is right where rows' likelihoods are stored.

usage: open_in_arviz.py BANN
"""

import csv
import io
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import arviz
import numpy as np

EXPERIMENT = """
data = { method = "ar9", rows = 60 }
model.hidden = 2
prior = { method = "ard", levels = 2 }
sampler = "metropolis"
chains = { count = 2, warmup = 100, draws = 1200, thin = 1 }
"""

with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    (folder / "a.toml").write_text(EXPERIMENT)
    bann = sys.argv[1]
    run = [bann, "run", folder / "a.toml", "--out", folder / "out"]
    subprocess.run(run, check=True, capture_output=True)
    text = subprocess.check_output([bann, "export", folder / "out"], text=True)
    rows = list(csv.DictReader(io.StringIO(text)))

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        tree = arviz.from_zarr(folder / "out/runs/base/draws.zarr").load()

    weights = tree.posterior["input_weights"]
    assert weights.dims[:2] == ("chain", "draw") and weights.shape == (2, 1200, 2, 3)
    last_input = str(weights["input"].values[2])
    variances = tree.posterior["input_weights_variance"]
    for stored, column in [
        (weights[:, :, 1, 0], "input_weights[2,1]"),
        (variances[:, :, 2], f"input_weights_variance[{last_input}]"),
        (tree.sample_stats["lp"], "lp__"),
        (tree.sample_stats["total_log_likelihood"], "log_likelihood__"),
    ]:
        assert np.array_equal(stored.values.ravel(), [float(r[column]) for r in rows])
    assert tree.sample_stats["diverging"].dtype == bool
    assert len(arviz.summary(tree, var_names=["output_weights"])) == 2

    try:
        arviz.loo(tree)
    except TypeError as error:
        assert "log likelihood not found" in str(error)
    else:
        raise AssertionError("arviz.loo gave a number with no pointwise likelihood")

    stored_rows = ["--set", "diagnostics=[{ method = 'loo', store = true }]"]
    subprocess.run(run + stored_rows, check=True, capture_output=True)
    tree = arviz.from_zarr(folder / "out/runs/base/draws.zarr").load()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a chain this short has some high Pareto k
        loo = arviz.loo(tree)
    (ours,) = csv.DictReader(io.StringIO((folder / "out/runs.csv").read_text()))
    assert loo.n_data_points == int(ours["train_rows"])
    assert abs(loo.elpd - float(ours["elpd_loo"])) < 0.01, (loo.elpd, ours["elpd_loo"])
    print(f"ArviZ {arviz.__version__} opened the store")
