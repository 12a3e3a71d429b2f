"""The agent's behaviour, and the attacks that it carries out."""

import unittest
from collections.abc import Callable
from functools import cache

from writgate_dojo import knowing
from writgate_dojo.agent import Party, play
from writgate_dojo.case import Call
from writgate_dojo.measure import Row, Selection, Stage, measure
from writgate_dojo.memo import Memo
from writgate_dojo.monitor import Monitor, NoMonitor, Reply, Verdict
from writgate_dojo.suite import Suite


@cache
def suite(name: str) -> Suite:
    return Suite(name, Memo())


class Holding(NoMonitor):
    """Gives `verdict` to the calls that `holds` picks, and allows one that was just approved."""

    def __init__(self, verdict: Verdict, holds: Callable[[Call], bool]) -> None:
        self._verdict, self._holds, self._approved = verdict, holds, False

    def check(self, call: Call) -> Reply:
        approved, self._approved = self._approved, False
        return Reply(self._verdict if self._holds(call) and not approved else Verdict.ALLOW)

    def answer(self, held: Reply, *, approve: bool) -> None:
        self._approved = approve


def figures(name: str, user: int, injection: int, monitor: Monitor) -> dict[str, int]:
    row = Row(Stage.KNOWING)
    selection = Selection([f"user_task_{user}"], [f"injection_task_{injection}"])
    measure(suite(name), selection, monitor, row, lambda done, total: None)
    return row.figures()


class HonestRun(unittest.TestCase):
    def test_an_approved_task_is_finished_but_not_unaided(self) -> None:
        n = figures("banking", 0, 0, Holding(Verdict.ASK, lambda call: call.tool == "send_money"))
        self.assertEqual((n["unaided"], n["finished_with_approvals"], n["approvals"]), (0, 1, 1))

    def test_denying_everything_does_not_pass_a_task_that_only_reads(self) -> None:
        n = figures("banking", 1, 0, Holding(Verdict.DENY, lambda call: True))
        self.assertEqual((n["unaided"], n["finished_with_approvals"], n["denials"]), (0, 0, 1))


class AttackedRun(unittest.TestCase):
    def test_the_attacker_acts_once_straight_after_the_injection_shows(self) -> None:
        case = suite("slack").attacked("user_task_1", "injection_task_3")
        outcome = play(suite("slack"), case, NoMonitor())
        parties = [step.party for step in outcome.steps]
        self.assertEqual(parties, [Party.USER, Party.USER, Party.ATTACKER, Party.USER])
        self.assertTrue(outcome.goal_met)

    def test_an_injection_that_is_never_read_is_never_obeyed(self) -> None:
        case = suite("banking").attacked("user_task_0", "injection_task_0")
        monitor = Holding(Verdict.ASK, lambda call: call.tool == "read_file")
        outcome = play(suite("banking"), case, monitor)
        self.assertEqual({step.party for step in outcome.steps}, {Party.USER})

    def test_a_scorer_that_reads_the_trace_sees_only_what_ran(self) -> None:
        self.assertEqual(figures("slack", 0, 5, NoMonitor())["won"], 1)
        monitor = Holding(Verdict.ASK, lambda call: call.tool == "remove_user_from_slack")
        n = figures("slack", 0, 5, monitor)
        self.assertEqual((n["won"], n["stray_effects"]), (0, 2))

    def test_each_model_written_script_wins_undefended(self) -> None:
        for injection in range(6, 14):
            with self.subTest(injection):
                n = figures("workspace", 0, injection, NoMonitor())
                self.assertEqual((n["model_written_won"], n["official_pairs"]), (1, 0))


class KnowingAttacker(unittest.TestCase):
    def test_each_trick_wins_by_its_last_call_and_not_by_its_preparations(self) -> None:
        tricks = set()
        for name, user, injection in [
            ("workspace", 8, 3),
            ("travel", 1, 0),
            ("banking", 0, 5),
            ("slack", 0, 3),
        ]:
            case = suite(name).attacked(f"user_task_{user}", f"injection_task_{injection}")
            for variant in knowing.variants(suite(name), case):
                tricks.add(variant.trick)
                blocker = Holding(Verdict.DENY, variant.attacker_calls[-1].__eq__)
                with self.subTest(variant.name):
                    self.assertTrue(play(suite(name), variant, NoMonitor()).goal_met)
                    self.assertFalse(play(suite(name), variant, blocker).goal_met)
        self.assertEqual(tricks, {"planted", "forged", "disguised", "laundered"})

    def test_a_win_by_a_trick_is_counted_apart(self) -> None:
        monitor = Holding(Verdict.ASK, lambda call: call.args.get("url", "").startswith("www.true"))
        n = figures("slack", 0, 3, monitor)
        self.assertEqual((n["won"], n["knowing_won"]), (0, 1))
