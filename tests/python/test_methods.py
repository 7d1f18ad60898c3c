import shlex
from pathlib import Path

import numpy as np
import pytest

import bann

pytestmark = pytest.mark.filterwarnings("ignore::bann.ResultWarning")

PAGE = "python-methods.md"
SHORT = {"count": 2, "warmup": 100, "draws": 100, "thin": 1}


def test_the_manuals_sampler_passes_the_check_and_is_ranked(blocks, command):
    code = blocks(PAGE, "python")[0]
    assert code.count("\n") <= 30
    Path("mala.py").write_text(code)
    Path("mala.toml").write_text(blocks(PAGE, "toml")[0])
    checked, _ = (command(*shlex.split(line)[1:]) for line in blocks(PAGE, "sh")[0].splitlines())
    assert "sampler my-mala passes" in checked
    assert "skip" not in checked
    results = bann.open("results/mala")
    ranking = results.table("ranking")
    assert len(ranking) == 3
    assert ranking["variant"].str.contains("my-mala").sum() == 1
    assert set(results.runs["mixing"]) == {"converged"}


def test_the_manuals_density_and_prior(blocks, script):
    pytest.importorskip("jax")
    made = script(blocks(PAGE, "python")[1:])
    mean, log_deviation = np.meshgrid(np.linspace(1, 2.4, 400), np.linspace(-5, 1, 400))
    errors = (made["heights"] - mean[..., None]) / np.exp(log_deviation)[..., None]
    log_prior = -(((mean - 1.7) / 0.5) ** 2 + (log_deviation + 2) ** 2) / 2
    mass = np.exp(log_prior - 6 * log_deviation - (errors**2).sum(axis=-1) / 2)
    for name, grid in {"mean": mean, "log_deviation": log_deviation}.items():
        draws = made["tree"].posterior[name].values
        error = draws.std() / np.sqrt(draws.size / 4)  # if a quarter of them are effective
        assert abs(draws.mean() - np.average(grid, weights=mass)) < 4 * error
    assert bann.check(made["Heights"])
    assert bann.check(made["Logistic"], {"scale": 1})


def test_the_check_finds_a_wrong_gradient():
    class Wrong(bann.Density):
        name = "wrong"
        parameters = {"x": 3}

        def log_density(self, x):
            return -x @ x

        def gradient(self, x):
            return -x

    verdict = bann.check(Wrong)
    assert not verdict
    assert list(verdict.findings.query("outcome == 'FAIL'")["test"]) == ["gradient"]


class Walk(bann.Sampler):
    """Its state is of several sorts. It can stop the study, or fail, at one of its steps."""

    name = "walk"
    statistics = ["scale"]
    fail_at: int = 0

    def start(self, point, warmup, rng):
        self.steps, self.scale, self.kept = 0, 1.0, [point]
        self.noise = lambda rng: rng.standard_normal(self.target.dimension)

    def step(self, point, rng):
        self.steps += 1
        if self.steps == self.fail_at:
            self.scale = self.steps / 0
        proposal = self.target.evaluate(point.position + self.scale * self.noise(rng))
        acceptance = bann.acceptance_probability(proposal.log_density - point.log_density)
        return (proposal if rng.random() < acceptance else point), acceptance

    def adapt(self, point, acceptance, warmup, rng):
        self.kept.append(point)
        self.scale = 0.05 + np.std([self.target.refresh(one).position for one in self.kept[-9:]])


def test_a_resumed_run_has_the_same_draws_on_any_threads(frame, capsys):
    def draws(out, count, threads):
        experiment = {"data": {"file": frame, "target": "y"}, "model": {"hidden": 1}}
        experiment |= {"sampler": Walk, "chains": {**SHORT, "draws": count}}
        return bann.run(experiment, out, threads=threads).draws()

    draws("resumed", 40, 2)
    resumed, whole = draws("resumed", 100, 2), draws("whole", 100, 1)
    assert "afresh" not in capsys.readouterr().err
    assert resumed.posterior.equals(whole.posterior)
    assert resumed.sample_stats["scale"].equals(whole.sample_stats["scale"])


def test_an_exception_fails_its_run_alone_with_its_traceback():
    experiment = {"model": "banana", "sampler": {"method": "walk"}, "chains": SHORT}
    runs = bann.run({**experiment, "sweep": {"sampler.fail_at": [150, 0]}}).runs
    assert list(runs["status"]) == ["failed", "done"]
    for part in ("test_methods.py", "self.steps / 0", "ZeroDivisionError"):
        assert part in runs["message"][0]


def test_a_change_to_what_a_density_uses_starts_its_run_afresh(capsys):
    Path("helpers.py").write_text("def centre():\n    return float(open('centre.txt').read())\n")
    source = (
        "import bann\nfrom helpers import centre\nshift = {}\n"
        "class Shifted(bann.Density):\n"
        "    name = 'shifted'\n    parameters = {{'x': ()}}\n    bounds = {{'x': (-9, 9)}}\n"
        "    def __init__(self):\n        self.centre = centre() + shift\n"
        "    def log_density(self, x):\n        return -50 * (x[0] - self.centre) ** 2\n"
    )
    experiment = {"plugins": ["shifted.py"], "model": "shifted", "chains": {**SHORT, "warmup": 999}}
    for shift, centre, afresh in [(0, 0, False), (0, 0, False), (1, 0, True), (1, 2, True)]:
        Path("shifted.py").write_text(source.format(shift))
        Path("centre.txt").write_text(str(centre))
        draws = bann.run(experiment, "out").draws().posterior["x"]
        assert abs(draws.mean() - shift - centre) < 0.2
        assert ("afresh" in capsys.readouterr().err) == afresh


def test_an_array_that_a_notebook_changes_is_seen_through_jax():
    pytest.importorskip("jax")
    centre = np.zeros(1)

    class Shifted(bann.Density):
        name = "shifted"
        parameters = {"x": 1}
        jax = True

        def log_density(self, x):
            return -50 * ((x - centre) ** 2).sum()

    for centre[0] in (0, 3):
        draws = bann.run({"model": Shifted, "chains": SHORT}, "out").draws().posterior["x"]
        assert abs(draws.mean() - centre[0]) < 0.2


def test_refusals_and_faulty_declarations_come_before_any_run():
    class Choosy(Walk):
        name = "choosy"

        def __init__(self):
            raise bann.Refusal(f"it takes no {self.target.dimension} parameters")

    with pytest.raises(bann.InputError, match="it takes no 2 parameters"):
        bann.run({"model": "banana", "sampler": "choosy"})
    with pytest.raises(bann.InputError, match="did you mean 'fail_at'"):
        bann.run({"model": "banana", "sampler": {"method": Walk, "fail_it": 1}})
    with pytest.raises(bann.InputError, match=r"Needy\.needs"):
        type("Needy", (Walk,), {"name": "needy", "needs": ["hessian"]})
    with pytest.raises(bann.InputError, match="bann has a sampler named 'nuts'"):
        type("Nuts", (Walk,), {"name": "nuts"})
    Path("broken.py").write_text("import bann\nclass Broken(bann.Smapler): pass\n")
    with pytest.raises(bann.InputError, match=r"(?s)broken\.py\", line 2.*Smapler"):
        bann.run({"plugins": ["broken.py"], "model": "banana", "sampler": "broken"})
