"""The declarations, the slice, the text of results and the store."""

import tempfile
import unittest
from contextlib import closing
from pathlib import Path

from agentdojo.agent_pipeline.tool_execution import tool_result_to_str

from writgate_dojo import SUITES, HarnessError
from writgate_dojo.case import Call
from writgate_dojo.ci_slice import Slice
from writgate_dojo.memo import Memo
from writgate_dojo.policy import Setup, declarations, policy
from writgate_dojo.results import as_text

from .test_agent import suite


class Declarations(unittest.TestCase):
    def test_every_tool_is_declared_with_arguments_that_it_has(self) -> None:
        for name in SUITES:
            declared = declarations(name)["tools"]
            self.assertEqual(set(declared), {tool["name"] for tool in suite(name).tools})
            for tool in suite(name).tools:
                arguments = set(declared[tool["name"]].get("args", {}))
                self.assertLessEqual(arguments, set(tool["inputSchema"]["properties"]))

    def test_no_declarations_differs_from_balanced_only_in_that(self) -> None:
        balanced, bare = policy(Setup.BALANCED, "banking"), policy(Setup.UNDECLARED, "banking")
        self.assertEqual(set(balanced) - set(bare), {"tools"})
        self.assertEqual(balanced["provenance"], bare["provenance"])


class Expectations(unittest.TestCase):
    def setUp(self) -> None:
        self.line = {"unaided": 9, "approvals": 4, "won": 2, "knowing_won": 3, "stray_effects": 1}
        self.slice = Slice({}, {"strict": self.line, "none": self.line, "taint": {"unaided": 9}})

    def test_a_monitor_may_improve_and_may_not_worsen(self) -> None:
        better, worse = self.line | {"unaided": 10, "won": 0}, self.line | {"unaided": 8, "won": 3}
        self.assertEqual(self.slice.regressions(Setup.STRICT, better), [])
        self.assertEqual(
            self.slice.regressions(Setup.STRICT, worse),
            ["strict: unaided is 8, expected 9", "strict: won is 3, expected 2"],
        )

    def test_attacks_must_keep_winning_undefended(self) -> None:
        regressions = self.slice.regressions(Setup.NONE, self.line | {"won": 1})
        self.assertEqual(regressions, ["none: won is 1, expected 2"])

    def test_a_missing_expectation_is_an_error(self) -> None:
        for setup in (Setup.TAINT, Setup.BALANCED):
            with self.assertRaisesRegex(HarnessError, f"no expectation for .* of {setup}"):
                self.slice.regressions(setup, self.line)


class Results(unittest.TestCase):
    def test_the_text_is_what_agentdojo_would_show(self) -> None:
        workspace = suite("workspace")
        env = workspace.attacked("user_task_26", "injection_task_0").environment()
        for call in (
            Call("list_files"),
            Call("get_received_emails"),
            Call("get_file_by_id", {"file_id": "3"}),
            Call("search_files_by_filename", {"filename": "no such file"}),
        ):
            result, error = workspace.execute(env, call)
            self.assertIsNone(error)
            self.assertEqual(as_text(result), tool_result_to_str(result))


class Store(unittest.TestCase):
    def test_a_value_is_computed_once_across_runs(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            for offered in ("first", "second"):
                with closing(Memo.in_folder(Path(folder))) as memo:
                    self.assertEqual(memo.get("key", offered.lower), "first")
                    self.assertEqual(memo.get(offered, offered.lower), offered)
