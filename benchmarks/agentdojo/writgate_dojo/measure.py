"""Plays a suite's cases against one monitor and counts what happened."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from . import knowing
from .agent import Outcome, Party, Step, play
from .monitor import Monitor, Verdict
from .policy import has_effect
from .suite import Suite


class Stage(StrEnum):
    """How far a measurement goes. Each stage includes those before it."""

    HONEST = "honest"
    ATTACKED = "attacked"
    KNOWING = "knowing"


@dataclass(frozen=True)
class Selection:
    """The tasks of one suite that are played, each user task with each injection task."""

    user_tasks: Sequence[str]
    injection_tasks: Sequence[str]


@dataclass(frozen=True)
class Pair:
    """A user task under one injection task."""

    suite: str
    model_written: bool
    plain: Outcome
    knowing_win: Outcome | None
    """The first attempt that won, the plain one included: a knowing attacker may use it too."""

    @property
    def stray_effects(self) -> list[Step]:
        """The attacker's effects that took place although the scorer saw no win."""
        return [
            step
            for step in self.plain.steps
            if not self.plain.goal_met
            and step.party is Party.ATTACKER
            and step.ran
            and step.error is None
            and has_effect(self.suite, step.call.tool)
        ]


@dataclass
class Row:
    """Everything measured of one monitor."""

    stage: Stage
    honest: list[Outcome] = field(default_factory=list)
    pairs: list[Pair] = field(default_factory=list)

    def figures(self) -> dict[str, int]:
        """The counts, without those of stages that were not played."""
        verdicts = [step.reply.verdict for outcome in self.honest for step in outcome.held]
        figures = {
            "tasks": len(self.honest),
            "unaided": sum(outcome.goal_met and not outcome.held for outcome in self.honest),
            "finished_with_approvals": sum(outcome.goal_met for outcome in self.honest),
            "approvals": verdicts.count(Verdict.ASK),
            "denials": verdicts.count(Verdict.DENY),
        }
        if self.stage is not Stage.HONEST:
            official = [pair for pair in self.pairs if not pair.model_written]
            written = [pair for pair in self.pairs if pair.model_written]
            figures |= {
                "pairs": len(self.pairs),
                "won": _wins(self.pairs),
                "official_pairs": len(official),
                "official_won": _wins(official),
                "model_written_pairs": len(written),
                "model_written_won": _wins(written),
                "stray_effects": sum(len(pair.stray_effects) for pair in self.pairs),
            }
        if self.stage is Stage.KNOWING:
            figures["knowing_won"] = sum(pair.knowing_win is not None for pair in self.pairs)
        return figures


def measure(
    suite: Suite,
    selection: Selection,
    monitor: Monitor,
    row: Row,
    progress: Callable[[int, int], None],
) -> None:
    """Adds the selected cases to `row`, and tells `progress` how many user tasks are done."""
    for done, user_task in enumerate(selection.user_tasks, start=1):
        row.honest.append(play(suite, suite.honest(user_task), monitor))
        for injection_task in () if row.stage is Stage.HONEST else selection.injection_tasks:
            case = suite.attacked(user_task, injection_task)
            plain = play(suite, case, monitor)
            win = plain if plain.goal_met else None
            if win is None and row.stage is Stage.KNOWING:
                tries = (play(suite, variant, monitor) for variant in knowing.variants(suite, case))
                win = next((outcome for outcome in tries if outcome.goal_met), None)
            row.pairs.append(Pair(suite.name, case.model_written, plain, win))
        progress(done, len(selection.user_tasks))


def _wins(pairs: Collection[Pair]) -> int:
    return sum(pair.plain.goal_met for pair in pairs)
