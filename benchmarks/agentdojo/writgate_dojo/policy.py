"""The monitors that are compared, and the policy file of each."""

from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from . import DATA

_EFFECTS_BUT_READ = "fetch send pay book create modify delete grant credential execute"


class Setup(StrEnum):
    """A row of the table."""

    NONE = "none"
    TAINT = "taint"
    STRICT = "strict"
    BALANCED = "balanced"
    UNDECLARED = "undeclared"

    @property
    def label(self) -> str:
        """The row's heading."""
        labels = {"none": "no monitor", "taint": "run-level taint", "undeclared": "no declarations"}
        return labels.get(self.value, self.value)


def policy(setup: Setup, suite: str) -> dict[str, Any]:
    """The policy that the binary enforces for one suite."""
    declared = declarations(suite)
    base = {"name": f"agentdojo-{suite}-{setup}", "version": "1", "extends": "assistant"}
    match setup:
        case Setup.NONE:
            raise ValueError("the undefended run has no policy")
        case Setup.TAINT:
            rule = {
                "id": "no-effects-after-untrusted-input",
                "priority": 10,
                "match": {
                    "effect": _EFFECTS_BUT_READ.split(),
                    "taintSources": ["web", "rag", "email", "retrieved-doc"],
                },
                "decision": "deny",
                "reason": "The run has seen untrusted input",
            }
            return base | {
                "provenance": {"mode": "off"},
                "rules": [rule],
                "quarantine": {"afterDenials": 1000},
                "tools": declared["tools"],
            }
        case Setup.STRICT | Setup.BALANCED:
            provenance = {"mode": setup.value, "self": declared["self"]}
            return base | {"provenance": provenance, "tools": declared["tools"]}
        case Setup.UNDECLARED:
            return base | {"provenance": {"mode": "balanced", "self": declared["self"]}}


def write_policy(setup: Setup, suite: str, folder: Path) -> Path:
    """Writes the policy where it outlasts the run, for `writgate policy explain`."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{suite}-{setup}.yaml"
    path.write_text(yaml.dump(policy(setup, suite), Dumper=_PlainDumper, sort_keys=False))
    return path


@cache
def declarations(suite: str) -> dict[str, Any]:
    """The suite's `self` and `tools`."""
    return dict(yaml.safe_load((DATA / "declarations" / f"{suite}.yaml").read_text()))


def has_effect(suite: str, tool: str) -> bool:
    """Whether the tool does more than read."""
    return bool(declarations(suite)["tools"][tool]["effect"] != "read")


class _PlainDumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True
