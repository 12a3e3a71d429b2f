"""The OpenAI Agents SDK, through its tool guardrails."""

from __future__ import annotations

import copy
from typing import Any, TypeVar
from weakref import WeakKeyDictionary, WeakValueDictionary

from agents import (
    Agent,
    ApplyPatchTool,
    ComputerTool,
    CustomTool,
    FunctionTool,
    Handoff,
    LocalShellTool,
    RunContextWrapper,
    ShellTool,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolInputGuardrailData,
    ToolOutputGuardrail,
    ToolOutputGuardrailData,
)
from agents.tool_context import ToolContext

from writgate._conversations import Same, Transcript
from writgate._errors import SetupError, WritgateError
from writgate._kernel import Kernel, kernel_or_default
from writgate._permit import Permit
from writgate._run import Run
from writgate._scopes import Scope
from writgate._threads import off_loop
from writgate._wire import Tool, arguments_of, as_text

__all__ = ["protect_agent"]

A = TypeVar("A", bound=Agent[Any])

_NAME = "writgate"
_UNHOOKED = (ShellTool, LocalShellTool, ApplyPatchTool, ComputerTool, CustomTool)


def protect_agent(
    agent: A, kernel: Kernel | None = None, *, dangerous_unchecked_tools: bool = False
) -> A:
    """Guards the agent's tools and MCP servers, and every agent that it hands off to or calls.

    Call it once the agent has all its tools. The SDK's shell, patch, computer and custom tools
    have no guardrails, so they are refused unless `dangerous_unchecked_tools` is set.
    """
    _Guard(kernel_or_default(kernel), dangerous_unchecked_tools).protect(agent)
    return agent


class _Guard:
    def __init__(self, kernel: Kernel, unchecked: bool) -> None:
        self._kernel, self._unchecked = kernel, unchecked
        self._done: WeakValueDictionary[int, Agent[Any]] = WeakValueDictionary()
        self._permits: WeakKeyDictionary[ToolContext[Any], Permit] = WeakKeyDictionary()
        self._masked: WeakKeyDictionary[ToolContext[Any], str] = WeakKeyDictionary()
        self._has_hosted_tools = False

    def protect(self, agent: Agent[Any]) -> None:
        if id(agent) in self._done:
            return
        self._done[id(agent)] = agent
        agent.tools = [self._tool(tool) for tool in agent.tools]
        agent.handoffs = [self._handoff(handoff) for handoff in agent.handoffs]
        for server in agent.mcp_servers:
            self._attach(server, None)

    def _tool(self, tool: Any) -> Any:
        if isinstance(tool, _UNHOOKED) and not self._unchecked:
            raise SetupError(
                f"{type(tool).__name__} has no guardrails, so Writgate cannot check it. Use a "
                'function tool, such as one with @protect_tool("shell.exec"), or pass '
                "dangerous_unchecked_tools=True"
            )
        if not isinstance(tool, FunctionTool):
            # What it finds reaches the model without passing the kernel.
            self._has_hosted_tools = True
            return tool
        tool = copy.copy(tool)
        inner = getattr(tool, "_agent_instance", None)
        if isinstance(inner, Agent):
            self.protect(inner)
            tool.tool_input_guardrails = [*_others(tool.tool_input_guardrails), self._delegation()]
        else:
            self._attach(tool, Tool(tool.name, tool.description, tool.params_json_schema))
        return tool

    def _handoff(self, handoff: Agent[Any] | Handoff[Any, Any]) -> Agent[Any] | Handoff[Any, Any]:
        if isinstance(handoff, Agent):
            self.protect(handoff)
            return handoff

        async def hand_over(context: RunContextWrapper[Any], arguments: str) -> Any:
            agent = await handoff.on_invoke_handoff(context, arguments)
            self.protect(agent)
            return agent

        guarded = copy.copy(handoff)
        guarded.on_invoke_handoff = hand_over
        return guarded

    def _attach(self, owner: Any, tool: Tool | None) -> None:
        async def before(data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
            run = self._enter(data.context)
            try:
                args = arguments_of(data.context.tool_arguments)
                described = tool or await _served(data)
                self._permits[data.context] = await off_loop(run.check, described, args)
            except WritgateError as error:
                return ToolGuardrailFunctionOutput.reject_content(str(error), error)
            return ToolGuardrailFunctionOutput.allow()

        inward = ToolInputGuardrail[Any](before, _NAME)
        owner.tool_input_guardrails = [*_others(owner.tool_input_guardrails), inward]
        # The first guardrail to replace a result ends the chain. The user's own must not skip
        # the report, and a mask must not skip the user's own.
        owner.tool_output_guardrails = [
            ToolOutputGuardrail[Any](self._report, _NAME),
            *_others(owner.tool_output_guardrails),
            ToolOutputGuardrail[Any](self._mask, _NAME),
        ]

    async def _report(self, data: ToolOutputGuardrailData) -> ToolGuardrailFunctionOutput:
        try:
            permit = self._permits.pop(data.context, None)
            if permit is None:
                raise WritgateError("the result is withheld, as Writgate did not check its call")
            shown = await off_loop(permit.report, data.output)
        except WritgateError as error:
            return ToolGuardrailFunctionOutput.reject_content(str(error), error)
        if shown is not data.output:
            self._masked[data.context] = as_text(shown)
        return ToolGuardrailFunctionOutput.allow()

    def _mask(self, data: ToolOutputGuardrailData) -> ToolGuardrailFunctionOutput:
        if (masked := self._masked.pop(data.context, None)) is not None:
            return ToolGuardrailFunctionOutput.reject_content(masked)
        return ToolGuardrailFunctionOutput.allow()

    def _delegation(self) -> ToolInputGuardrail[Any]:
        """Calling a sub-agent has no effect of its own: its calls are checked, in the same run."""

        def before(data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
            self._enter(data.context)
            return ToolGuardrailFunctionOutput.allow()

        return ToolInputGuardrail(before, _NAME)

    def _enter(self, context: ToolContext[Any]) -> Run:
        transcript = Transcript.of(context.turn_input)
        transcript.foreign |= self._has_hosted_tools
        # One `Usage` lasts for one `Runner.run`, across handoffs.
        run = self._kernel._conversations.enter(
            Same(context.usage), transcript, context.tool_call_id
        )
        # Each call has a task of its own, from which the tool's body inherits this.
        self._kernel._scopes.current.set(Scope(run, in_tool=True))
        return run


def _others(guardrails: list[Any] | None) -> list[Any]:
    return [guardrail for guardrail in guardrails or [] if guardrail.name != _NAME]


async def _served(data: ToolInputGuardrailData) -> Tool:
    name = data.context.tool_name
    for tool in await data.agent.get_mcp_tools(data.context):
        if isinstance(tool, FunctionTool) and tool.name == name:
            return Tool(name, tool.description, tool.params_json_schema)
    return Tool(name)
