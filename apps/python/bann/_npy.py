"""The data source through which the estimators hand over their arrays."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from bann._core import InputError
from bann._methods import Method, Vector

# Its name, and its numbers or else its labels with each row's from 1.
Column = tuple[str, Vector, list[str], list[int]]
MOST_LABELS = np.iinfo(np.uint8).max


class Npy(Method):
    """A structured array that numpy.save wrote

    Each field is a column of numbers or of labels. There are no dates, and NaN alone is a gap.
    """

    kind = "data"
    name = "npy"
    file: Annotated[Path, "the array"]

    @property
    def source(self) -> str:
        return self.file.stem

    def read(self) -> list[Column]:
        try:
            rows = np.load(self.file)
            return [column_of(name, rows[name]) for name in rows.dtype.names]
        except (OSError, ValueError, TypeError, AttributeError) as error:
            raise InputError(f"cannot use the array {self.source}: {error}") from None


def column_of(name: str, cells: NDArray[Any]) -> Column:
    if cells.dtype.kind != "U":
        return name, cells.astype(float), [], []
    labels, places = np.unique(cells, return_inverse=True)
    if len(labels) > MOST_LABELS:
        raise ValueError(f"'{name}' has more than {MOST_LABELS} labels")
    return name, np.empty(0), labels.tolist(), (places + 1).tolist()
