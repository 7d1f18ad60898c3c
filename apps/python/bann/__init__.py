"""Bayesian neural networks for scientific data. The manual is docs/python.md."""

from importlib import import_module
from typing import TYPE_CHECKING

from bann import _core
from bann._core import InputError, Point, Refusal, Target, Warmup, acceptance_probability
from bann._methods import Density, Prior, Sampler

if TYPE_CHECKING:
    from bann._check import Verdict, check
    from bann._estimators import Classifier, Regressor
    from bann._results import Results, ResultWarning, open
    from bann._run import run

__version__ = _core.version()
__all__ = [
    "Classifier",
    "Density",
    "InputError",
    "Point",
    "Prior",
    "Refusal",
    "Regressor",
    "ResultWarning",
    "Results",
    "Sampler",
    "Target",
    "Verdict",
    "Warmup",
    "acceptance_probability",
    "check",
    "open",
    "run",
]

# pandas and scikit-learn take a second to import, which the `bann` command need not wait for.
_ON_FIRST_USE = {
    "Verdict": "_check",
    "check": "_check",
    "Classifier": "_estimators",
    "Regressor": "_estimators",
    "Results": "_results",
    "ResultWarning": "_results",
    "open": "_results",
    "run": "_run",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _ON_FIRST_USE:
            raise AttributeError(f"module 'bann' has no attribute {name!r}")
        return getattr(import_module(f"bann.{_ON_FIRST_USE[name]}"), name)


def __dir__() -> list[str]:
    return __all__
