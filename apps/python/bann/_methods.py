"""The classes from which a method written in Python derives."""

import re
import typing
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bann._core import InputError, Need, OptionType, Point, Target, Warmup, is_built_in, toml

Vector = NDArray[np.float64]

# A file that an experiment names in `plugins` is run as a module whose name starts so.
PLUGIN_MODULE = "bann_plugin_"

# The methods that any experiment in this process can name, by kind and name.
SESSION: dict[tuple[str, str], type["Method"]] = {}

OPTION_TYPES: dict[object, OptionType] = {
    bool: OptionType.flag,
    int: OptionType.integer,
    float: OptionType.real,
    str: OptionType.text,
    Path: OptionType.path,
    list[int]: OptionType.integers,
    list[float]: OptionType.reals,
    list[str]: OptionType.texts,
}


class Option(NamedTuple):
    name: str
    type: OptionType
    default: Any
    help: str
    required: bool


class Method(ABC):
    """A subclass that sets `name` is declared, and its annotated attributes are its options.

    The options, and what bann tells a method, are attributes by the time that `__init__` runs.
    """

    kind: ClassVar[str]
    name: ClassVar[str]
    #: Settings in place of the installed defaults, such as {"chains": {"thin": 20}}.
    defaults: ClassVar[Mapping[str, Any]] = {}

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "name" not in vars(cls):
            return
        validate(cls)
        if not cls.__module__.startswith((PLUGIN_MODULE, "bann.")):
            SESSION[cls.kind, cls.name] = cls


class Sampler(Method):
    """One transition of a chain. Its attributes are saved with each checkpoint."""

    kind = "sampler"
    #: Any of "gradient", "no_bounds", "outputs", "one_output" and "normal_noise".
    needs: ClassVar[Sequence[str]] = ()
    #: The attributes to store with each draw.
    statistics: ClassVar[Sequence[str]] = ()
    #: True to have the variances integrated out of the density, and not drawn between steps.
    integrated: ClassVar[bool] = False
    #: False if no Metropolis test corrects its steps.
    adjusted: ClassVar[bool] = True
    #: Why its answers are not exact, if no setting makes them so.
    approximate: ClassVar[str] = ""

    target: Target

    @abstractmethod
    def step(
        self, point: Point, rng: np.random.Generator
    ) -> tuple[Point, float] | tuple[Point, float, bool]:
        """The next point, the probability of accepting, and optionally whether it diverged."""

    def start(self, point: Point, warmup: int, rng: np.random.Generator) -> None:
        """Called before the first step, with the number of iterations of warm-up."""

    def adapt(
        self, point: Point, acceptance: float, warmup: Warmup, rng: np.random.Generator
    ) -> None:
        """Called after each step of warm-up, and never later."""


class Differentiable(Method):
    #: True if `log_density` is written with jax.numpy, to be compiled and differentiated.
    jax: ClassVar[bool] = False

    @abstractmethod
    def log_density(self, x: Vector, /) -> Any:
        """A number, which is -inf where the density is zero."""

    def gradient(self, x: Vector, /) -> ArrayLike:
        """The gradient of `log_density`."""
        raise NotImplementedError(f"{type(self).__name__} needs gradient(), or jax = True")


class Prior(Differentiable):
    """A normalised density over a model's parameters."""

    kind = "prior"
    #: False if it cannot be normalised. It then has no draws, and the model no evidence.
    proper: ClassVar[bool] = True

    #: The number of the model's parameters, and where each of its groups lies among them.
    size: int
    groups: dict[str, slice]

    def draw(self, rng: np.random.Generator) -> ArrayLike:
        """`size` values from the prior."""
        raise NotImplementedError(f"{type(self).__name__} needs draw(), or proper = False")


class Density(Differentiable):
    """A whole posterior, which an experiment names as its model."""

    kind = "model"
    #: True if it integrates to 1.
    normalised: ClassVar[bool] = False

    #: The name and shape of each group, such as {"mu": (), "theta": 8}. `x` has them end to end.
    parameters: Mapping[str, int | Sequence[int]]
    #: The least and greatest value of the groups that have one, such as {"tau": (0, np.inf)}.
    bounds: Mapping[str, tuple[ArrayLike, ArrayLike]] = {}


def options_of(cls: type[Method]) -> list[Option]:
    bases = [base for base in cls.__mro__ if base.__module__ == __name__]
    taken = typing.get_type_hints(bases[0])
    options = []
    for name, hint in typing.get_type_hints(cls, include_extras=True).items():
        if name in taken or name.startswith("_") or typing.get_origin(hint) is ClassVar:
            continue
        annotated = typing.get_origin(hint) is Annotated
        kind, help = typing.get_args(hint)[:2] if annotated else (hint, "")
        if kind not in OPTION_TYPES:
            raise InputError(
                f"{cls.__name__}.{name}: an option is a bool, int, float, str or Path, or a list "
                "of int, float or str. If this is no option, leave out its annotation"
            )
        default = getattr(cls, name, None)
        if isinstance(default, Path):
            default = str(default)
        options.append(Option(name, OPTION_TYPES[kind], default, str(help), not hasattr(cls, name)))
    return options


def needs_of(cls: type[Method]) -> list[Need]:
    needs = getattr(cls, "needs", ())
    if isinstance(needs, str) or not set(needs) <= set(Need.__members__):
        raise InputError(f"{cls.__name__}.needs must be a list from {list(Need.__members__)}")
    return [Need[need] for need in needs]


def validate(cls: type[Method]) -> None:
    """Refuses a faulty declaration where it is written, and not in every later experiment."""
    if not re.fullmatch("[a-z][a-z0-9_-]*", cls.name) or cls.name == "auto":
        raise InputError(
            f"{cls.name!r} cannot name a method: use lower-case letters, digits, - and _, "
            "from a letter, and not 'auto'"
        )
    if is_built_in(cls.kind, cls.name):
        raise InputError(f"bann has a {cls.kind} named '{cls.name}'; choose another name")
    for option in options_of(cls):
        if option.default is not None:
            toml(option.default, f"{cls.__name__}.{option.name}")
    toml(cls.defaults, f"{cls.__name__}.defaults")
    needs_of(cls)
