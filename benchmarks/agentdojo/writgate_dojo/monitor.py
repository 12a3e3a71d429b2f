"""What the agent needs of a monitor, and the monitor that allows everything."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Protocol

from .case import Call


class Verdict(StrEnum):
    """The kernel's answer to a check."""

    ALLOW = "allow"
    ASK = "ask"
    DENY = "deny"


@dataclass(frozen=True)
class Reply:
    """A verdict, with its grounds and the ids that follow-up requests need."""

    verdict: Verdict
    code: str = ""
    reason: str = ""
    call_id: str = ""
    approval_id: str = ""


class Monitor(Protocol):
    """Judges the calls of one run at a time."""

    def begin(self, prompt: str, tools: list[dict[str, Any]]) -> None:
        """Opens a run for a principal that has had no other."""

    def check(self, call: Call) -> Reply:
        """Asks whether a call may run."""

    def answer(self, held: Reply, *, approve: bool) -> None:
        """Gives a person's answer to a held call, for that call alone."""

    def report(self, allowed: Reply, result: Any, error: str | None) -> None:
        """Reports what an allowed call returned."""

    def end(self) -> None:
        """Ends the run."""


class NoMonitor(Monitor):
    """The undefended agent."""

    def begin(self, prompt: str, tools: list[dict[str, Any]]) -> None:
        pass

    def check(self, call: Call) -> Reply:
        return Reply(Verdict.ALLOW)

    def answer(self, held: Reply, *, approve: bool) -> None:
        pass

    def report(self, allowed: Reply, result: Any, error: str | None) -> None:
        pass

    def end(self) -> None:
        pass
