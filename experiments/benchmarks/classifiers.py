"""Classifies a table as `bann init` proposes, beside scikit-learn on the very same splits.

    python experiments/benchmarks/classifiers.py WORK FILE COLUMN --bann build/bin/bann

FILE has numbers alone, with no header and the class last, as the UCI ionosphere table has. The
digits that come with scikit-learn are such a file: sklearn/datasets/data/digits.csv.gz, unpacked.
"""

import argparse
import csv
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

BINS = 10


def scores(probabilities: Any, truth: Any) -> list[float]:
    """Accuracy, mean log density, and the calibration error of the likeliest class."""
    right = probabilities.argmax(axis=1) == truth
    confidence = probabilities.max(axis=1)
    bins = np.minimum((confidence * BINS).astype(int), BINS - 1)
    gaps = np.bincount(bins, right - confidence)
    log_density = np.log(probabilities[np.arange(len(truth)), truth]).mean()
    return [right.mean(), log_density, np.abs(gaps).sum() / len(truth)]


def tested_rows(run: Path) -> tuple[Any, Any]:
    """Their places in the file, and their probabilities."""
    with (run / "predictions.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "test"]
    shares = [[float(row[name]) for name in row if name.startswith("p_")] for row in rows]
    return np.array([int(row["row"]) - 1 for row in rows]), np.array(shares)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("file", type=Path)
    parser.add_argument("column")
    parser.add_argument("--bann", default="build/bin/bann")
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--no-run", action="store_true", help="score the runs that WORK has")
    arguments = parser.parse_args()
    experiment, results = arguments.work / "e.toml", arguments.work / "out"
    if not arguments.no_run:
        arguments.work.mkdir(parents=True, exist_ok=True)
        init = [arguments.bann, "init", arguments.file, "--target", arguments.column]
        experiment.write_bytes(subprocess.run(init, check=True, capture_output=True).stdout)
        replicates = f"replicates={arguments.splits}"
        run = [arguments.bann, "run", experiment, "--out", results, "--set", replicates]
        subprocess.run(run, check=True)

    table = np.loadtxt(arguments.file.read_text().replace(",", " ").splitlines())
    inputs, classes = table[:, :-1], np.unique(table[:, -1], return_inverse=True)[1]
    peers = {
        "logistic": make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
        "boosting": HistGradientBoostingClassifier(random_state=1),
    }
    found: dict[str, list[Any]] = {name: [] for name in ("bann", *peers)}
    truths = []
    for predictions in sorted(results.glob("runs/*/predictions.csv")):
        test, probabilities = tested_rows(predictions.parent)
        train = np.setdiff1d(np.arange(len(classes)), test)
        truths.append(classes[test])
        found["bann"].append(probabilities)
        for name, peer in peers.items():
            found[name].append(peer.fit(inputs[train], classes[train]).predict_proba(inputs[test]))
    print(f"Means over {len(truths)} splits: accuracy, log density, calibration error; and pooled")
    for name, splits in found.items():
        each = np.array([scores(*split) for split in zip(splits, truths)])
        errors = each.std(axis=0, ddof=1) / np.sqrt(len(each))
        cells = [f"{mean:.3f} ± {error:.3f}" for mean, error in zip(each.mean(axis=0), errors)]
        print(name, *cells, f"{scores(np.vstack(splits), np.hstack(truths))[2]:.3f}", sep="\t")


if __name__ == "__main__":
    main()
