import gc
import io
import pickle
import signal
import threading
import time
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import bann

pytestmark = pytest.mark.filterwarnings("ignore::bann.ResultWarning")

QUICK = {"budget": 1500, "random_state": 3}


@parametrize_with_checks([bann.Regressor(**QUICK), bann.Classifier(**QUICK)])
def test_conventions(estimator, check):
    check(estimator)


def by_command(command, frame, *flags):
    frame.to_csv("rows.csv", index=False)
    Path("e.toml").write_text(
        "seed = 3\nchains.budget = 1500\n"
        "data = { file = 'rows.csv', target = 'y', split = { train = 1.0 } }"
    )
    command("run", "e.toml", "--threads", "2")
    text = command("predict", "results/e", "rows.csv", *flags)
    return pd.read_csv(io.StringIO(text), float_precision="round_trip")


def test_the_regressor_gives_the_commands_numbers(command, frame):
    expected = by_command(command, frame, "--quantiles", "0.9,0.1")
    X = frame[["a", "b"]]
    fitted = bann.Regressor(**QUICK).fit(X, frame["y"])
    assert np.array_equal(fitted.predict(X), expected["mean"])
    quantiles = fitted.predict_quantiles(X, [0.9, 0.1])
    assert np.array_equal(quantiles, expected[["quantile_0.9", "quantile_0.1"]])
    assert np.array_equal(fitted.results_.predict(X)["mean"], expected["mean"])
    far = fitted.predict_table(pd.DataFrame({"a": [0, 50], "b": 0}, index=["near", "far"]))
    assert far["outside_range"].to_dict() == {"near": False, "far": True}


def test_the_classifier_gives_the_commands_numbers(command, frame):
    frame["y"] = pd.cut(frame["y"], 3, labels=["low", "=middle, or so", "high"]).astype(str)
    expected = by_command(command, frame)
    X = frame[["a", "b"]]
    fitted = bann.Classifier(**QUICK).fit(X, frame["y"])
    assert np.array_equal(fitted.predict_proba(X), expected[[f"p_{c}" for c in fitted.classes_]])
    assert list(fitted.predict(X)) == list(expected["predicted"].str.lstrip("'"))


def test_deviations_and_draws_are_those_of_conjugate_regression(frame):
    X, y = frame[["a", "b"]].to_numpy()[:8], frame["y"].to_numpy()[:8]
    new = np.array([0.9 * X[0] + 0.1 * X[1], 0.8 * X[0] + 0.2 * X[1]])
    fitted = bann.Regressor(
        model="linear",
        prior={"method": "gaussian", "variance": 2.0},
        likelihood={"method": "gaussian", "variance": 0.25},
        settings={"data.scaling": "none"},
        random_state=1,
    ).fit(X, y)

    design, at = np.c_[X, np.ones(len(X))], np.c_[new, np.ones(2)]
    posterior = np.linalg.inv(design.T @ design / 0.25 + np.eye(3) / 2)
    covariance = at @ posterior @ at.T + 0.25 * np.eye(2)
    exact = np.sqrt(np.diag(covariance))
    mean, deviation = fitted.predict(new, return_std=True)
    error = 4 / np.sqrt(2000)  # four standard errors, in deviations
    assert np.allclose(mean, at @ posterior @ design.T @ y / 0.25, atol=error * exact.max())
    assert np.allclose(deviation, exact, rtol=error)
    draws = fitted.sample_y(new, 2000)
    assert draws.shape == (2, 2000)
    assert np.allclose(np.cov(draws), covariance, atol=np.sqrt(2) * error * covariance.max())


def test_several_targets_keep_their_order(frame):
    X, y = frame[["a", "b"]], np.c_[frame["y"] + 100, frame["b"] - frame["y"], frame["a"] - 100]
    fitted = bann.Regressor(**QUICK).fit(X, y)
    mean, deviation = fitted.predict(X, return_std=True)
    assert np.all(np.std(mean - y, axis=0) < 0.5 * np.std(y, axis=0))
    assert deviation.shape == y.shape
    assert np.allclose(fitted.predict_quantiles(X, [0.1, 0.5])[..., 1], mean, atol=0.5)


def test_numbers_and_names_are_taken_as_they_are(frame):
    X = frame[["a", "b"]].set_axis(["Y", "year[t-1], in m³"], axis=1).assign(id=np.arange(60.0))
    X.iloc[:3, 0] = -999
    fitted = bann.Regressor(**QUICK).fit(X, frame["y"])
    assert fitted.results_.runs["train_rows"].item() == 60
    assert list(fitted.results_.draws().posterior["input"].values) == list(X.columns)
    assert np.isfinite(fitted.predict(X)).all()


def test_a_pickle_outlives_the_fit_and_its_folder(frame):
    X = frame[["a", "b"]]
    fitted = bann.Regressor(**QUICK).fit(X, frame["y"])
    expected, folder, saved = fitted.predict(X), fitted.results_.directory, pickle.dumps(fitted)
    del fitted
    gc.collect()
    assert not folder.exists()
    restored = pickle.loads(saved)
    assert np.array_equal(restored.predict(X), expected)
    assert "<svg" in restored.results_.report.read_text()


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_joblib_gives_the_same_numbers(frame, backend):
    class Wide(bann.Prior):
        name = "wide"

        def log_density(self, x):
            return -(x @ x + self.size * np.log(2 * np.pi)) / 2

        def gradient(self, x):
            return -x

        def draw(self, rng):
            return rng.standard_normal(self.size)

    short = {"chains": {"count": 2, "warmup": 40, "draws": 40}}
    regressor = bann.Regressor(model="linear", prior=Wide, settings=short, random_state=1)
    arguments = make_pipeline(StandardScaler(), regressor), frame[["a", "b"]], frame["y"]
    with joblib.parallel_config(backend=backend, n_jobs=2):
        at_once = cross_val_predict(*arguments, cv=2)
    assert np.array_equal(at_once, cross_val_predict(*arguments, cv=2))


def test_a_long_fit_frees_the_lock_shows_progress_and_stops_on_ctrl_c(frame, capsys):
    def interrupt():
        for _ in range(30):  # Each turn needs the lock.
            time.sleep(0.05)
        signal.raise_signal(signal.SIGINT)

    X, y = frame[["a", "b"]], frame["y"]
    regressor = bann.Regressor(**QUICK).fit(X, y)
    expected = regressor.predict(X)
    regressor.set_params(budget=None, settings={"chains.draws": 10_000}, progress=True)
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        regressor.fit(X, y)
    assert "%|" in capsys.readouterr().err
    assert not hasattr(regressor, "results_")
    assert np.array_equal(
        regressor.set_params(settings=None, **QUICK).fit(X, y).predict(X), expected
    )


def test_a_bad_parameter_is_named(frame):
    with pytest.raises(bann.InputError, match=r"model\.hiden.*did you mean 'hidden'"):
        bann.Regressor(model={"hiden": 2}).fit(frame[["a"]], frame["y"])
