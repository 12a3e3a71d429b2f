"""LangChain agents and LangGraph tool nodes."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Hashable, Sequence
from typing import Any

from langchain.agents.middleware import AgentMiddleware
from langchain_core.messages import BaseMessage, HumanMessage, ToolMessage, convert_to_messages
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_function
from langgraph.prebuilt import ToolNode
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command

from writgate._conversations import Same, Transcript, get, has_hosted_result
from writgate._errors import WritgateError
from writgate._kernel import Kernel, kernel_or_default
from writgate._run import Run
from writgate._wire import Tool, as_text

__all__ = ["WritgateMiddleware", "protected_tool_node"]

_Outcome = ToolMessage | Command[Any]


class WritgateMiddleware(AgentMiddleware):
    """Pass it to `create_agent(middleware=[...])`, last, so that no other edits a checked call."""

    def __init__(self, kernel: Kernel | None = None, *, messages_key: str = "messages") -> None:
        super().__init__()
        self._kernel, self._messages_key = kernel_or_default(kernel), messages_key
        self._described: dict[str, tuple[BaseTool, Tool]] = {}

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Outcome]
    ) -> _Outcome:
        """Checks the call, runs it, and passes its result through the kernel."""
        run, tool = self._enter(request)
        outcome = _Held(request)
        try:
            shown = run.execute(tool, outcome.args, lambda: outcome.keep(handler(request)))
        except WritgateError as error:
            return outcome.refused(error)
        return outcome.showing(shown)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Outcome]]
    ) -> _Outcome:
        """`wrap_tool_call`, for an agent that runs async."""
        run, tool = self._enter(request)
        outcome = _Held(request)

        async def body() -> object:
            return outcome.keep(await handler(request))

        try:
            shown = await run.aexecute(tool, outcome.args, body)
        except WritgateError as error:
            return outcome.refused(error)
        return outcome.showing(shown)

    def _enter(self, request: ToolCallRequest) -> tuple[Run, Tool]:
        state = request.state
        given = state if isinstance(state, list) else get(state, self._messages_key) or []
        messages = convert_to_messages(m for m in given if get(m, "type") != "tool_call")
        thread = get(request.runtime.config.get("configurable"), "thread_id")
        key = ("thread", str(thread)) if thread is not None else self._turn(given, messages)
        run = self._kernel._conversations.enter(key, _read(messages), request.tool_call["id"])
        return run, self._describe(request)

    def _turn(self, given: Sequence[object], messages: list[BaseMessage]) -> Hashable:
        pairs = reversed(list(zip(given, messages, strict=False)))
        for original, message in pairs:
            if isinstance(message, HumanMessage):
                return ("message", message.id, message.text) if message.id else Same(original)
        return Same(self)

    def _describe(self, request: ToolCallRequest) -> Tool:
        name, tool = request.tool_call["name"], request.tool
        if tool is None:
            return Tool(name)
        known = self._described.get(name)
        if known is None or known[0] is not tool:
            schema = convert_to_openai_function(tool).get("parameters")
            known = self._described[name] = tool, Tool(name, tool.description, schema)
        return known[1]


def protected_tool_node(
    tools: Sequence[BaseTool | Callable[..., Any]], kernel: Kernel | None = None, **options: Any
) -> ToolNode:
    """A LangGraph `ToolNode` whose calls go through the kernel. `options` are its own."""
    guard = WritgateMiddleware(kernel, messages_key=options.get("messages_key", "messages"))
    return ToolNode(
        tools, wrap_tool_call=guard.wrap_tool_call, awrap_tool_call=guard.awrap_tool_call, **options
    )


class _Held:
    """A tool's outcome, kept back while the kernel reads the message in it."""

    def __init__(self, request: ToolCallRequest) -> None:
        self._call = request.tool_call
        self.args = self._call["args"]

    def keep(self, outcome: _Outcome) -> object:
        self._outcome = outcome
        self._message = next((m for m in _messages_in(outcome) if self._is_answer(m)), None)
        return get(self._message, "content")

    def showing(self, shown: object) -> _Outcome:
        content = shown if isinstance(shown, str | list) else as_text(shown)
        if isinstance(self._message, ToolMessage):
            self._message.content = content
        elif isinstance(self._message, dict):
            self._message["content"] = content
        return self._outcome

    def refused(self, error: WritgateError) -> ToolMessage:
        call = self._call
        return ToolMessage(str(error), tool_call_id=call["id"], name=call["name"], status="error")

    def _is_answer(self, message: object) -> bool:
        return bool(get(message, "tool_call_id") == self._call["id"])


def _messages_in(outcome: object) -> list[object]:
    if isinstance(outcome, Command):
        update = outcome.update
        return _messages_in(list(update.values()) if isinstance(update, dict) else update)
    if isinstance(outcome, list | tuple):
        # A command may repeat the history, and ends with what is new.
        return [message for one in reversed(outcome) for message in _messages_in(one)]
    return [outcome]


def _read(messages: Sequence[BaseMessage]) -> Transcript:
    transcript = Transcript()
    for message in messages:
        if isinstance(message, ToolMessage):
            transcript.results.append(message.tool_call_id)
        elif not isinstance(message, HumanMessage):
            transcript.foreign |= has_hosted_result(message.content)
        elif message.additional_kwargs.get("lc_source") or message.name not in (None, "user"):
            # A summary, or another agent's report, in the user's place.
            transcript.foreign = True
        else:
            transcript.said(message.content)
    return transcript
