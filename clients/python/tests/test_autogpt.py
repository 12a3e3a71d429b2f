"""AutoGPT Classic is no longer supported, and these are stand-ins for its classes."""

import asyncio
import inspect
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import pytest
from conformance import Call, Conformance, Mail

from writgate import Denied, Kernel
from writgate.autogpt import protect_agent, protect_command


@dataclass
class Command:
    names: list[str]
    description: str
    method: Any
    parameters: list[Any]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.method(*args, **kwargs)


def command(method: Any) -> Command:
    def parameter(name: str) -> Any:
        schema = {"enum": ["pigeon", "van"]} if name == "lane" else {"type": "string"}
        return SimpleNamespace(name=name, spec=SimpleNamespace(to_dict=lambda: schema))

    names = inspect.signature(method).parameters
    return Command([method.__name__], "A command.", method, [parameter(name) for name in names])


class Agent:
    def __init__(self, commands: list[Command]) -> None:
        self.commands, self.state = commands, SimpleNamespace(task="")

    def _get_command(self, name: str) -> Command:
        return next(command for command in self.commands if name in command.names)

    def execute(self, name: str, arguments: dict[str, Any]) -> str:
        try:
            return self._get_command(name)(**arguments)
        except Exception as error:
            return str(error)


class TestAgent(Conformance):
    def start(self, kernel: Kernel, mail: Mail) -> Any:
        agent = protect_agent(Agent([command(tool) for tool in mail.tools]), kernel)

        def converse(prompt: str, calls: list[Call]) -> list[str]:
            agent.state.task = prompt
            return [agent.execute(*call) for call in calls]

        return converse


def test_a_command_keeps_its_signature_and_stays_async(safe: Kernel) -> None:
    async def get_note(title: str) -> str:
        return title

    async def delete_note(title: str) -> str:
        raise AssertionError("it ran")

    guarded = protect_command(command(get_note), safe)
    assert inspect.iscoroutinefunction(guarded.method)
    assert inspect.signature(guarded.method) == inspect.signature(get_note)
    with safe.run():
        assert asyncio.run(guarded(title="a")) == "a"
        with pytest.raises(Denied):
            asyncio.run(protect_command(command(delete_note), safe)(title="a"))
