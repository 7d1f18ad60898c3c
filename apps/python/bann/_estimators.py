"""bann's models as scikit-learn's estimators."""

import io
import numbers
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self, overload

import joblib
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from bann import _core
from bann._methods import Method, Vector
from bann._results import Results, read_table, warn
from bann._run import work
from bann._scratch import Scratch
from bann._settings import overrides_of, plain

Choice = str | type[Method] | Mapping[str, Any] | None


class Estimator(BaseEstimator):  # type: ignore[misc]
    """What the regressor and the classifier share."""

    def __init__(
        self,
        *,
        model: Choice = None,
        likelihood: Choice = None,
        prior: Choice = None,
        sampler: Choice = None,
        budget: int | None = None,
        settings: Mapping[str, Any] | None = None,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.model = model
        self.likelihood = likelihood
        self.prior = prior
        self.sampler = sampler
        self.budget = budget
        self.settings = settings
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "results_")

    def predict_table(self, X: ArrayLike) -> pd.DataFrame:
        """All that `bann predict` gives for the rows, such as which lie `outside_range`."""
        table = self._predict(X)
        places = table["row"].to_numpy(int) - 1
        table.index = X.index[places] if isinstance(X, pd.DataFrame) else pd.Index(places)
        return table.drop(columns=["row", "date", "observed", "ahead"], errors="ignore")

    def _training_rows(self, X: ArrayLike, y: ArrayLike, **checks: bool) -> tuple[Vector, Any]:
        self.__dict__.pop("results_", None)  # A fit that fails must not leave an earlier one's.
        X, y = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2, **checks)
        return np.asarray(X), y

    def _fit(self, inputs: Vector, target: NDArray[Any], kind: str | None) -> None:
        scratch = Scratch()
        columns = self._columns(inputs)
        stem = "y"
        while any(name.lower().rstrip("0123456789") == stem for name in columns):
            stem += "_"
        several = target.reshape(len(target), -1).T
        self._targets = [f"{stem}{k}" for k in range(len(several))] if len(several) > 1 else [stem]
        experiment = {
            "seed": self._seed(),
            "data": {
                "method": "npy",
                "file": save(scratch.path, columns | dict(zip(self._targets, several))),
                "target": self._targets if len(several) > 1 else stem,
                "kind": kind,
                "split": {"train": 1.0},
            },
            "model": self.model,
            "likelihood": self.likelihood,
            "prior": self.prior,
            "sampler": self.sampler,
            "chains": None if self.budget is None else {"budget": self.budget},
        }
        planned = _core.Experiment.make(
            plain(experiment, scratch.path),
            type(self).__name__,
            overrides_of(self.settings or {}, scratch.path),
        )
        results = Results(Scratch())
        threads = None if self.n_jobs is None else joblib.effective_n_jobs(self.n_jobs)
        if not work(planned, results.directory, threads, self.progress):
            raise RuntimeError("bann was stopped on another thread, which stops this fit too")
        cautions = _core.gather(str(results.directory), report=False)[1]
        for message in results.runs.query("status == 'failed'")["message"]:
            raise RuntimeError(f"the fit failed: {message}")
        self.results_ = results
        warn([*planned.problems, *cautions], depth=2)

    def _seed(self) -> int:
        if isinstance(self.random_state, numbers.Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(np.iinfo(np.int32).max))

    def _columns(self, inputs: Vector) -> dict[str, Vector]:
        names = list(getattr(self, "feature_names_in_", ()))
        if len(set(names) - {""}) != inputs.shape[1]:
            names = [f"x{k}" for k in range(inputs.shape[1])]
        return dict(zip(names, inputs.T, strict=True))

    def _predict(self, X: ArrayLike, **questions: Any) -> pd.DataFrame:
        check_is_fitted(self)
        inputs = validate_data(self, X, dtype=np.float64, reset=False)
        scratch = Scratch()
        files = [save(scratch.path, self._columns(inputs))]
        text, cautions, notes, _ = _core.predict(str(self.results_.directory), files, **questions)
        table = read_table(io.StringIO(text))
        if len(table) != len(inputs) * len(self._targets):
            raise _core.InputError(" ".join(notes))
        table.attrs = {"warnings": cautions, "notes": notes}
        return table


def save(folder: Path, columns: Mapping[str, NDArray[Any]]) -> str:
    rows = np.empty(len(next(iter(columns.values()))), [(k, v.dtype) for k, v in columns.items()])
    for name, values in columns.items():
        rows[name] = values
    np.save(folder / "X.npy", rows)
    return str(folder / "X.npy")


PARAMETERS = """

    Parameters
    ----------
    model, likelihood, prior, sampler : name, dict or class, default=None
        As in an experiment. With none of them, bann chooses an ensemble of deep networks.
    budget : int, default=None
        The passes over the data that sampling may spend: an experiment's `chains.budget`.
    settings : dict, default=None
        Any other keys of an experiment, such as {"chains.count": 8}.
    random_state : int, RandomState or None, default=None
        An integer is the experiment's `seed`.
    n_jobs : int, default=None
        The threads to use, on which no result depends. By default that is every core, or in one
        of joblib's workers its share of them.
    progress : bool, default=None
        Whether to show a bar. By default a terminal and a notebook do.

    Attributes
    ----------
    results_ : Results
        The tables, draws and report of the fit.
    """


class Regressor(RegressorMixin, Estimator):  # type: ignore[misc]
    __doc__ = "A Bayesian neural network that predicts a number, with its uncertainty." + PARAMETERS

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Samples the posterior, given every row. `y` may have a column for each of several."""
        inputs, target = self._training_rows(X, y, y_numeric=True, multi_output=True)
        self._shape = target.shape[1:]
        # Whole numbers are never taken for classes, and for counts only if the likelihood is so.
        named = self.likelihood is not None or "likelihood" in (self.settings or {})
        self._fit(inputs, target.astype(np.float64), None if named else "continuous")
        return self

    @overload
    def predict(self, X: ArrayLike, return_std: Literal[False] = False) -> Vector: ...
    @overload
    def predict(self, X: ArrayLike, return_std: Literal[True]) -> tuple[Vector, Vector]: ...
    def predict(self, X: ArrayLike, return_std: bool = False) -> Vector | tuple[Vector, Vector]:
        """The mean of each row's predictive distribution, and its deviation, noise included."""
        table = self._predict(X, deviation=return_std)
        mean = self._values(table, "mean")[..., 0]
        if np.isnan(mean).any():
            warn(table.attrs["notes"])
        return (mean, self._values(table, "sd")[..., 0]) if return_std else mean

    def predict_quantiles(
        self, X: ArrayLike, quantiles: Sequence[float] = (0.025, 0.5, 0.975)
    ) -> Vector:
        """A column for each quantile of the predictive distribution."""
        distinct, places = np.unique(quantiles, return_inverse=True)
        table = self._predict(X, quantiles=distinct.tolist())
        return self._values(table, "quantile_.*")[..., places]

    def sample_y(self, X: ArrayLike, n_samples: int = 1) -> Vector:
        """Draws of new observations, a column for each. One column's rows share a network."""
        if n_samples < 1:
            raise _core.InputError(f"n_samples must be at least 1, not {n_samples}")
        return self._values(self._predict(X, paths=n_samples), "path_.*")

    def _values(self, table: pd.DataFrame, columns: str) -> Vector:
        """By row, then by target if `y` had columns, then by each column that matches."""
        values = table.filter(regex=f"^{columns}$").to_numpy(float, copy=True)
        if "target" in table:
            values = np.stack([values[table["target"] == name] for name in self._targets], axis=1)
        return values.reshape(-1, *self._shape, values.shape[-1])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    __doc__ = "A Bayesian neural network that gives the probability of each class." + PARAMETERS

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Samples the posterior, given every row."""
        inputs, labels = self._training_rows(X, y)
        check_classification_targets(labels)
        self.classes_: NDArray[Any] = np.unique(labels)
        self._fit(inputs, labels.astype(str), "classes")
        return self

    def predict_proba(self, X: ArrayLike) -> Vector:
        """A column for each of `classes_`, averaged over the posterior."""
        table = self._predict(X)
        columns = [f"p_{label}" for label in self.classes_.astype(str)]
        if not set(columns) <= set(table):
            raise _core.InputError("two classes spell one number, as '1' and '01' do; rename one")
        return table[columns].to_numpy(float, copy=True)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The most probable class."""
        most_probable = self.predict_proba(X).argmax(axis=1)
        return np.take(self.classes_, most_probable)
