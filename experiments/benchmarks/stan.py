"""Effective draws a CPU second on the programs of experiments/stan, in bann and in CmdStan.

    CMDSTAN=FOLDER python experiments/benchmarks/stan.py WORK

Each runs four chains of 1,000 iterations of warm-up and 1,000 draws, one after another. The time is
that of the whole command, so bann's includes its diagnostics and report; compiling is left out. The
ESS is ArviZ's bulk ESS of the worst variable. Each figure is the median over the seeds.
"""

import argparse
import csv
import os
import resource
import shutil
import subprocess
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import arviz
import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "experiments/stan"
CHAINS = 4
Draws = dict[str, NDArray[np.float64]]


def run(*words: object) -> str:
    return subprocess.run([*map(str, words)], check=True, capture_output=True, text=True).stdout


def timed(*words: object) -> float:
    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = spent()
    run(*words)
    return spent() - before


def columns(lines: Iterable[str]) -> Draws:
    names, *rows = csv.reader(line for line in lines if not line.startswith("#"))
    return dict(zip(names, np.array(rows, dtype=float).T, strict=True))


def run_bann(bann: Path, work: Path, name: str, seed: int) -> tuple[float, Draws]:
    stem = PROGRAMS / name
    experiment = work / f"{name}.toml"
    experiment.write_text(
        f"seed = {seed}\n"
        f"model = {{ method = 'stan', file = '{stem}.stan', data = '{stem}.json' }}\n"
        f"chains = {{ count = {CHAINS}, warmup = 1000, draws = 1000 }}\n"
    )
    out = work / f"{name}-results"
    shutil.rmtree(out, ignore_errors=True)
    seconds = timed(bann, "run", experiment, "--out", out, "--threads", 1)
    return seconds, columns(run(bann, "export", out).splitlines())


def run_cmdstan(metric: str, work: Path, name: str, seed: int) -> tuple[float, Draws]:
    command = [work / name, "random", f"seed={seed}", "data", f"file={PROGRAMS / name}.json"]
    command += ["output", f"file={work}/chain.csv", "refresh=0"]
    command += ["sample", f"num_chains={CHAINS}", "algorithm=hmc", f"metric={metric}"]
    seconds = timed(*command)
    files = [work / f"chain_{chain + 1}.csv" for chain in range(CHAINS)]
    chains = [columns(file.read_text().splitlines()) for file in files]
    return seconds, {key: np.concatenate([chain[key] for chain in chains]) for key in chains[0]}


def compile_both(bann: Path, work: Path, name: str) -> None:
    source = work / f"{name}.stan"
    text = (PROGRAMS / source.name).read_text()
    if not source.exists() or source.read_text() != text:
        source.write_text(text)
    run("make", "-C", os.environ["CMDSTAN"], work / name)
    run_bann(bann, work, name, 0)


def measure(sample: Callable[[int], tuple[float, Draws]], seeds: int) -> NDArray[np.float64]:
    """CPU seconds, gradients a draw, the least ESS, and that ESS a second."""
    rows = []
    for seed in range(1, seeds + 1):
        seconds, draws = sample(seed)
        steps = draws["n_steps__" if "n_steps__" in draws else "n_leapfrog__"].mean()
        variables = [key for key in draws if "__" not in key and not key.startswith(".")]
        ess = min(float(arviz.ess(draws[key].reshape(CHAINS, -1))) for key in variables)
        rows.append((seconds, steps, ess, ess / seconds))
    return np.asarray(np.median(rows, axis=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder with no space in its path")
    parser.add_argument("--bann", type=Path, default=ROOT / "build/bin/bann")
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    work = arguments.work.resolve()
    work.mkdir(parents=True, exist_ok=True)

    print("| program | sampler | CPU s | gradients a draw | least ESS | ESS a second |")
    print("|---|---|--:|--:|--:|--:|")
    for name in sorted(path.stem for path in PROGRAMS.glob("*.stan")):
        compile_both(arguments.bann, work, name)
        for label, sample in {
            "bann": partial(run_bann, arguments.bann, work, name),
            "CmdStan": partial(run_cmdstan, "diag_e", work, name),
            "CmdStan, dense metric": partial(run_cmdstan, "dense_e", work, name),
        }.items():
            seconds, steps, ess, rate = measure(sample, arguments.seeds)
            print(
                f"| `{name}` | {label} | {seconds:.2f} | {steps:.1f} | {ess:,.0f} | {rate:,.0f} |"
            )


if __name__ == "__main__":
    main()
