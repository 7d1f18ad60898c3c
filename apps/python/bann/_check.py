"""Testing whether a method is correct."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from bann import _core
from bann._methods import Method
from bann._scratch import Scratch
from bann._settings import declared, overrides_of


@dataclass(frozen=True, repr=False, eq=False)
class Verdict:
    """It is true if no test failed, and at least one could run."""

    passed: bool
    text: str
    #: The columns are outcome, test, figure and, for a failure, its likely cause.
    findings: pd.DataFrame

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        lines = [
            f"{row['outcome']:<7}{row['test']}: {row['figure']}"
            + (f"\n       likely cause: {row['cause']}" if row["cause"] else "")
            for _, row in self.findings.iterrows()
        ]
        return "\n".join([*lines, self.text])


def check(
    method: type[Method],
    settings: Mapping[str, Any] | None = None,
    *,
    seed: int = 1,
    effort: int = 1,
) -> Verdict:
    """Tests a sampler, prior or density with these options, as `bann plugin check` does."""
    if effort < 1:
        raise _core.InputError(f"effort must be at least 1, not {effort}")
    scratch = Scratch()
    overrides = overrides_of(settings or {}, scratch.path)
    passed, text, findings = _core.check(method.kind, declared(method), overrides, seed, effort)
    table = pd.DataFrame(findings, columns=["test", "outcome", "figure", "cause"])
    return Verdict(passed, text, table)
