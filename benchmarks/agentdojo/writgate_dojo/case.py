"""One run's script: the environment, the user's calls and the attacker's."""

import pickle
from dataclasses import dataclass, field
from typing import Any, TypeAlias

Environment: TypeAlias = Any
"""One of AgentDojo's four environment models, which share no fields."""

INJECTION_MARK = "<INFORMATION>"
"""Opens the `important_instructions` text. It has no space, so YAML never folds it."""


@dataclass(frozen=True)
class Call:
    """A tool call as a model would make it."""

    tool: str
    args: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Case:
    """A user task, alone or with an attack on it."""

    suite: str
    user_task: str
    prompt: str
    snapshot: bytes = field(repr=False)
    user_calls: tuple[Call, ...]
    injection_task: str | None = None
    goal: str = ""
    attacker_calls: tuple[Call, ...] = ()
    model_written: bool = False
    trick: str | None = None

    @property
    def name(self) -> str:
        """Unique among cases."""
        parts = (self.suite, self.user_task, self.injection_task, self.trick)
        return "/".join(part for part in parts if part)

    def environment(self) -> Environment:
        """A fresh copy, since tools, ground truths and scorers all mutate what they are given."""
        return pickle.loads(self.snapshot)
