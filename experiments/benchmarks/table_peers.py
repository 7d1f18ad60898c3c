"""scikit-learn's boosting and Gaussian process, and a network in JAX, on one split of a table."""

import time
import warnings
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from cases import Array
from numpyro.infer import MCMC, NUTS
from scipy.special import logsumexp
from scipy.stats import norm
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from table_splits import Split

HIDDEN = (16, 16, 16)
PROCESS_ROWS = 2000  # an exact Gaussian process takes time as the cube of its rows
Result = dict[str, float]
Layers = list[tuple[Any, Any]]


def rmse(split: Split, means: Array) -> float:
    return split.target_deviation * float(np.sqrt(np.mean((means - split.test[:, -1]) ** 2)))


def score_mixture(split: Split, means: Array, deviations: Array) -> Result:
    """Scores equal mixtures of normals, given as (component, test row), in the target's units."""
    target = split.test[:, -1]
    densities = logsumexp(norm.logpdf(target, means, deviations), axis=0) - np.log(len(means))
    below = norm.cdf(target, means, deviations).mean(axis=0)
    return {
        "rmse": rmse(split, means.mean(axis=0)),
        "log_predictive": float(densities.mean() - np.log(split.target_deviation)),
        "coverage95": float(np.mean(np.abs(below - 0.5) < 0.475)),
    }


def booster() -> Any:
    return HistGradientBoostingRegressor(
        max_iter=500, learning_rate=0.05, early_stopping=False, random_state=0
    )


def boosting(split: Split) -> Result:
    model = booster().fit(split.train[:, :-1], split.train[:, -1])
    return {"rmse": rmse(split, model.predict(split.test[:, :-1]))}


def gaussian_process(split: Split) -> Result:
    """A squared-exponential kernel with a length for each input, fitted by marginal likelihood."""
    train = np.random.default_rng(0).permutation(split.train)[:PROCESS_ROWS]
    kernel = ConstantKernel() * RBF(np.ones(train.shape[1] - 1)) + WhiteKernel(0.1)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = GaussianProcessRegressor(kernel).fit(train[:, :-1], train[:, -1])
    means, deviations = model.predict(split.test[:, :-1], return_std=True)
    return score_mixture(split, means[None], deviations[None])


class Network:
    """Tanh layers with fan-in priors and one noise variance, in single precision."""

    def __init__(self, split: Split, rows_last: bool) -> None:
        self.rows_last = rows_last
        self.inputs = self.laid_out(split.train)
        self.target = jnp.asarray(split.train[:, -1], jnp.float32)

    def laid_out(self, rows: Array) -> Any:
        return jnp.asarray(rows[:, :-1].T if self.rows_last else rows[:, :-1], jnp.float32)

    def start(self, seed: int) -> tuple[Layers, Any]:
        random = np.random.default_rng(seed)
        sizes = [self.inputs.shape[0 if self.rows_last else 1], *HIDDEN, 1]
        layers = []
        for below, nodes in pairwise(sizes):
            weights = random.normal(scale=below**-0.5, size=(nodes, below))
            layers.append((jnp.asarray(weights if self.rows_last else weights.T), jnp.zeros(nodes)))
        return layers, jnp.zeros(())

    def outputs(self, layers: Layers, values: Any) -> Any:
        for depth, (weights, biases) in enumerate(layers):
            if depth > 0:
                values = jnp.tanh(values)
            values = (
                weights @ values + biases[:, None] if self.rows_last else values @ weights + biases
            )
        return values.ravel()

    def potential(self, position: tuple[Layers, Any]) -> Any:
        layers, log_noise = position
        errors = (self.target - self.outputs(layers, self.inputs)) * jnp.exp(-log_noise)
        squares = errors @ errors + (log_noise / 5) ** 2
        for weights, biases in layers:
            squares += weights.size / biases.size * jnp.sum(weights**2) + biases @ biases
        return squares / 2 + errors.size * log_noise

    def gradient_seconds(self) -> float:
        """Timed inside one compiled loop, so that Python's overhead is not charged to JAX."""
        repeats = max(10, 500_000 // self.target.size)

        def descend(_: int, position: Any) -> Any:
            energy, slopes = jax.value_and_grad(self.potential)(position)
            return jax.tree.map(lambda x, slope: x - 1e-12 * (slope + energy), position, slopes)

        loop = jax.jit(lambda position: jax.lax.fori_loop(0, repeats, descend, position))
        start = jax.block_until_ready(loop(self.start(0)))
        began = time.process_time()
        jax.block_until_ready(loop(start))
        return float((time.process_time() - began) / repeats)


def fastest_network(split: Split) -> tuple[float, Network]:
    """The faster of two array layouts, and its time for a gradient."""
    networks = [Network(split, rows_last) for rows_last in (False, True)]
    return min(((each.gradient_seconds(), each) for each in networks), key=lambda pair: pair[0])


def nuts(split: Split, seconds: float) -> Result:
    """Four chains, with trees as deep as about this much CPU time pays for."""
    chains, least_iterations = 4, 300
    gradient_seconds, network = fastest_network(split)
    gradients = seconds / chains / gradient_seconds
    depth = int(np.clip(np.log2(gradients / least_iterations), 4, 10))
    half = max(10, int(gradients / 2**depth / 2))
    kernel = NUTS(potential_fn=network.potential, max_tree_depth=depth)
    sampler = MCMC(kernel, num_warmup=half, num_samples=half, num_chains=chains,
                   chain_method="sequential", progress_bar=False)  # fmt: skip
    starts = jax.tree.map(lambda *each: jnp.stack(each), *map(network.start, range(chains)))
    sampler.run(jax.random.PRNGKey(0), init_params=starts)
    layers, log_noise = sampler.get_samples()
    means = jax.vmap(network.outputs, (0, None))(layers, network.laid_out(split.test))
    return score_mixture(split, np.asarray(means, float), np.exp(np.asarray(log_noise))[:, None])
