"""The UCI tables, and which of their rows each split holds out."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from cases import Array
from numpy.typing import NDArray

# How many splits are run unless the command says otherwise.
SPLITS = {"yacht": 20, "concrete": 20, "power": 5, "airfoil": 1, "protein": 1}
AIRFOIL_TRAINING_ROWS = 1202  # the rest are the test rows of bde's benchmark


@dataclass(frozen=True)
class Split:
    """Rows with the target last, standardised by the training rows."""

    train: Array
    test: Array
    target_deviation: float


@dataclass(frozen=True)
class Table:
    """Rows in their own units, with the target last."""

    name: str
    rows: Array
    test_rows: list[NDArray[np.int64]]

    def split(self, index: int) -> Split:
        train = np.delete(self.rows, self.test_rows[index], axis=0)
        mean, deviation = train.mean(axis=0), train.std(axis=0, ddof=1)
        test = self.rows[self.test_rows[index]]
        return Split((train - mean) / deviation, (test - mean) / deviation, float(deviation[-1]))

    def write(self, path: Path) -> None:
        names = [f"x{i}" for i in range(1, self.rows.shape[1])] + ["y"]
        np.savetxt(path, self.rows, fmt="%.17g", delimiter=",", header=",".join(names), comments="")


def read_table(name: str, folder: Path, splits: int) -> Table:
    if name == "airfoil":
        rows = np.loadtxt(folder / "airfoil.csv", delimiter=",", skiprows=1)
        return Table(name, rows, [np.arange(AIRFOIL_TRAINING_ROWS, len(rows))])
    rows = np.loadtxt(folder / f"{name}.txt")
    if name == "protein":  # it has no list of splits, so a tenth is held out at random
        orders = (np.random.default_rng(seed).permutation(len(rows)) for seed in range(splits))
        return Table(name, rows, [np.sort(order[: len(rows) // 10]) for order in orders])
    lines = (folder / f"{name}_test_rows.txt").read_text().splitlines()
    return Table(name, rows, [np.array(line.split(), dtype=np.int64) for line in lines[:splits]])
