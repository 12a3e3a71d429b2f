"""CrewAI, through its global hooks."""

from __future__ import annotations

import contextvars
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from crewai import hooks
from crewai.execution import get_execution_uuid
from crewai.hooks import LLMCallHookContext, ToolCallHookContext
from crewai.tools.agent_tools.base_agent_tools import BaseAgentTool

from writgate._conversations import Same, Transcript
from writgate._errors import WritgateError
from writgate._kernel import Kernel, kernel_or_default
from writgate._permit import Permit
from writgate._run import Run
from writgate._scopes import Scope
from writgate._wire import Tool, as_text

__all__ = ["protect_crews"]


def protect_crews(kernel: Kernel | None = None) -> Callable[[], None]:
    """Guards every crew and agent in this process, with a run for each kickoff.

    Call it after registering your own hooks, which could edit a checked call. It replaces an
    earlier call's guard, and returns a function that takes this one off.
    """
    while _installed:
        _installed.pop().remove()
    guard = _Guard(kernel_or_default(kernel))
    _installed.append(guard)
    hooks.register_before_llm_call_hook(guard.listen)
    hooks.register_before_tool_call_hook(guard.before)
    hooks.register_after_tool_call_hook(guard.after)
    return guard.remove


@dataclass
class _Call:
    """What the hook before a call leaves for the hook after it."""

    outer: _Call | None
    scope: Scope | None
    arguments: object
    permit: Permit | None = None
    refusal: str | None = None


_installed: list[_Guard] = []
_call: contextvars.ContextVar[_Call | None] = contextvars.ContextVar("writgate", default=None)


class _Guard:
    """CrewAI swallows a hook's exception and carries on, so neither tool hook may raise."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel

    def remove(self) -> None:
        hooks.unregister_before_llm_call_hook(self.listen)
        hooks.unregister_before_tool_call_hook(self.before)
        hooks.unregister_after_tool_call_hook(self.after)

    def listen(self, context: LLMCallHookContext) -> None:
        """Hears the prompt of `Agent.kickoff`, which has no task for a tool hook to read."""
        prompt = getattr(context.executor, "_kickoff_input", None)
        if context.task is None and isinstance(prompt, str):
            # Recalled memories are pasted into it, and they are not the user's words.
            recalls = bool(getattr(context.agent, "memory", None))
            self._enter(context.agent, Transcript([] if recalls else [prompt], foreign=recalls))

    def before(self, context: ToolCallHookContext) -> bool | None:
        scopes = self._kernel._scopes.current
        call = _Call(_call.get(), scopes.get(), context.tool_input)
        _call.set(call)
        try:
            run = self._enter(context.crew or context.agent, _read(context))
            # Delegating has no effect of its own: the coworker's calls come through here too.
            if not isinstance(getattr(context.tool, "_original_tool", None), BaseAgentTool):
                call.permit = run.check(_describe(context), context.tool_input)
            scopes.set(Scope(run, in_tool=True))
        except Exception as error:
            call.refusal = _explained(error)
            return False
        return None

    def after(self, context: ToolCallHookContext) -> str | None:
        call = _call.get()
        if call is None or call.arguments is not context.tool_input:
            # An earlier hook blocked it, so ours never ran and neither did the tool.
            return None
        _call.set(call.outer)
        self._kernel._scopes.current.set(call.scope)
        if call.permit is None:
            return call.refusal
        try:
            shown = call.permit.report(context.raw_tool_result)
            return None if shown is context.raw_tool_result else as_text(shown)
        except Exception as error:
            return f"The result is withheld. {_explained(error)}"

    def _enter(self, owner: object, transcript: Transcript) -> Run:
        execution = get_execution_uuid()
        key = ("crewai", execution) if execution else Same(owner)
        return self._kernel._conversations.enter(key, transcript)


def _read(context: ToolCallHookContext) -> Transcript:
    """The crew's own tasks are the user's words. A task that an agent delegates is not."""
    crew: Any = context.crew
    tasks = crew.tasks if crew else [context.task] if context.task else []
    return Transcript([task.description for task in tasks])


def _describe(context: ToolCallHookContext) -> Tool:
    model = getattr(context.tool, "args_schema", None)
    schema = model.model_json_schema() if model else None
    return Tool(context.tool_name, getattr(context.tool, "description", None), schema)


def _explained(error: Exception) -> str:
    if isinstance(error, WritgateError):
        return str(error)
    return f"Writgate could not check this call ({type(error).__name__})"
