"""A hash of all that a class's results depend on, so that a stored run is never stale.

The text of its file is not enough: a class may be typed into a notebook, call a helper that is
edited, or use an array that a cell replaces.
"""

import dis
import hashlib
import os
import pickle
import sys
import sysconfig
import types
import uuid
from collections.abc import Iterator
from importlib.machinery import PathFinder
from typing import Any

LONGEST_PATH = 4096
# What Python keeps in a class or a module for its own use.
BOOKKEEPING = ("_abc_", "__annotat", "__dict__", "__weakref__", "__builtins__", "__doc__")


def revision_of(cls: type) -> str:
    hasher = Hasher()
    try:
        hasher.dump(cls)
    except Exception:  # noqa: BLE001
        return uuid.uuid4().hex[:16]  # What cannot be pickled, for any reason, may have changed.
    return hasher.digest.hexdigest()[:16]


def is_installed(module: str | None) -> bool:
    """Whether it belongs to Python or to an installed package, whose version stands for it."""
    if module is None or module.partition(".")[0] in {"bann", *sys.builtin_module_names}:
        return True
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return file.startswith(sysconfig.get_path("stdlib")) or "-packages/" in file


def version_of(module: str | None) -> str:
    package = sys.modules.get((module or "").partition(".")[0])
    return str(vars(package).get("__version__")) if package else ""


def names_in(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from names_in(constant)


def files_imported_by(code: types.CodeType) -> Iterator[str | None]:
    """A module that a function imports for itself is none of its globals."""
    for instruction in dis.get_instructions(code):
        if instruction.opname == "IMPORT_NAME":
            spec = PathFinder.find_spec(instruction.argval.partition(".")[0])
            yield spec.origin if spec else None


def members_of(owner: object) -> list[tuple[str, Any]]:
    return [
        (name, value)
        for name, value in sorted(vars(owner).items())
        if not name.startswith(BOOKKEEPING) and (callable(value) or not name.startswith("__"))
    ]


class Hasher(pickle.Pickler):
    """Pickles into a hash, with the user's code by its content where pickle would give its name."""

    def __init__(self) -> None:
        self.digest = hashlib.sha256()
        super().__init__(types.SimpleNamespace(write=self.digest.update), protocol=4)
        self.fast = True  # so that equal objects hash alike, whether or not they are the same
        self.seen: dict[int, tuple[int, object]] = {}

    def persistent_id(self, obj: Any) -> Any:
        if isinstance(obj, type | types.FunctionType | types.ModuleType):
            if id(obj) in self.seen:
                return self.seen[id(obj)][0]
            self.seen[id(obj)] = (len(self.seen), obj)
            return self.definition(obj)
        if isinstance(obj, types.CodeType):
            return [obj.co_code, obj.co_consts, obj.co_names, list(files_imported_by(obj))]
        if isinstance(obj, str | os.PathLike):
            return self.file(os.fsdecode(obj))
        if isinstance(obj, set | frozenset):
            return sorted(obj, key=repr)
        if isinstance(obj, property):
            return [obj.fget]
        if isinstance(obj, types.MappingProxyType):
            return dict(obj)
        wrapped = getattr(obj, "__wrapped__", None) if callable(obj) else None
        if isinstance(obj, classmethod) or wrapped is not None:
            return [type(obj), obj.__wrapped__]
        return None

    def definition(self, obj: Any) -> list[Any]:
        if isinstance(obj, types.ModuleType):
            installed = is_installed(obj.__name__)
            return [obj.__name__, version_of(obj.__name__)] if installed else members_of(obj)
        name = [obj.__qualname__, version_of(obj.__module__)]
        if isinstance(obj, type):
            return name if is_installed(obj.__module__) else [obj.__bases__, members_of(obj)]
        # A decorator's function may belong to a package, and hold one of the user's.
        held = [cell.cell_contents for cell in obj.__closure__ or ()]
        if is_installed(obj.__globals__.get("__name__", "__main__")):
            return [name, [value for value in held if callable(value)]]
        used = [obj.__globals__.get(key) for key in names_in(obj.__code__) if key != "__builtins__"]
        return [obj.__code__, obj.__defaults__, obj.__kwdefaults__, held, used]

    @staticmethod
    def file(text: str) -> bytes | None:
        """Text that names a file counts by the file's bytes."""
        if len(text) > LONGEST_PATH or "." not in text or not os.path.isfile(text):
            return None
        with open(text, "rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
