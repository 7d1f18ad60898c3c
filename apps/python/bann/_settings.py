"""Python's objects as an experiment's settings."""

import datetime
import hashlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bann import _core
from bann._methods import SESSION, Method

# How a data frame is written, whatever an experiment says of the file that it replaces.
FRAME_LAYOUT = {
    "method": "delimited",
    "delimiter": ",",
    "decimal": ".",
    "header": 1,
    "first_line": 2,
    "encoding": "utf-8",
    "comment": "",
}


def write_frame(frame: pd.DataFrame, folder: Path) -> str:
    """As a CSV file that is named for its content. An index of times, or with a name, is kept."""
    timed = isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex)
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index()
    elif timed:
        frame = frame.reset_index(names="date")
    flags = frame.select_dtypes(["bool", "boolean"]).columns
    text = frame.astype(dict.fromkeys(flags, "Int8")).to_csv(index=False, na_rep="NA").encode()
    path = folder / f"frame-{hashlib.sha256(text).hexdigest()[:12]}.csv"
    if not path.is_file() or path.read_bytes() != text:
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text)
    return str(path.absolute())


def plain(value: Any, folder: Path) -> Any:
    """With nothing but numbers, text, lists and dicts. Data frames are written into `folder`."""
    if isinstance(value, pd.DataFrame):
        return write_frame(value, folder)
    if isinstance(value, Mapping):
        layout = FRAME_LAYOUT if isinstance(value.get("file"), pd.DataFrame) else {}
        return {key: plain(item, folder) for key, item in {**value, **layout}.items()}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist(), folder)
    if isinstance(value, list | tuple | range | pd.Index):
        return [plain(item, folder) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, type) and issubclass(value, Method):
        return declared(value)
    return value


def declared(cls: type[Method]) -> str:
    """Its name, which now stands for it. A worker of joblib may not have met it before."""
    if not hasattr(cls, "name"):
        raise _core.InputError(f"{cls.__name__} needs a name, as in name = 'mine'")
    SESSION[cls.kind, cls.name] = cls
    return cls.name


def overrides_of(settings: Mapping[str, Any], folder: Path) -> list[str]:
    """As the command line's --set has them."""
    overrides = []
    for key, value in settings.items():
        overrides.append(f"{key}={_core.toml(plain(value, folder), key)}")
        if isinstance(value, pd.DataFrame) and key.endswith(".file"):
            overrides += layout_of(key.removesuffix(".file"))
    return overrides


def layout_of(table: str) -> list[str]:
    return [f"{table}.{key}={_core.toml(value, key)}" for key, value in FRAME_LAYOUT.items()]
