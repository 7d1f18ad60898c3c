"""Runs the same posteriors in bann, NumPyro and CmdStan, one after another on one core.

    python experiments/benchmarks/benchmark.py WORK --data FOLDER

Each result is kept in WORK as JSON, and is not measured again until its file is deleted. A peer's
file also has its settings, its time for a gradient, the sum of its chains' separate ESS, and the
mean of their separate RMSE.
"""

import argparse
import csv
import json
import os
import statistics
import subprocess
from pathlib import Path

import numpy as np
from cases import NODES, Case, make_case

PEERS = ("numpyro", "numpyro-non-centred", "cmdstan")
MEASURES = ("cpu_seconds", "ess_median", "ess_tail_median", "rhat_max")
Result = dict[str, float]


def read_table(path: Path) -> list[dict[str, str]]:
    with path.open() as file:
        return list(csv.DictReader(file))


def run_bann(program: Path, case: Case, seed: int, data: Path) -> Result:
    experiment = data.with_suffix(".toml")
    experiment.write_text(
        f'seed = {seed}\n[data]\nfile = "{data.name}"\ntarget = "y"\n'
        f'split = {{ train = {(case.train_rows + 0.25) / len(case.target)}, order = "time" }}\n'
        f"[model]\nhidden = {case.nodes}\n"
        "[chains]\ndraws = 1000\n"
        # The posterior that the peers have.
        '[prior]\nmethod = "hierarchical"\n[likelihood]\ndegrees = 0.1\nscale = 0.01\n'
    )
    out = data.with_suffix("")
    command = [program, "run", experiment, "--out", out, "--threads", "1", "--fresh"]
    subprocess.run([str(word) for word in command], check=True, stdout=subprocess.DEVNULL)
    [run] = read_table(out / "runs.csv")
    if int(run["train_rows"]) != case.train_rows:
        raise SystemExit(f"bann trained on {run['train_rows']} rows, not {case.train_rows}")
    rows = read_table(out / "runs" / run["run"] / "predictions.csv")
    means = np.array([float(row["mean"]) for row in rows if row["split"] == "test"])
    return {name: float(run[name]) for name in MEASURES} | {"rmse": case.test_rmse(means)}


def run_peer(peer: str, case: Case, arguments: argparse.Namespace) -> Result:
    import peers  # here, after the threads have been limited

    if peer == "cmdstan":
        return peers.run_cmdstan(case, 1, arguments.cmdstan_seconds, arguments.work)
    return peers.run_numpyro(case, 1, arguments.numpyro_seconds, peer != "numpyro")


def results(program: str, name: str, arguments: argparse.Namespace) -> list[Result]:
    """One for each seed; a peer has only the first. Programs not asked for give what is kept."""
    found = []
    for seed in range(1, 1 + (arguments.seeds if program == "bann" else 1)):
        kept = arguments.work / f"{name}-{seed}-{program}.json"
        if program in arguments.programs and not kept.exists():
            case = make_case(name, seed, arguments.data)
            data = arguments.work / f"{name}-{seed}.csv"
            case.write(data)
            if program == "bann":
                kept.write_text(json.dumps(run_bann(arguments.bann, case, seed, data)))
            else:
                kept.write_text(json.dumps(run_peer(program, case, arguments)))
        if kept.exists():
            found.append(json.loads(kept.read_text()))
    return found


def print_row(name: str, label: str, runs: list[Result]) -> None:
    for run in runs:
        run["speed"] = run["ess_median"] / run["cpu_seconds"]
    cpu, bulk, tail, rhat, speed, rmse = (
        statistics.median(run[measure] for run in runs) for measure in (*MEASURES, "speed", "rmse")
    )
    print(
        f"| {name} | {label} | {cpu:.1f} | {bulk:,.0f} | {tail:,.0f} | {rhat:.3f} "
        f"| {speed:,.2f} | {rmse:.4g} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder for data files and results")
    parser.add_argument("--data", type=Path, required=True, help="holds cotter.csv, concrete.txt")
    parser.add_argument("--bann", type=Path, default=Path(__file__).parents[2] / "build/bin/bann")
    parser.add_argument("--cases", nargs="+", choices=NODES, default=list(NODES))
    parser.add_argument("--programs", nargs="*", choices=("bann", *PEERS), default=("bann", *PEERS))
    parser.add_argument("--seeds", type=int, default=5, help="for bann; a peer runs the first")
    parser.add_argument("--numpyro-seconds", type=float, default=600, help="CPU cap for a case")
    parser.add_argument("--cmdstan-seconds", type=float, default=300, help="CPU cap for a case")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)

    # XLA and OpenBLAS size their thread pools by the cores that they may use.
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    os.environ.update(OPENBLAS_NUM_THREADS="1", XLA_FLAGS="--xla_cpu_multi_thread_eigen=false")
    print("| case | program | CPU s | bulk ESS | tail ESS | R-hat | ESS per second | RMSE |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for name in arguments.cases:
        for program in ("bann", *PEERS):
            runs = results(program, name, arguments)
            if len(runs) > 1:
                print_row(name, f"{program}, median of {len(runs)}", runs)
            if runs:
                print_row(name, f"{program}, seed 1", runs[:1])


if __name__ == "__main__":
    main()
