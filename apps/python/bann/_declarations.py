"""Methods written in Python, as the engine asks for them."""

import hashlib
import inspect
import pickle
import sys
import threading
import traceback
import types
from pathlib import Path
from typing import Any

import numpy as np

from bann._core import InputError, OptionType
from bann._densities import Functions, PosteriorDensity, PriorDensity, functions_of
from bann._methods import (
    PLUGIN_MODULE,
    SESSION,
    Density,
    Method,
    Prior,
    Sampler,
    needs_of,
    options_of,
)
from bann._npy import Npy
from bann._revision import revision_of


class Declaration:
    """A class as one registry knows it."""

    def __init__(self, cls: type[Method]) -> None:
        self.cls = cls
        self.kind = cls.kind
        self.name = cls.name
        self.summary, _, self.details = inspect.cleandoc(cls.__doc__ or "").partition("\n\n")
        self.options = options_of(cls)
        self.defaults = cls.defaults
        self.approximate = getattr(cls, "approximate", "")
        self.needs = needs_of(cls)
        self.revision = revision_of(cls)
        # Each chain has its own instance, and JAX would compile for every one.
        self._compiled: dict[str, Functions] = {}

    def make(self, options: dict[str, Any], context: Any = None) -> object:
        method = self.cls.__new__(self.cls)
        for option in self.options:
            setattr(method, option.name, typed(options.get(option.name), option.type))
        if isinstance(method, Sampler):
            method.target = context
        if isinstance(method, Prior):
            method.groups = {name: slice(first, first + size) for name, first, size in context}
            method.size = sum(size for _, _, size in context)
        self.cls.__init__(method)
        if not isinstance(method, Prior | Density):
            return method
        functions = functions_of(method)
        if method.jax:
            functions = self._compiled.setdefault(repr((options, context)), functions)
        if isinstance(method, Prior):
            return PriorDensity(method, functions)
        return PosteriorDensity(method, functions)

    @staticmethod
    def save(sampler: Sampler) -> bytes:
        """All but its target and its functions, which __init__ and start make again."""
        state = {k: v for k, v in vars(sampler).items() if k != "target" and not is_function(v)}
        try:
            return pickle.dumps(state)
        except (pickle.PicklingError, TypeError, AttributeError) as error:
            raise InputError(
                f"the sampler '{sampler.name}' cannot be saved, as a checkpoint needs: {error}. "
                f"Keep only what pickle takes, and not `rng`, in its attributes {list(state)}"
            ) from None

    @staticmethod
    def restore(sampler: Sampler, saved: bytes) -> None:
        vars(sampler).update(pickle.loads(saved))


def is_function(value: object) -> bool:
    return inspect.isroutine(value) or hasattr(value, "__wrapped__")


def typed(value: Any, kind: OptionType) -> Any:
    """An experiment may give an integer for a float, and one value for a list."""
    if value is None:
        return None
    if kind in (OptionType.integers, OptionType.reals, OptionType.texts):
        items = value if isinstance(value, list) else [value]
        return [float(item) for item in items] if kind is OptionType.reals else items
    if kind is OptionType.real:
        return float(value)
    return Path(value) if kind is OptionType.path else value


def of_session() -> list[Declaration]:
    return [Declaration(Npy), *map(Declaration, SESSION.values())]


def of_file(path: str) -> list[Declaration]:
    """Runs the file as it is now, with its folder on the path, and declares what it defines."""
    module = types.ModuleType(PLUGIN_MODULE + hashlib.sha256(path.encode()).hexdigest()[:16])
    module.__file__ = path
    sys.modules[module.__name__] = module  # for pickle to find its classes
    folder = str(Path(path).parent)
    sys.path.insert(0, folder)
    try:
        # An import may take stale bytecode for a file that was edited within a second.
        exec(compile(Path(path).read_bytes(), path, "exec"), vars(module))  # noqa: S102
    finally:
        sys.path.remove(folder)
    classes = {
        value: None
        for value in vars(module).values()
        if isinstance(value, type) and issubclass(value, Method)
    }
    own = [cls for cls in classes if cls.__module__ == module.__name__ and "name" in vars(cls)]
    if not own:
        raise LookupError("it has no subclass of bann.Sampler, Prior or Density with a `name`")
    return [Declaration(cls) for cls in own]


def generator_of(capsule: object) -> np.random.Generator:
    source: Any = types.SimpleNamespace(capsule=capsule, lock=threading.RLock())
    return np.random.Generator(source)


def traceback_of(error: BaseException) -> str:
    """Without bann's own frames, and short enough to be stored whole."""
    most_frames = 20
    summary = traceback.TracebackException.from_exception(error, limit=-most_frames)
    package = Path(__file__).parent
    summary.stack[:] = [frame for frame in summary.stack if Path(frame.filename).parent != package]
    return "".join(summary.format(chain=False)).rstrip()
