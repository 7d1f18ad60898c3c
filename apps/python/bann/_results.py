"""A results folder, as data frames, draws and a report."""

import html
import io
import os
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from bann import _core
from bann._core import InputError
from bann._scratch import Scratch
from bann._settings import layout_of, overrides_of, plain

if TYPE_CHECKING:
    import xarray

# The quote that bann puts before text that a spreadsheet would run as a formula.
GUARD = re.compile(r"^'(?= *[=+\-@\t\r])")


class ResultWarning(UserWarning):
    """Something about a run or a prediction that its user must know."""


def warn(texts: Iterable[str], depth: int = 1) -> None:
    """In the name of the caller's caller, or of one `depth` further out."""
    for text in texts:
        warnings.warn(text, ResultWarning, stacklevel=depth + 2)


def read_table(source: Path | io.StringIO) -> pd.DataFrame:
    table = pd.read_csv(
        source,
        dtype={"run": str, "variant": str, "message": str},
        keep_default_na=False,
        na_values=[""],
        float_precision="round_trip",
        low_memory=False,
    )
    table.columns = pd.Index([GUARD.sub("", name) for name in table.columns])
    for name in table.select_dtypes(exclude=["number", "bool"]):
        table[name] = table[name].map(lambda x: GUARD.sub("", x) if isinstance(x, str) else x)
    if "date" in table and table["date"].notna().any():
        # One column cannot hold times of several offsets, as a zone with summer time gives.
        offsets = table["date"].str.extract(r"T.*([+-]\d\d:\d\d)")[0].nunique()
        table["date"] = pd.to_datetime(table["date"], format="ISO8601", utc=offsets > 1)
    return table


class Results:
    """What `bann.run` wrote and `bann.open` reads. A notebook shows it as its report.

    Where a method takes `run`, that is a name from `runs`, which a study of one run does not need.
    """

    def __init__(self, folder: Path | Scratch) -> None:
        self._folder = folder

    @property
    def directory(self) -> Path:
        return self._folder.path if isinstance(self._folder, Scratch) else self._folder

    @property
    def runs(self) -> pd.DataFrame:
        """One row for each run, with its status, cost and convergence."""
        return self.table("runs")

    @property
    def tables(self) -> list[str]:
        """The names that `table` takes."""
        folders = [self.directory, *self._run_folders(None, done=True)]
        return sorted({path.stem for folder in folders for path in folder.glob("*.csv")})

    def table(self, name: str, run: str | None = None) -> pd.DataFrame:
        """A table of the study, or that of each finished run one below the other."""
        if (path := self.directory / f"{name}.csv").is_file():
            table = read_table(path)
            if run is None or "run" not in table:
                return table
            return table[table["run"] == self._run_folder(run).name].reset_index(drop=True)
        paths = [folder / f"{name}.csv" for folder in self._run_folders(run, done=True)]
        parts = {path.parent.name: read_table(path) for path in paths if path.is_file()}
        if not parts:
            raise InputError(f"no finished run has a table '{name}'; there are {self.tables}")
        return pd.concat(parts, names=["run"]).reset_index(level=0).reset_index(drop=True)

    def draws(self, run: str | None = None) -> "xarray.DataTree":
        """A run's draws in memory, as the DataTree that ArviZ takes."""
        import xarray

        folder = self._run_folder(run)
        _core.verify_draws(str(folder))
        if not self._run_folders(folder.name, done=True):
            warn([f"{folder.name} did not finish, and the draws that it did not make are NaN."])
        return xarray.open_datatree(folder / "draws.zarr", engine="zarr").load()

    def predict(
        self,
        *data: pd.DataFrame | str | os.PathLike[str],
        run: str | None = None,
        quantiles: Sequence[float] = (),
        thresholds: Sequence[float] = (),
        steps: int = 0,
        ahead: int = 1,
        start: object = "",
        member: str = "",
        paths: int = 0,
        report: str | os.PathLike[str] | None = None,
        title: str = "",
        units: str = "",
        settings: Mapping[str, Any] | None = None,
    ) -> pd.DataFrame:
        """What `bann predict` prints. `data` is a file or frame, and one more for each join.

        The keywords are the command's flags: `start` is --from, and `settings` is --set. Its notes
        are in the frame's attrs["notes"].
        """
        scratch = Scratch()
        overrides = overrides_of(settings or {}, scratch.path)
        frames = [isinstance(source, pd.DataFrame) for source in data]
        if any(frames[1:]) and not all(frames[1:]):
            raise InputError("the data to join must be all data frames, or all files")
        for table, framed in zip(["data", "data.join"], frames, strict=False):
            overrides += layout_of(table) if framed else []
        text, cautions, notes, page = _core.predict(
            str(self.directory if run is None else self._run_folder(run)),
            plain(data, scratch.path),
            overrides,
            quantiles=list(quantiles),
            thresholds=list(thresholds),
            steps=steps,
            ahead=ahead,
            start=plain(start, scratch.path),
            member=member,
            paths=paths,
            page=() if report is None else (title, units),
        )
        if report is not None:
            Path(report).write_text(page, encoding="utf-8")
        warn(cautions)
        predictions = read_table(io.StringIO(text))
        predictions.attrs["notes"] = notes
        return predictions

    def summary(self) -> str:
        """The study's answers and warnings, as `bann report` gives them."""
        headlines, cautions = _core.gather(str(self.directory), report=False)
        return "\n".join([*headlines, *(f"warning: {text}" for text in cautions)])

    @property
    def report(self) -> Path:
        """The report's page, which is one self-contained file."""
        path = self.directory / "report.html"
        if not path.is_file():
            _core.gather(str(self.directory), report=True)
        return path

    def __repr__(self) -> str:
        return f"bann.open({str(self.directory)!r})"

    def _repr_html_(self) -> str:
        # In a frame, so that the styles of the report and of the notebook keep apart. Its links
        # would otherwise lead to the notebook's own address.
        page = html.escape(self.report.read_text(encoding="utf-8") + '<base href="about:srcdoc">')
        style = "width: 100%; height: 40em; border: 0; resize: vertical"
        return f'<iframe title="bann report" sandbox style="{style}" srcdoc="{page}"></iframe>'

    def _run_folders(self, run: str | None, done: bool = False) -> list[Path]:
        runs = self.runs
        if run is not None and run not in set(runs["run"]):
            raise InputError(f"there is no run '{run}'; there are {list(runs['run'])}")
        return [
            self.directory / "runs" / name
            for name, status in zip(runs["run"], runs["status"], strict=True)
            if run in (None, name) and (status == "done" or not done)
        ]

    def _run_folder(self, run: str | None) -> Path:
        folders = self._run_folders(run)
        if len(folders) > 1:
            raise InputError(f"the study has several runs; name one, as in run='{folders[0].name}'")
        return folders[0]


def open(directory: str | os.PathLike[str]) -> Results:
    """The results that `bann.run` or the command `bann run` left in a folder.

    Like `bann report`, it brings the tables and the report up to date, unless it may not write.
    """
    path = Path(directory).absolute()
    # Shards, or a kill, leave the tables older than the runs. This also looks for damage.
    if os.access(path, os.W_OK) or not (path / "runs.csv").is_file():
        _core.gather(str(path), report=True)
    return Results(path)
