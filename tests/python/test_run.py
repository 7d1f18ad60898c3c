import ast
import html
from pathlib import Path

import arviz
import numpy as np
import pandas as pd
import pytest

import bann
from bann import _core

pytestmark = pytest.mark.filterwarnings("ignore::bann.ResultWarning")

SMALL = {"model": {"hidden": 1}, "chains": {"count": 2, "warmup": 60, "draws": 50}}


def test_the_manual_runs(blocks, script):
    made = script(blocks("python.md", "python"))
    truth = made["y"][200:]
    assert np.mean((made["lower"] < truth) & (truth < made["upper"])) > 0.85
    assert np.std(made["mean"] - truth) < 0.5 * np.std(truth)
    assert np.mean(made["probabilities"].argmax(axis=1) == made["species"]) > 0.95
    assert set(made["metrics"]["run"]) == {"hidden-1", "hidden-2"}
    assert len(arviz.summary(made["tree"], var_names=["output_weights"])) == 2
    assert (made["new"]["quantile_0.1"] < made["new"]["quantile_0.9"]).all()


def test_a_frame_stands_for_a_file_of_any_layout(frame, command):
    frame.to_csv("rows.txt", sep=";", decimal=",", index=False)
    Path("e.toml").write_text(
        "data = { file = 'rows.txt', target = 'y', delimiter = ';', decimal = ',' }\n"
        "model.hidden = 1\nchains = { count = 2, warmup = 60, draws = 50 }"
    )
    command("run", "e.toml", "--out", "by-command")
    expected = bann.open("by-command")
    from_dict = bann.run({**SMALL, "data": {"file": frame, "target": "y"}})
    for results in (bann.run("e.toml", data=frame), from_dict):
        pd.testing.assert_frame_equal(results.table("metrics"), expected.table("metrics"))
        assert results.draws().posterior.equals(expected.draws().posterior)
    pd.testing.assert_frame_equal(expected.predict(frame), from_dict.predict(frame))
    assert Path("results/e/report.html").is_file()


def test_a_series_keeps_its_dates_and_is_joined_and_forecast(frame):
    frame.index = pd.date_range("2020-01-01", periods=len(frame))
    flow, rain = frame[["y"]], frame[["a"]]
    data = {"file": flow, "target": "y", "inputs": ["y[t-1]", "a[t-2]"], "join": [{"file": rain}]}
    results = bann.run({**SMALL, "data": data})
    assert results.table("predictions")["date"].iloc[0] == frame.index[2]
    forecast = results.predict(flow, rain, steps=2, paths=3, report="page.html", units="furlongs")
    assert "furlongs" in Path("page.html").read_text()
    assert forecast.filter(like="path_").shape == (2, 3)
    assert forecast["date"].iloc[-1] == frame.index[-1] + pd.Timedelta(days=2)


def test_a_notebook_shows_the_report_and_names_stay_text(frame):
    frame = frame.rename(columns={"a": '=a"><script>'})
    results = bann.run({**SMALL, "data": {"file": frame, "target": "y"}})
    shown, page = results._repr_html_(), results.report.read_text()
    assert shown.count("<") == 2
    assert html.unescape(shown.split('srcdoc="')[1].split('"')[0]).startswith(page)
    assert '=a"><script>' in set(results.table("importance")["input"])


def test_damaged_draws_are_refused():
    results = bann.run({"model": "banana", "chains": SMALL["chains"]}, "out")
    Path("out/runs/base/draws.zarr/posterior/x/c.1.0.0").unlink()
    with pytest.raises(RuntimeError, match="missing or damaged"):
        results.draws()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bann.run("absent.toml"), "absent.toml"),
        (lambda: bann.run({"model": "banana", "seed": {1}}), "seed: a setting is a number"),
        (lambda: bann.run({"model": "banana"}, threads=0), "threads must be above 0"),
        (lambda: bann.open("."), "holds no study"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(bann.InputError, match=message):
        call()


def test_the_stubs_name_all_that_the_extension_has():
    def public(names):
        return {name for name in names if not name.startswith("_")}

    stubs = ast.parse(Path(_core.__file__).with_name("_core.pyi").read_text())
    declared = {node.name: node for node in stubs.body if hasattr(node, "name")}
    assert set(declared) == public(vars(_core))
    for name in ("Point", "Target", "Warmup", "Experiment"):
        members = {node.name for node in declared[name].body if hasattr(node, "name")}
        assert members == public(vars(getattr(_core, name)))
