"""A prior or a density, in the form that the engine calls."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from bann._core import InputError
from bann._methods import Density, Differentiable, Prior, Vector

Functions = tuple[Callable[[Vector], Any], Callable[[Vector], tuple[Any, Any]]]


def functions_of(method: Differentiable) -> Functions:
    """Its log density alone, and with the gradient."""
    if not method.jax:
        return method.log_density, lambda x: (method.log_density(x.copy()), method.gradient(x))
    import jax

    def compiled(function: Callable[[Vector], Any]) -> Callable[[Vector], Any]:
        jitted = jax.jit(function)

        def in_double_precision(x: Vector) -> Any:
            with jax.enable_x64(True):
                return jitted(x)

        return in_double_precision

    return compiled(method.log_density), compiled(jax.value_and_grad(method.log_density))


class LogDensity:
    def __init__(self, method: Differentiable, functions: Functions) -> None:
        self.method = method
        self._value, self._both = functions
        self.has_gradient = method.jax or type(method).gradient is not Differentiable.gradient

    def value(self, x: Vector) -> float:
        return float(self._value(x))

    def value_and_gradient(self, x: Vector) -> tuple[float, Any]:
        value, gradient = self._both(x)
        return float(value), gradient


class PriorDensity(LogDensity):
    def __init__(self, prior: Prior, functions: Functions) -> None:
        super().__init__(prior, functions)
        self.proper = bool(prior.proper)
        if not self.has_gradient:
            raise InputError(f"the prior '{prior.name}' needs gradient(), or jax = True")
        if self.proper and type(prior).draw is Prior.draw:
            raise InputError(f"the prior '{prior.name}' needs draw(), or proper = False")


class PosteriorDensity(LogDensity):
    def __init__(self, density: Density, functions: Functions) -> None:
        super().__init__(density, functions)
        self.normalised = bool(density.normalised)
        shapes = shapes_of(density)
        self.groups = [
            (name, [f"{name}_dim_{axis}" for axis in range(len(shape))], shape)
            for name, shape in shapes.items()
        ]
        self.lower, self.upper = bounds_of(density, shapes)


def shapes_of(density: Density) -> dict[str, list[int]]:
    shapes = {
        name: np.atleast_1d(shape).tolist()
        for name, shape in getattr(density, "parameters", {}).items()
    }
    sound = all(name.isidentifier() and math.prod(shape) > 0 for name, shape in shapes.items())
    if not shapes or not sound:
        raise InputError(
            f"the density '{density.name}' needs the name and shape of each group of parameters, "
            'as in parameters = {"mu": (), "theta": 8}'
        )
    return shapes


def bounds_of(density: Density, shapes: dict[str, list[int]]) -> tuple[Vector, Vector]:
    """Each parameter's, or none if no parameter has any."""
    lower, upper = [np.empty(0)], [np.empty(0)]
    for name in density.bounds.keys() - shapes.keys():
        raise InputError(f"the density '{density.name}' bounds '{name}', which is no parameter")
    for name, shape in shapes.items() if density.bounds else ():
        least, greatest = density.bounds.get(name, (-np.inf, np.inf))
        lower.append(np.full(shape, least, dtype=float).ravel())
        upper.append(np.full(shape, greatest, dtype=float).ravel())
        if not np.all(lower[-1] < upper[-1]):
            raise InputError(
                f"the density '{density.name}' must bound '{name}' by (least, greatest), "
                "with np.inf where there is no bound"
            )
    return np.concatenate(lower), np.concatenate(upper)
