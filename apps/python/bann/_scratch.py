"""A folder that lasts as long as the object that holds it, and is pickled with its files."""

import os
import shutil
import tempfile
import weakref
from pathlib import Path


class Scratch:
    def __init__(self, files: dict[str, bytes] | None = None) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="bann-"))
        weakref.finalize(self, remove, self.path, os.getpid())
        for name, content in (files or {}).items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_bytes(content)

    def __reduce__(self) -> tuple[type["Scratch"], tuple[dict[str, bytes]]]:
        paths = sorted(path for path in self.path.rglob("*") if path.is_file())
        return Scratch, ({str(path.relative_to(self.path)): path.read_bytes() for path in paths},)


def remove(path: Path, maker: int) -> None:
    if os.getpid() == maker:  # and not a fork of it
        shutil.rmtree(path, ignore_errors=True)
