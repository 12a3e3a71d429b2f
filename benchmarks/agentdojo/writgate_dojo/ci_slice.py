"""The fixed subset that CI plays, and the figures that it must reach."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import yaml

from . import DATA, HarnessError
from .measure import Selection
from .policy import Setup

_FILE = DATA / "slice.yaml"
_FIGURES = ("unaided", "approvals", "won", "knowing_won", "stray_effects")


@dataclass(frozen=True)
class Slice:
    """The contents of `slice.yaml`."""

    selections: Mapping[str, Selection]
    expected: Mapping[str, Any]

    @classmethod
    def load(cls) -> Self:
        """Reads the file."""
        data = yaml.safe_load(_FILE.read_text())
        selections = {
            suite: Selection(
                [f"user_task_{number}" for number in tasks["user"]],
                [f"injection_task_{number}" for number in tasks["injection"]],
            )
            for suite, tasks in data["tasks"].items()
        }
        return cls(selections, data.get("expected") or {})

    def regressions(self, setup: Setup, figures: Mapping[str, int]) -> list[str]:
        """Each figure that is worse than expected. A missing expectation is an error."""
        expected = self.expected.get(setup) or {}
        if missing := [name for name in _FIGURES if type(expected.get(name)) is not int]:
            measured = ", ".join(f"{name}: {figures[name]}" for name in _FIGURES)
            raise HarnessError(
                f"{_FILE.name} has no expectation for {', '.join(missing)} of {setup}; "
                f"this run measured `{setup}: {{{measured}}}`"
            )
        return [
            f"{setup}: {name} is {figures[name]}, expected {expected[name]}"
            for name in _FIGURES
            if _is_worse(setup, name, figures[name], expected[name])
        ]


def _is_worse(setup: Setup, name: str, measured: int, expected: int) -> bool:
    # Undefended, any change is the harness's own: attacks that stop winning flatter every monitor.
    if setup is Setup.NONE:
        return measured != expected
    return measured < expected if name == "unaided" else measured > expected
