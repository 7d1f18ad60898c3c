"""NumPyro's and CmdStan's NUTS on a case, each at its best settings and within a CPU cap."""

import resource
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import arviz
import cmdstanpy
import jax
import jax.numpy as jnp
import numpy as np
from cases import MONITORED_ROWS, Array, Case
from numpyro.infer.hmc import hmc
from scipy.optimize import minimize

CHAINS = 4
DEGREES = 0.1
Result = dict[str, float]


def measure(case: Case, draws: Array, cpu_seconds: float) -> Result:
    """Scores draws (chain, draw, weight) by the measures of bann's runs.csv."""
    outputs = np.array([[case.test_outputs(weights) for weights in chain] for chain in draws])
    rows = outputs.shape[2]
    count = min(rows, MONITORED_ROWS)
    watched = outputs[:, :, np.arange(count) * rows // count]
    monitored = arviz.from_dict({"posterior": {"y": watched}})
    # Chains in different modes score almost nothing together, however fast each one moves.
    alone = [arviz.ess(arviz.from_dict({"posterior": {"y": chain[None]}})) for chain in watched]
    return {
        "cpu_seconds": cpu_seconds,
        "draws": draws.shape[1],
        "ess_median": float(arviz.ess(monitored, method="bulk")["y"].median()),
        "ess_within_chains": sum(float(ess["y"].median()) for ess in alone),
        "ess_tail_median": float(arviz.ess(monitored, method="tail")["y"].median()),
        "rhat_max": float(arviz.rhat(monitored)["y"].max()),
        "rmse": case.test_rmse(outputs.mean(axis=(0, 1))),
        "rmse_within_chains": float(np.mean([case.test_rmse(c) for c in outputs.mean(axis=1)])),
    }


def fitted_starts(case: Case, seed: int) -> tuple[list[Array], float]:
    """For each chain the best of twelve weight-decay fits, so that warm-up is not spent descending."""
    began = time.process_time()
    x, y = case.training()
    cuts = np.cumsum([x.shape[1], 1, 1]) * case.nodes

    def loss(weights: Array) -> tuple[float, Array]:
        w, b, v, c = np.split(weights, cuts)
        hidden = np.tanh(w.reshape(case.nodes, -1) @ x.T + b[:, None])
        errors = v @ hidden + c - y
        pull = errors / np.mean(errors**2)
        back = v[:, None] * (1 - hidden**2) * pull
        slope = np.concatenate([(back @ x).ravel(), back.sum(axis=1), hidden @ pull, [pull.sum()]])
        return 0.5 * (len(y) * np.log(errors @ errors) + weights @ weights), slope + weights

    random = np.random.default_rng(seed)
    starts = []
    for _ in range(CHAINS):
        guesses = random.normal(scale=0.3, size=(12, case.parameters))
        options = {"maxiter": 500}
        fits = [minimize(loss, g, jac=True, method="L-BFGS-B", options=options) for g in guesses]
        starts.append(min(fits, key=lambda fit: fit.fun).x)
    return starts, time.process_time() - began


class Posterior:
    """The posterior in JAX: variances integrated out, or the weights' deviations non-centred."""

    def __init__(self, case: Case, non_centred: bool, precision: Any, rows_last: bool) -> None:
        self.x, self.y = (jnp.asarray(values, precision) for values in case.training())
        self.nodes, self.non_centred, self.rows_last = case.nodes, non_centred, rows_last
        self.cuts = np.cumsum([self.x.shape[1], 1, 1]) * case.nodes
        self.scales = [0.01, 0.01, 1 / (100 * case.nodes) ** 2]

    def position(self, weights: Array) -> Any:
        if self.non_centred:
            *groups, c = np.split(weights, self.cuts)
            deviations = [np.sqrt(np.mean(group**2)) + 1e-3 for group in groups]
            units = [group / s for group, s in zip(groups, deviations, strict=True)]
            weights = np.concatenate([*units, c, np.log(deviations)])
        return jnp.asarray(weights, self.x.dtype)

    def weights(self, position: Any) -> Any:
        if not self.non_centred:
            return position
        *groups, c = jnp.split(position[:-3], self.cuts)
        return jnp.concatenate([*(g * jnp.exp(position[i - 3]) for i, g in enumerate(groups)), c])

    def potential(self, position: Any) -> Any:
        def integrated(values: Any, scale: float) -> Any:
            return 0.5 * (DEGREES + values.size) * jnp.log(DEGREES * scale + values @ values)

        w, b, v, c = jnp.split(self.weights(position), self.cuts)
        if self.rows_last:
            outputs = v @ jnp.tanh(w.reshape(self.nodes, -1) @ self.x.T + b[:, None])
        else:
            outputs = jnp.tanh(self.x @ w.reshape(self.nodes, -1).T + b) @ v
        energy = integrated(self.y - outputs - c, 0.01) + 0.5 * c @ c
        for i, (group, scale) in enumerate(zip((w, b, v), self.scales, strict=True)):
            if self.non_centred:
                log_deviation = position[i - 3]
                energy += DEGREES * (log_deviation + 0.5 * scale * jnp.exp(-2 * log_deviation))
            else:
                energy += integrated(group, scale)
        if self.non_centred:
            energy += 0.5 * jnp.sum(position[: self.cuts[-1]] ** 2)
        return energy


def gradient_seconds(posterior: Posterior, weights: Array) -> float:
    """Timed inside one compiled loop, so that Python's overhead is not charged to the peer."""
    repeats = 500

    def descend(_: int, position: Any) -> Any:
        energy, slope = jax.value_and_grad(posterior.potential)(position)
        return position - 1e-12 * (slope + energy)

    loop = jax.jit(lambda position: jax.lax.fori_loop(0, repeats, descend, position))
    start = loop(posterior.position(weights)).block_until_ready()
    began = time.process_time()
    loop(start).block_until_ready()
    return (time.process_time() - began) / repeats


def fastest(case: Case, non_centred: bool, precision: Any, at: Array) -> tuple[float, Posterior]:
    layouts = [Posterior(case, non_centred, precision, last) for last in (False, True)]
    return min(((gradient_seconds(p, at), p) for p in layouts), key=lambda pair: pair[0])


def tree_depth(gradients_a_chain: float, iterations: int) -> int:
    """The usual depth of 10, lowered where the cap would not pay for this many iterations."""
    return int(np.clip(np.log2(gradients_a_chain / iterations), 4, 10))


def run_numpyro(case: Case, seed: int, cap: float, non_centred: bool) -> Result:
    """Samples in single precision, the faster; the gradient is also timed in double."""
    starts, cpu_seconds = fitted_starts(case, seed)
    with jax.enable_x64():
        double, _ = fastest(case, non_centred, jnp.float64, starts[0])
        plain = gradient_seconds(Posterior(case, non_centred, jnp.float64, False), starts[0])
    single, posterior = fastest(case, non_centred, jnp.float32, starts[0])
    gradients_a_chain = cap / CHAINS / single
    depth = tree_depth(gradients_a_chain, 300)
    warmup = int(min(1000, 0.35 * gradients_a_chain / 2**depth))
    initialise, transition = hmc(posterior.potential, algo="NUTS")
    step: Callable[[Any], Any] | None = None
    chains, clocks = [], []
    for chain, start in enumerate(starts):
        key = jax.random.PRNGKey(seed * CHAINS + chain)
        state = initialise(posterior.position(start), warmup, max_tree_depth=depth, rng_key=key)
        if step is None:
            step = jax.jit(transition)
            jax.block_until_ready(step(step(state)))
        positions: list[Array] = []
        clock = [0.0]
        began = time.process_time()
        while clock[-1] < cap / CHAINS or len(positions) < warmup + 20:
            state = step(state)
            positions.append(np.asarray(state.z))
            clock.append(time.process_time() - began)
        chains.append(positions)
        clocks.append(clock)
    # Chains are cut to the shortest, and the time of what is cut off is not counted.
    length = min(len(positions) for positions in chains)
    cpu_seconds += sum(clock[length] for clock in clocks)
    kept = jnp.asarray(np.array([positions[warmup:length] for positions in chains]))
    draws = np.asarray(jax.vmap(jax.vmap(posterior.weights))(kept), np.float64)
    return measure(case, draws, cpu_seconds) | {
        "warmup": warmup,
        "tree_depth": depth,
        "gradient_microseconds": 1e6 * double,
        "rows_first_gradient_microseconds": 1e6 * plain,
        "single_gradient_microseconds": 1e6 * single,
    }


def run_cmdstan(case: Case, seed: int, cap: float, work: Path) -> Result:
    source = work / "network.stan"
    if not source.exists():
        shutil.copy(Path(__file__).with_name(source.name), source)
    model = cmdstanpy.CmdStanModel(
        stan_file=source,
        stanc_options={"O1": True},
        cpp_options={"STAN_NO_RANGE_CHECKS": True, "STAN_CPP_OPTIMS": True},
    )
    x, y = case.training()
    data = {"rows_": len(y), "inputs": x.shape[1], "nodes": case.nodes, "x": x, "y": y}
    starts, start_seconds = fitted_starts(case, seed)
    inits = []
    for start in starts:
        w, b, v, c = np.split(start, np.cumsum([x.shape[1], 1, 1]) * case.nodes)
        inits.append({"w": w.reshape(case.nodes, -1).T, "b": b, "v": v, "c": c[0]})

    def sample(warmup: int, draws: int, depth: int) -> tuple[Array, float, float]:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        fit = model.sample(
            data,
            chains=CHAINS,
            parallel_chains=1,
            seed=seed,
            inits=inits,
            iter_warmup=warmup,
            iter_sampling=draws,
            max_treedepth=depth,
            step_size=1e-3,
            save_warmup=True,
            show_progress=False,
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        table = fit.draws(inc_warmup=True).transpose(1, 0, 2)
        gradients = table[:, :, fit.column_names.index("n_leapfrog__")].sum()
        return table[:, warmup:, -case.parameters :], seconds, seconds / gradients

    gradients_a_chain = cap / CHAINS / sample(10, 10, 6)[2]
    depth = tree_depth(gradients_a_chain, 150)
    iterations = int(gradients_a_chain / 2**depth)
    draws, seconds, per_gradient = sample(iterations // 2, iterations // 2, depth)
    return measure(case, draws, start_seconds + seconds) | {
        "warmup": iterations // 2,
        "tree_depth": depth,
        "gradient_microseconds": 1e6 * per_gradient,
    }
