"""Running an experiment."""

import multiprocessing
import os
import sys
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm import tqdm

from bann import _core
from bann._results import Results, warn
from bann._scratch import Scratch
from bann._settings import overrides_of, plain

QUIET_SECONDS = 1  # Work that ends sooner shows no bar.


def run(
    experiment: Mapping[str, Any] | str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    data: pd.DataFrame | None = None,
    settings: Mapping[str, Any] | None = None,
    threads: int | None = None,
    fresh: bool = False,
    time_limit: float | None = None,
    progress: bool | None = None,
) -> Results:
    """Runs an experiment, or goes on with it, as the command `bann run` does.

    Parameters
    ----------
    experiment
        A TOML file, or a dict with the same keys. A data frame can stand for any file of data.
    out
        The results folder. A file's is results/NAME, and a dict's lasts as long as its Results.
    data
        A data frame in place of `data.file`.
    settings
        Changes to the experiment, such as {"model.hidden": 5}.
    threads
        The most to use. By default that is OMP_NUM_THREADS, or else every core.
    fresh
        Whether to remove the results that bann wrote there, and start again.
    time_limit
        The seconds after which to stop cleanly.
    progress
        Whether to show a bar. By default a terminal and a notebook do.
    """
    for key, limit in {"threads": threads, "time_limit": time_limit}.items():
        if limit is not None and not limit > 0:
            raise _core.InputError(f"{key} must be above 0, not {limit}")
    if out is None and not isinstance(experiment, Mapping):
        out = Path("results", Path(experiment).stem)
    results = Results(Scratch() if out is None else Path(out).absolute())
    frames = results.directory / "frames"
    changes = {**(settings or {}), **({} if data is None else {"data.file": data})}
    overrides = overrides_of(changes, frames)
    if isinstance(experiment, Mapping):
        name = "experiment" if out is None else results.directory.name
        planned = _core.Experiment.make(plain(experiment, frames), name, overrides)
    else:
        planned = _core.Experiment.read(os.fspath(experiment), overrides)
    warn(planned.problems)
    finished = work(planned, results.directory, threads, progress, fresh, time_limit)
    warn(_core.gather(str(results.directory), report=True)[1])
    if not finished:
        again = f"with out={str(results.directory)!r}" if out is None else "without `fresh`"
        warn([f"Stopped. The draws so far are kept: to go on, run it again {again}."])
    return results


def work(
    experiment: _core.Experiment,
    directory: Path,
    threads: int | None,
    progress: bool | None,
    fresh: bool = False,
    time_limit: float | None = None,
) -> bool:
    """True if every run has ended."""
    with tqdm(
        desc="bann",
        total=1,
        bar_format="{l_bar}{bar}| {elapsed} gone, {remaining} left",
        delay=QUIET_SECONDS,
        miniters=0,
        leave=False,
        disable=not (is_watched() if progress is None else progress),
    ) as bar:

        def show(fraction: float, event: str) -> None:
            if event:
                bar.write(event, file=sys.stderr)
            elif not bar.disable:
                bar.update(min(fraction, 1) - bar.n)

        threads = threads or allowed_threads()
        return experiment.work(str(directory), threads, fresh, time_limit or 0, show)


def allowed_threads() -> int:
    """0 for every core. joblib tells its workers their share through this variable."""
    share = os.environ.get("OMP_NUM_THREADS", "")
    return int(share) if share.isdecimal() else 0


def is_watched() -> bool:
    """Whether this is a terminal or a notebook, and no worker whose bar would mix with others."""
    in_process = multiprocessing.parent_process() is not None
    in_thread = threading.current_thread() is not threading.main_thread()
    at_terminal = sys.stderr is not None and sys.stderr.isatty()
    return (at_terminal or "ipykernel" in sys.modules) and not in_process and not in_thread
