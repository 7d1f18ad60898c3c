"""Compares a linear model's posterior under each kind of target with NumPyro's.

    python experiments/benchmarks/linear_posteriors.py WORK [CASE...] --bann build/bin/bann

For each case it prints the largest gap between the two posteriors' means or variances,
over all the parameters, in Monte Carlo standard errors. It fails if one passes 4.
"""

import argparse
import csv
import io
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax.scipy.stats import norm
from numpyro.diagnostics import effective_sample_size
from numpyro.infer import MCMC, NUTS

ROWS = 120
DRAWS = 2000
LARGEST_GAP = 4
NOISE_PRIOR = "degrees = 4, scale = 0.5"  # an inverse gamma of shape 2 and rate 1

RNG = np.random.default_rng(1)
X = RNG.normal(size=(ROWS, 2))
LINE = X @ [0.8, -0.5] + 0.3
ERRORS = RNG.multivariate_normal([0, 0], [[0.5, 0.35], [0.35, 0.5]], ROWS)
PAIR = np.column_stack([LINE, -LINE]) + ERRORS
GAPS = np.arange(ROWS) % 4 == 0
LIMITS = np.where(np.arange(ROWS) % 2 == 0, 0.0, 0.5)
BELOW = PAIR[:, 0] < LIMITS
TWO = (RNG.logistic(size=ROWS) < LINE).astype(int)
THREE = np.argmax(np.outer(LINE, [1, 0, -1]) + RNG.gumbel(size=(ROWS, 3)), axis=1)
COUNTS = RNG.poisson(np.exp(LINE) * RNG.gamma(2, 0.5, ROWS))


def outputs(count: int) -> Any:
    weights = numpyro.sample("a_weights", dist.Normal().expand([count, 2]))
    return X @ weights.T + numpyro.sample("b_biases", dist.Normal().expand([count]))


def deviations(count: int) -> Any:
    variances = numpyro.sample("variances", dist.InverseGamma(2, 1).expand([count]))
    numpyro.deterministic("c_log_variances", jnp.log(variances))
    return jnp.sqrt(variances)


def bernoulli() -> None:
    numpyro.sample("y", dist.Bernoulli(logits=outputs(1)[:, 0]), obs=TWO)


def categorical() -> None:
    numpyro.sample("y", dist.Categorical(logits=outputs(3)), obs=THREE)


def poisson() -> None:
    numpyro.sample("y", dist.Poisson(jnp.exp(outputs(1)[:, 0])), obs=COUNTS)


def negative_binomial() -> None:
    root = numpyro.sample("root", dist.Exponential(1))
    numpyro.deterministic("c_log_dispersion", 2 * jnp.log(root))
    numpyro.sample("y", dist.NegativeBinomial2(jnp.exp(outputs(1)[:, 0]), root**-2), obs=COUNTS)


def censored() -> None:
    mean, deviation = outputs(1)[:, 0], deviations(1)[0]
    numpyro.factor("below", norm.logcdf(LIMITS[BELOW], mean[BELOW], deviation).sum())
    numpyro.sample("y", dist.Normal(mean[~BELOW], deviation), obs=PAIR[~BELOW, 0])


def two_targets() -> None:
    means, scales = outputs(2), deviations(2)
    rho = numpyro.sample("rho", dist.Uniform(-1, 1))
    numpyro.deterministic("d_atanh_rho", jnp.arctanh(rho))
    factor = scales[:, None] * jnp.array([[1, 0], [rho, jnp.sqrt(1 - rho**2)]])
    numpyro.sample("y", dist.MultivariateNormal(means[~GAPS], scale_tril=factor), obs=PAIR[~GAPS])
    numpyro.sample("alone", dist.Normal(means[GAPS, 0], scales[0]), obs=PAIR[GAPS, 0])


@dataclass
class Case:
    likelihood: str
    targets: dict[str, Any]
    model: Callable[[], None]


CASES = {
    "bernoulli": Case("method = 'bernoulli'", {"y": TWO}, bernoulli),
    "categorical": Case("method = 'categorical'", {"y": THREE}, categorical),
    "poisson": Case("method = 'poisson'", {"y": COUNTS}, poisson),
    "negative-binomial": Case("method = 'negative-binomial'", {"y": COUNTS}, negative_binomial),
    "censored": Case(
        NOISE_PRIOR,
        {"y": np.where(BELOW, np.char.add("<", LIMITS.astype(str)), PAIR[:, 0].astype(str))},
        censored,
    ),
    "two-targets": Case(
        NOISE_PRIOR,
        {"y": PAIR[:, 0], "z": np.where(GAPS, "", PAIR[:, 1].astype(str))},
        two_targets,
    ),
}


def numpyro_draws(case: Case) -> Any:
    """Sites whose names begin with a letter and an underscore are in the order of bann's columns."""
    chain = MCMC(NUTS(case.model), num_warmup=500, num_samples=DRAWS, progress_bar=False)
    chain.run(jax.random.key(1))
    sites = sorted(chain.get_samples().items())
    return np.hstack([np.reshape(x, (DRAWS, -1)) for name, x in sites if name[1] == "_"])


def bann_draws(program: str, case: Case, folder: Path) -> Any:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "rows.csv").open("w") as file:
        columns = {"x1": X[:, 0], "x2": X[:, 1]} | case.targets
        csv.writer(file).writerows([list(columns), *zip(*columns.values())])
    (folder / "e.toml").write_text(
        f"model = 'linear'\nprior = 'gaussian'\nlikelihood = {{ {case.likelihood} }}\n"
        f"chains = {{ count = 1, draws = {DRAWS} }}\n"
        f"[data]\nfile = 'rows.csv'\ntarget = {list(case.targets)}\n"
        "scaling = 'none'\nsplit = { train = 1.0 }\n"
    )
    commands = (["run", "e.toml", "--out", "out", "--threads", "1"], ["export", "out"])
    for command in commands:
        done = subprocess.run([program, *command], cwd=folder, check=True, capture_output=True)
    return np.loadtxt(io.BytesIO(done.stdout), delimiter=",", skiprows=1)[:, 3:]


def moments(draws: Any) -> tuple[Any, Any]:
    """The means and then the variances, with their squared Monte Carlo errors."""
    terms = np.hstack([draws, (draws - draws.mean(axis=0)) ** 2])
    return terms.mean(axis=0), terms.var(axis=0) / effective_sample_size(terms[None])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--bann", type=Path, default=Path("build/bin/bann"))
    arguments = parser.parse_args()
    numpyro.enable_x64()
    gaps = []
    for name in arguments.cases:
        theirs = numpyro_draws(CASES[name])
        ours = bann_draws(str(arguments.bann.resolve()), CASES[name], arguments.work / name)
        (a, a_error), (b, b_error) = moments(ours[:, : theirs.shape[1]]), moments(theirs)
        gaps.append(np.max(np.abs(a - b) / np.sqrt(a_error + b_error)))
        print(f"{name}: {gaps[-1]:.1f} standard errors, the worst of {len(a)}", flush=True)
    raise SystemExit(0 if all(gap < LARGEST_GAP for gap in gaps) else 1)


if __name__ == "__main__":
    main()
