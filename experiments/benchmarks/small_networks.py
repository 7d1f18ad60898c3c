"""Do small networks converge on real tables, and does their evidence repeat?

    python small_networks.py WORK --data FOLDER

FOLDER holds yacht.txt, concrete.txt, airfoil.csv and power.txt from the UCI repository, each with
its target last, and cotter.csv (see ../cotter.toml). Every run has bann's defaults and the same
rows; only the seed differs. Run it again to go on, or to print the tables.
"""

import argparse
import csv
import json
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path

POWER_ROWS = 2000
TABLES = {
    "yacht": "data = { file = '$DATA/yacht.txt', target = 'c7' }",
    "concrete": "data = { file = '$DATA/concrete.txt', target = 'c9' }",
    "airfoil": "data = { file = '$DATA/airfoil.csv', target = 'target' }",
    "power": "data = { file = 'power.txt', target = 'c5' }",
    "cotter": """likelihood.weight = 1
[data]
file = '$DATA/cotter.csv'
from = 1995-01-01
target = '410730_Q'
inputs = ['410730_P', '410730_P[t-1..2]', '410730_PET', '410730_Q[t-1..2]']
transform = { 410730_Q = 'log' }""",
}


@dataclass
class Run:
    mixing: str
    rhat: float
    seconds: float
    evidence: float
    error: float
    reliable: bool
    lower_bound: float
    log_density: float


def rows_of(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def number(text: str) -> float:
    return float(text or "nan")


def read_run(folder: Path) -> Run:
    (run,) = rows_of(folder / "runs.csv")
    (evidence,) = rows_of(folder / "evidence.csv")
    record = json.loads((folder / "runs/base/run.json").read_text())
    estimating = sum(one["cpu_seconds"] for part in record["parts"] for one in part["evidence"])
    routes = {row["route"]: row for row in rows_of(folder / "evidence_routes.csv")}
    scores = {(row["predictor"], row["split"]): row for row in rows_of(folder / "metrics.csv")}
    return Run(
        mixing=run["mixing"],
        rhat=number(run["rhat_max"]),
        seconds=number(run["cpu_seconds"]) + estimating,
        evidence=number(evidence["log_evidence"]),
        error=number(evidence["std_error"]),
        reliable=evidence["reliable"] == "true",
        lower_bound=number(routes["annealed importance sampling"]["log_evidence"]),
        log_density=number(scores["posterior", "test"]["log_predictive"]),
    )


def run_once(arguments: argparse.Namespace, table: str, nodes: int, seed: int) -> Run | None:
    name = f"{table}-{nodes}-{arguments.prior or 'default'}-{seed}"
    folder = arguments.work / name
    if not arguments.print_only:
        file = arguments.work / f"{name}.toml"
        prior = f"prior = '{arguments.prior}'\n" if arguments.prior else ""
        data = TABLES[table].replace("$DATA", str(arguments.data.resolve()))
        file.write_text(
            f"seed = {seed}\nevidence = 'auto'\nmodel.hidden = {nodes}\n{prior}{data}\n"
        )
        command = [arguments.bann, "run", file, "--out", folder, "--threads", "1"]
        subprocess.run(command, check=True, capture_output=True)
    return read_run(folder) if (folder / "evidence_routes.csv").exists() else None


def print_case(table: str, nodes: int, runs: list[Run]) -> None:
    sound = [run for run in runs if run.reliable]
    values = [run.evidence for run in sound]
    mean = statistics.fmean(values) if values else float("nan")
    cells = [
        table,
        nodes,
        len(runs),
        sum(run.mixing == "converged" for run in runs),
        sum(run.mixing == "ensemble" for run in runs),
        f"{max(run.rhat for run in runs):.3f}",
        len(sound),
        f"{mean:.2f}",
        f"{statistics.stdev(values):.2f}" if len(values) > 1 else "",
        f"{statistics.fmean(run.error for run in sound):.2f}" if sound else "",
        sum(abs(run.evidence - mean) <= 2 * run.error for run in sound),
        f"{max(run.lower_bound for run in runs) - min(values):.2f}" if values else "",
        f"{statistics.fmean(run.log_density for run in runs):.3f}",
        f"{max(run.seconds for run in runs):.0f}",
    ]
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--bann", default="bann")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--nodes", nargs="+", type=int, default=[2, 4, 8])
    parser.add_argument("--seeds", type=int, help="by default four, or two above 4 nodes")
    parser.add_argument("--prior", help="in place of the default")
    parser.add_argument("--print-only", action="store_true", help="read the runs that are done")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    power = (arguments.data / "power.txt").read_text().splitlines(keepends=True)
    (arguments.work / "power.txt").write_text("".join(power[:POWER_ROWS]))

    print(
        "| table | nodes | runs | converged | ensembles | worst R-hat | reliable | log evidence "
        "| deviation | stated error | within two errors | most below a lower bound "
        "| test log density | most CPU s |"
    )
    for nodes in arguments.nodes:
        seeds = range(1, 1 + (arguments.seeds or (4 if nodes <= 4 else 2)))
        for table in arguments.tables:
            runs = [run for seed in seeds if (run := run_once(arguments, table, nodes, seed))]
            if runs:
                print_case(table, nodes, runs)


if __name__ == "__main__":
    main()
