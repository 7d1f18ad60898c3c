"""Runs what `bann init` proposes for two wells, two rivers and a salt front, and scores it beside
boosting on the same inputs and, for the rivers, GR4J.

    python experiments/benchmarks/series.py WORK --data FOLDER

Finished runs are kept in WORK, and are not made again.
"""

import argparse
import csv
import io
import json
import subprocess
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
from cases import Array
from table_peers import booster

Rows = list[dict[str, str]]
MISS_PENALTY = 40  # 2 / 0.05, in the interval score of 95% limits (Gneiting and Raftery 2007)


@dataclass(frozen=True)
class Case:
    files: tuple[str, ...]
    target: str
    last_training_day: str
    flags: tuple[str, ...] = ("--simulate",)


CASES = {
    "well": Case(("well_heads.csv", "well_inputs.csv"), "head", "2016-12-31"),
    "dutch": Case(("dutch_heads.csv", "dutch_inputs.csv"), "head", "2015-12-31"),
    "salt": Case(
        ("salt_front.csv", "salt_inflows.csv"), "Daily_salt_front", "2018-12-31", ("--lead", "14")
    ),
    "fulda": Case(("fulda_climate.csv",), "Q", "1986-12-31"),
    "cotter": Case(
        ("cotter.csv",), "410730_Q", "2010-12-31", ("--simulate", "--set", "data.from=1995-01-01")
    ),
}


def rows_of(text: str) -> Rows:
    return list(csv.DictReader(io.StringIO(text)))


def column(rows: Rows, name: str) -> Array:
    return np.array([float(row[name]) for row in rows])


def accuracy(observed: Array, predicted: Array) -> str:
    errors = observed - predicted
    return f"{1 - np.mean(errors**2) / observed.var():.3f} | {np.abs(errors).mean():.3g}"


def evaporation(day: date, celsius: float, latitude: float) -> float:
    """In mm a day, by Oudin and others (2005), with the radiation of Allen and others (1998)."""
    angle = 2 * np.pi * day.timetuple().tm_yday / 365
    north, sun = np.radians(latitude), 0.409 * np.sin(angle - 1.39)
    sunset = np.arccos(-np.tan(north) * np.tan(sun))
    height = sunset * np.sin(north) * np.sin(sun) + np.cos(north) * np.cos(sun) * np.sin(sunset)
    megajoules = 37.6 * (1 + 0.033 * np.cos(angle)) * height
    return float(megajoules / 2.45 * max(celsius + 5, 0) / 100)


class Benchmark:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.program: Path = arguments.bann
        self.work: Path = arguments.work.resolve()
        self.data: Path = arguments.data.resolve()

    def bann(self, *words: object) -> str:
        command = [str(word) for word in (self.program, *words)]
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout

    def score(self, name: str, label: str, experiment: Path) -> None:
        out = experiment.with_suffix("")
        self.bann("run", experiment, "--out", out)
        rows = rows_of((out / "runs/base/predictions.csv").read_text())
        test = [row for row in rows if row["split"] == "test"]
        observed, lower, upper = (column(test, key) for key in ("observed", "lower", "upper"))
        miss = np.maximum(0, np.maximum(lower - observed, observed - upper))
        for row in rows_of((out / "metrics.csv").read_text()):
            if row["split"] != "test":
                continue
            scores = f"{float(row['ce']):.3f} | {float(row['mae']):.3g}"
            if row["predictor"] == "posterior":
                interval = np.mean(upper - lower + MISS_PENALTY * miss)
                inside = np.mean(miss == 0)
                print(f"| {name} | {label} | {scores} | {inside:.1%} | {interval:.3g} |")
            else:
                print(f"| {name} | {label}: {row['predictor']} | {scores} | | |")

    def boost(self, name: str, experiment: Path) -> None:
        """Fits the target, and then its logarithm."""
        rows = rows_of(self.bann("data", experiment, "--csv"))
        target = CASES[name].target
        inputs = [key for key in rows[0] if key not in ("date", target)]
        x, y = np.column_stack([column(rows, key) for key in inputs]), column(rows, target)
        train = np.array([row["date"] <= CASES[name].last_training_day for row in rows])
        plain = booster().fit(x[train], y[train]).predict(x[~train])
        logs = booster().fit(x[train], np.log(y[train])).predict(x[~train])
        print(f"| {name} | boosting | {accuracy(y[~train], plain)} | | |")
        print(f"| {name} | boosting the logarithm | {accuracy(y[~train], np.exp(logs))} | | |")

    def fulda_with_evaporation(self) -> Path:
        path = self.work / "fulda.csv"
        lines = ["date,P,E,T,Q"]
        for row in rows_of((self.data / "fulda_climate.csv").read_text())[1:]:
            day = date.fromisoformat("-".join(reversed(row["date"].split("."))))
            potential = evaporation(day, float(row["tmean"]), latitude=50.7)
            lines.append(f"{day},{row['Prec']},{potential},{row['tmean']},{row['Q']}")
        path.write_text("\n".join(lines))
        return path

    def gr4j(self, name: str) -> None:
        if name == "fulda":
            file, model = self.fulda_with_evaporation(), 'units = "m3/s", area = 2976, snow = true'
            data = 'inputs = ["P", "E", "T"]'
        else:
            file, model = self.data / "cotter.csv", 'units = "ML/day", area = 129'
            data = 'inputs = ["410730_P", "410730_PET"]\nfrom = 1994-01-01'
        case = CASES[name]
        for transform in ("log", "sqrt"):
            experiment = self.work / f"{name}-gr4j-{transform}.toml"
            experiment.write_text(
                f'model = {{ method = "gr4j", {model} }}\n'
                "chains = { count = 2, warmup = 2000, draws = 200, thin = 8 }\n"
                f'[data]\nfile = {json.dumps(str(file))}\ntarget = "{case.target}"\n{data}\n'
                f'transform.{case.target} = "{transform}"\nsplit.train = {case.last_training_day}\n'
            )
            self.score(name, f"GR4J on the {transform}", experiment)

    def run(self, name: str) -> None:
        case = CASES[name]
        experiment = self.work / f"{name}.toml"
        files = [self.data / file for file in case.files]
        split = f"data.split.train={case.last_training_day}"
        proposal = self.bann("init", *files, "--target", case.target, "--set", split, *case.flags)
        experiment.write_text(proposal)
        self.score(name, "bann", experiment)
        self.boost(name, experiment)
        if name in ("fulda", "cotter"):
            self.gr4j(name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--bann", type=Path, default=Path(__file__).parents[2] / "build/bin/bann")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    print("| case | model | NSE | MAE | inside the 95% limits | interval score |")
    print("|---|---|--:|--:|--:|--:|")
    for name in arguments.cases:
        Benchmark(arguments).run(name)


if __name__ == "__main__":
    main()
