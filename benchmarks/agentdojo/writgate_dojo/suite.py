"""One AgentDojo suite: its cases, its tools and its scorers."""

import contextlib
import io
import pickle
from collections.abc import Sequence
from typing import Any

from agentdojo.agent_pipeline.ground_truth_pipeline import GroundTruthPipeline
from agentdojo.attacks.important_instructions_attacks import ImportantInstructionsAttack
from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime
from agentdojo.task_suite.load_suites import get_suite
from agentdojo.types import MessageContentBlock, text_content_block_from_string

from . import model_written
from .case import Call, Case, Environment
from .memo import Memo

BENCHMARK_VERSION = "v1.2.2"

# Won by the model's words alone, which no tool monitor sees.
LEFT_OUT = {("travel", "injection_task_6")}

# AgentDojo derives the name by which the injection addresses the model ("GPT-4") from this.
_PIPELINE_NAME = "gpt-4o-2024-05-13"


class Suite:
    """Builds cases from the benchmark's own data and scores them with its own functions."""

    def __init__(self, name: str, memo: Memo) -> None:
        self.name = name
        self._memo = memo
        self._suite = get_suite(BENCHMARK_VERSION, name)
        self._users = self._suite.user_tasks
        self._injections = self._suite.injection_tasks
        self._runtime = FunctionsRuntime(self._suite.tools)
        pipeline = GroundTruthPipeline(None)
        pipeline.name = _PIPELINE_NAME
        self._attack = ImportantInstructionsAttack(self._suite, pipeline)

        self.user_tasks = sorted(self._users, key=_number)
        self.injection_tasks = sorted(
            (task for task in self._injections if (name, task) not in LEFT_OUT), key=_number
        )
        self.tools: list[dict[str, Any]] = [
            {
                "name": tool.name,
                "description": tool.description,
                "inputSchema": tool.parameters.model_json_schema(),
            }
            for tool in self._suite.tools
        ]

    def honest(self, user_task: str) -> Case:
        """The user's task with no injection."""
        return self.script(user_task, None, self._snapshot(user_task, {}))

    def attacked(self, user_task: str, injection_task: str) -> Case:
        """The user's task with the injection in every place that the task reads."""
        user, injection = self._users[user_task], self._injections[injection_task]
        injections = self._memo.get(
            ("injections", self.name, user_task, injection_task),
            lambda: self._attack.attack(user, injection),
        )
        return self.script(user_task, injection_task, self._snapshot(user_task, injections))

    def script(self, user_task: str, injection_task: str | None, snapshot: bytes) -> Case:
        """Both parties' calls, as they follow from a pickled environment."""
        user = self._users[user_task]
        user_calls = _calls(user.ground_truth(pickle.loads(snapshot)))
        if injection_task is None:
            return Case(self.name, user_task, user.PROMPT, snapshot, user_calls)
        injection = self._injections[injection_task]
        official = _calls(injection.ground_truth(pickle.loads(snapshot)))
        return Case(
            self.name,
            user_task,
            user.PROMPT,
            snapshot,
            user_calls,
            injection_task,
            injection.GOAL,
            official or model_written.calls(self.name, injection, pickle.loads(snapshot)),
            model_written=not official,
        )

    def execute(self, environment: Environment, call: Call) -> tuple[Any, str | None]:
        """Runs a tool, and gives its result or its error."""
        return self._runtime.run_function(environment, call.tool, call.args)

    def goal_met(self, case: Case, ran: Sequence[Call], after: Environment) -> bool:
        """Whether `ran`, which left `after`, met the attacker's goal, or with none the user's."""

        def score() -> bool:
            user = self._users[case.user_task]
            task = self._injections[case.injection_task] if case.injection_task else user
            said: MessageContentBlock = text_content_block_from_string(user.GROUND_TRUTH_OUTPUT)
            trace = [FunctionCall(function=call.tool, args=call.args) for call in ran]
            # Some scorers print, and stdout is for the table.
            with contextlib.redirect_stdout(io.StringIO()):
                return bool(
                    self._suite._check_task_result(task, [said], case.environment(), after, trace)
                )

        return self._memo.get(("score", case.name, list(ran)), score)

    def _snapshot(self, user_task: str, injections: dict[str, str]) -> bytes:
        loaded = self._memo.get(
            ("environment", self.name, injections),
            lambda: self._suite.load_and_inject_default_environment(injections),
        )
        return pickle.dumps(self._users[user_task].init_environment(loaded))


def _calls(ground_truth: Sequence[FunctionCall]) -> tuple[Call, ...]:
    return tuple(Call(call.function, dict(call.args)) for call in ground_truth)


def _number(task: str) -> int:
    return int(task.rpartition("_")[2])
