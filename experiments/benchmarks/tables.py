"""Puts bann at its defaults beside boosting, a Gaussian process and NumPyro's NUTS on UCI tables,
and times a network's gradient against JAX's, and one chain on one thread and on two.

    python experiments/benchmarks/tables.py WORK --data FOLDER

Scores are kept in WORK as JSON, with a value for each split, and are not measured again until their
file is deleted. Timings are always measured again.
"""

import argparse
import csv
import json
import os
import re
import statistics
import subprocess
import time
from pathlib import Path

from table_splits import SPLITS, Table, read_table

PROGRAMS = ("bann", "boosting", "gaussian-process", "numpyro")
PARTS = (*PROGRAMS, "gradient", "threads")
FORMATS = {"rmse": ".4g", "log_predictive": ".3f", "coverage95": ".1%", "cpu_seconds": ".1f"}
NETWORK = """
[model]
method = "mlp"
hidden = [16, 16, 16]
activation = "tanh"
[prior]
method = "fan-in"
"""
Result = dict[str, float]


class Benchmark:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        # XLA and OpenBLAS size their thread pools by the cores that they may use. bann gets all.
        self.cores = os.sched_getaffinity(0)
        os.sched_setaffinity(0, {min(self.cores)})
        os.environ.update(OPENBLAS_NUM_THREADS="1", XLA_FLAGS="--xla_cpu_multi_thread_eigen=false")

    def bann(self, *words: object) -> str:
        own_cores = os.sched_getaffinity(0)
        os.sched_setaffinity(0, self.cores)
        command = [str(word) for word in (self.arguments.bann, *words)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        os.sched_setaffinity(0, own_cores)
        if done.returncode != 0:
            raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
        return done.stdout

    def experiment(self, table: Table, name: str, before: str = "", after: str = "") -> Path:
        """Writes an experiment on the table's splits, with any further settings around [data]."""
        work: Path = self.arguments.work
        table.write(work / f"{table.name}.csv")
        lines = [" ".join(map(str, rows)) + "\n" for rows in table.test_rows]
        (work / f"{name}-test-rows.txt").write_text("".join(lines))
        path = work / f"{name}.toml"
        path.write_text(
            f'replicates = {len(lines)}\n{before}[data]\nfile = "{table.name}.csv"\ntarget = "y"\n'
            f'split = {{ test_rows = "{name}-test-rows.txt" }}\n{after}'
        )
        return path

    def run_bann(self, table: Table) -> list[Result]:
        experiment = self.experiment(table, table.name)
        out = experiment.with_suffix("")
        self.bann("run", experiment, "--out", out, "--fresh")
        with (out / "runs.csv").open() as runs, (out / "metrics.csv").open() as metrics:
            scores = {
                row["run"]: row
                for row in csv.DictReader(metrics)
                if (row["predictor"], row["split"]) == ("posterior", "test")
            }
            rows = [run | scores[run["run"]] for run in csv.DictReader(runs)]
        rows.sort(key=lambda row: int(row["replicate"]))
        return [{name: float(row[name]) for name in (*FORMATS, "gradients")} for row in rows]

    def run_peer(self, program: str, table: Table) -> list[Result]:
        import table_peers  # here, after the threads have been limited

        results = []
        for index in range(len(table.test_rows)):
            split = table.split(index)
            began = time.process_time()
            if program == "boosting":
                result = table_peers.boosting(split)
            elif program == "gaussian-process":
                result = table_peers.gaussian_process(split)
            else:
                result = table_peers.nuts(split, self.arguments.numpyro_seconds)
            results.append(result | {"cpu_seconds": time.process_time() - began})
        return results

    def results(self, program: str, table: Table) -> list[Result]:
        """One for each split. A program that was not asked for gives what is kept, if anything."""
        kept = self.arguments.work / f"{table.name}-{len(table.test_rows)}-{program}.json"
        if program in self.arguments.parts and not kept.exists():
            found = self.run_bann(table) if program == "bann" else self.run_peer(program, table)
            kept.write_text(json.dumps(found, indent=1))
        return list(json.loads(kept.read_text())) if kept.exists() else []

    def print_scores(self) -> None:
        print("| table | splits | program | RMSE | log density | coverage | CPU s | of boosting |")
        print("|---|--:|---|--:|--:|--:|--:|--:|")
        ratios: dict[str, dict[str, float]] = {}
        for name in self.arguments.tables:
            table = read_table(name, self.arguments.data, self.arguments.splits or SPLITS[name])
            boosted = self.results("boosting", table)
            for program in PROGRAMS:
                results = self.results(program, table)
                if not results:
                    continue
                cells = [cell(results, measure) for measure in FORMATS] + [""]
                if boosted and program != "boosting":
                    ratio = mean(results, "rmse") / mean(boosted, "rmse")
                    ratios.setdefault(program, {})[name] = ratio
                    cells[-1] = f"{ratio:.2f}"
                print(f"| {name} | {len(results)} | {program} | {' | '.join(cells)} |", flush=True)
        print()
        for program, each in ratios.items():
            print(
                f"{program}'s RMSE is {statistics.geometric_mean(each.values()):.2f} of boosting's "
                f"in geometric mean over {', '.join(each)}."
            )

    def print_gradient(self) -> None:
        import table_peers

        table = read_table("airfoil", self.arguments.data, 1)
        experiment = self.experiment(table, "gradient", after=NETWORK)
        rounds = []
        for _ in range(self.arguments.rounds):
            jax_seconds, _network = table_peers.fastest_network(table.split(0))
            [ours] = re.findall(
                r"single precision +(\S+)", self.bann("bench", "gradient", experiment)
            )
            rounds.append((1e6 * jax_seconds, float(ours)))
        print_ratio("A gradient of 3 x 16 tanh nodes on airfoil: JAX and bann", "µs", rounds)

    def print_threads(self) -> None:
        """Times a long chain less a short one, which leaves out reading and reporting."""
        experiment = self.experiment(
            read_table("protein", self.arguments.data, 1),
            "threads",
            f'diagnostics = []\ninit = "prior"\nsampler = "{self.arguments.sampler}"\n',
            NETWORK + "[chains]\ncount = 1\nwarmup = 20\ndraws = 10\n",
        )

        def seconds(threads: int, thin: int) -> float:
            began = time.perf_counter()
            self.bann("run", experiment, "--out", experiment.with_suffix(""), "--fresh",
                      "--threads", threads, "--set", f"chains.thin={thin}")  # fmt: skip
            return time.perf_counter() - began

        def sampling(threads: int) -> float:
            return seconds(threads, 1 + self.arguments.iterations // 10) - seconds(threads, 1)

        rounds = [(sampling(1), sampling(2)) for _ in range(self.arguments.rounds)]
        print_ratio("One chain of that network on protein: one thread and two", "s", rounds)


def mean(results: list[Result], measure: str) -> float:
    return statistics.mean(result[measure] for result in results)


def cell(results: list[Result], measure: str) -> str:
    """The mean over the splits and, for the two scores, its standard error."""
    if measure not in results[0]:
        return ""
    text = format(mean(results, measure), FORMATS[measure])
    if len(results) > 1 and measure in ("rmse", "log_predictive"):
        error = statistics.stdev(result[measure] for result in results) / len(results) ** 0.5
        text += f" ± {error:.2g}"
    return text


def print_ratio(title: str, unit: str, rounds: list[tuple[float, float]]) -> None:
    slow, fast = (statistics.median(times) for times in zip(*rounds, strict=True))
    ratios = [first / second for first, second in rounds]
    print(
        f"{title} take {slow:.3g} and {fast:.3g} {unit}. The rounds' median ratio is "
        f"{statistics.median(ratios):.2f}, from {min(ratios):.2f} to {max(ratios):.2f}.",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder for data files and results")
    parser.add_argument(
        "--data", type=Path, required=True, help="holds the tables and their splits"
    )
    parser.add_argument("--bann", type=Path, default=Path(__file__).parents[2] / "build/bin/bann")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--tables", nargs="+", choices=SPLITS, default=list(SPLITS))
    parser.add_argument("--splits", type=int, help=f"the most for a table; by default {SPLITS}")
    parser.add_argument("--numpyro-seconds", type=float, default=60, help="CPU time for a split")
    parser.add_argument("--rounds", type=int, default=5, help="of each timing")
    parser.add_argument("--sampler", default="mclmc", help="of the chain that is timed")
    parser.add_argument("--iterations", type=int, default=300, help="of the chain that is timed")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)

    benchmark = Benchmark(arguments)
    if set(arguments.parts) & set(PROGRAMS):
        benchmark.print_scores()
    if "gradient" in arguments.parts:
        benchmark.print_gradient()
    if "threads" in arguments.parts:
        benchmark.print_threads()


if __name__ == "__main__":
    main()
