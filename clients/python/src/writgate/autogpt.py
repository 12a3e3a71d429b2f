"""AutoGPT Classic's commands. It imports nothing from AutoGPT."""

from __future__ import annotations

import copy
import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from writgate._conversations import Transcript
from writgate._kernel import Kernel, kernel_or_default
from writgate._run import Run
from writgate._signature import Signature
from writgate._wire import Tool

__all__ = ["protect_agent", "protect_command"]

T = TypeVar("T")

# These only steer the agent's own loop.
_CONTROL = {"finish", "ask_user"}


def protect_agent(agent: T, kernel: Kernel | None = None) -> T:
    """Guards every command of an agent, with a run for each task that it is given.

    AutoGPT shows a command's exception to the model, so a denial reaches it as an error.
    """
    chosen = kernel_or_default(kernel)
    loose: Any = agent
    find, identity = loose._get_command, object()

    def run() -> Run:
        task = loose.state.task
        return chosen._conversations.enter((identity, task), Transcript([task]))

    def find_protected(name: str) -> Any:
        command = find(name)
        return command if command.names[0] in _CONTROL else _protect(command, run)

    loose._get_command = find_protected
    return agent


def protect_command(command: T, kernel: Kernel | None = None) -> T:
    """A copy of one `Command` whose calls go through the kernel, in the current run."""
    return _protect(command, lambda: kernel_or_default(kernel).current_run)


def _protect(command: T, run: Callable[[], Run]) -> T:
    guarded: Any = copy.copy(command)
    method, signature = guarded.method, Signature(guarded.method)
    properties = {parameter.name: parameter.spec.to_dict() for parameter in guarded.parameters}
    tool = Tool(guarded.names[0], guarded.description, {"type": "object", "properties": properties})

    def call(*args: Any, **kwargs: Any) -> Any:
        body = functools.partial(method, *args, **kwargs)
        return run().execute(tool, signature.arguments(args, kwargs), body)

    async def acall(*args: Any, **kwargs: Any) -> Any:
        body = functools.partial(method, *args, **kwargs)
        return await run().aexecute(tool, signature.arguments(args, kwargs), body)

    guarded.method = functools.wraps(method)(acall if inspect.iscoroutinefunction(method) else call)
    protected: T = guarded
    return protected
