"""The benchmark's four posteriors, each written to one CSV file that every program reads."""

import csv
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]
NODES = {"friedman": 6, "surplus": 10, "cotter": 5, "concrete": 50}
MONITORED_ROWS = 100


@dataclass(frozen=True)
class Case:
    """Rows in their own units, training rows first. Real data has its target as its truth."""

    name: str
    inputs: Array
    target: Array
    truth: Array
    train_rows: int

    @property
    def nodes(self) -> int:
        return NODES[self.name]

    @property
    def parameters(self) -> int:
        return int(self.nodes * (self.inputs.shape[1] + 2) + 1)

    def standardised(self, values: Array) -> Array:
        train = values[: self.train_rows]
        return np.asarray((values - train.mean(axis=0)) / train.std(axis=0, ddof=1))

    def training(self) -> tuple[Array, Array]:
        rows = self.train_rows
        return self.standardised(self.inputs)[:rows], self.standardised(self.target)[:rows]

    def test_outputs(self, weights: Array) -> Array:
        """One network's outputs at the test rows, in the target's units."""
        inputs = self.standardised(self.inputs)[self.train_rows :]
        w, b, v, c = np.split(weights, np.cumsum([inputs.shape[1], 1, 1]) * self.nodes)
        outputs = np.tanh(inputs @ w.reshape(self.nodes, -1).T + b) @ v + c
        train = self.target[: self.train_rows]
        return np.asarray(train.mean() + train.std(ddof=1) * outputs)

    def test_rmse(self, predictions: Array) -> float:
        return float(np.sqrt(np.mean((predictions - self.truth[self.train_rows :]) ** 2)))

    def write(self, path: Path) -> None:
        names = [f"x{i + 1}" for i in range(self.inputs.shape[1])] + ["y"]
        table = np.column_stack([self.inputs, self.target])
        np.savetxt(path, table, fmt="%.17g", delimiter=",", header=",".join(names), comments="")


def friedman(random: np.random.Generator) -> Case:
    x = random.uniform(size=(1520, 5))
    truth = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2
    truth += 10 * x[:, 3] + 5 * x[:, 4]
    return Case("friedman", x, truth + random.normal(size=len(x)), truth, 1216)


def surplus(random: np.random.Generator) -> Case:
    """Set I, a linear autoregression that one node would fit."""
    lags, coefficients = np.array([1, 4, 9]), np.array([0.3, -0.6, -0.5])
    series = random.normal(size=1200)
    for t in range(9, len(series)):
        series[t] += coefficients @ series[t - lags]
    times = np.arange(500, len(series))
    inputs = series[times[:, None] - lags]
    return Case("surplus", inputs, series[times], inputs @ coefficients, 560)


def cotter(folder: Path) -> Case:
    """Log flow from rain on three days, evaporation, and log flow on the two days before."""
    with (folder / "cotter.csv").open() as file:
        rows = csv.DictReader(line for line in file if not line.startswith("#"))
        kept = [row for row in rows if int(row["year"]) >= 1995]
    rain, pet, flow = (
        np.array([float(row[f"410730_{name}"]) for row in kept]) for name in ("P", "PET", "Q")
    )
    flow = np.log(flow)
    inputs = np.column_stack([rain[2:], rain[1:-1], rain[:-2], pet[2:], flow[1:-1], flow[:-2]])
    return Case("cotter", inputs, flow[2:], flow[2:], round(0.8 * len(inputs)))


def concrete(folder: Path, random: np.random.Generator) -> Case:
    table = random.permutation(np.loadtxt(folder / "concrete.txt"))
    return Case("concrete", table[:, :-1], table[:, -1], table[:, -1], round(0.9 * len(table)))


def make_case(name: str, seed: int, folder: Path) -> Case:
    random = np.random.default_rng(seed)
    if name == "cotter":
        return cotter(folder)
    if name == "concrete":
        return concrete(folder, random)
    return friedman(random) if name == "friedman" else surplus(random)
