"""AutoGen's AgentChat, through each agent's workbench."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Collection, Mapping
from typing import Any, TypeVar

from autogen_agentchat.agents import AssistantAgent
from autogen_core import CancellationToken
from autogen_core.models import FunctionExecutionResultMessage, UserMessage
from autogen_core.tools import TextResultContent, ToolResult, ToolSchema, Workbench

from writgate._conversations import Transcript
from writgate._errors import WritgateError
from writgate._kernel import Kernel, kernel_or_default
from writgate._run import Run
from writgate._wire import Tool, as_text

__all__ = ["protect_agent"]

A = TypeVar("A", bound=AssistantAgent)


def protect_agent(
    agent: A,
    *teammates: AssistantAgent,
    kernel: Kernel | None = None,
    users: Collection[str] = ("user",),
) -> A:
    """Guards the agents' tools and workbenches. They share one run, until they are reset.

    `users` are the sources whose messages are a person's, such as a `UserProxyAgent`'s name.
    """
    members: list[AssistantAgent] = [agent, *teammates]
    team = _Team(kernel_or_default(kernel), {member.name for member in members}, users)
    for member in members:
        team.join(member)
    return agent


class _Team:
    def __init__(self, kernel: Kernel, names: set[str], users: Collection[str]) -> None:
        self._kernel, self._names = kernel, names
        self._users = {users} if isinstance(users, str) else set(users)
        self._key = object()

    def join(self, agent: AssistantAgent) -> None:
        # The constructor takes a workbench, but a workbench is never shown the prompt.
        benches = [b.inner if isinstance(b, _Guarded) else b for b in agent._workbench]
        agent._workbench = [_Guarded(bench, self, agent) for bench in benches]
        for name in ("on_reset", "load_state"):
            setattr(agent, name, self._starting_afresh(getattr(agent, name)))

    async def enter(self, agent: AssistantAgent, call_id: str | None) -> Run:
        transcript = Transcript()
        for message in await agent.model_context.get_messages():
            if isinstance(message, FunctionExecutionResultMessage):
                transcript.results += [result.call_id for result in message.content]
            elif isinstance(message, UserMessage) and message.source in self._users:
                transcript.said(message.content)
            elif isinstance(message, UserMessage) and message.source not in self._names:
                transcript.foreign = True
        return self._kernel._conversations.enter(self._key, transcript, call_id)

    def _starting_afresh(self, method: Callable[..., Awaitable[None]]) -> Any:
        async def restart(*args: Any, **kwargs: Any) -> None:
            self._key = object()
            await method(*args, **kwargs)

        return restart


class _Guarded(Workbench):
    def __init__(self, inner: Workbench, team: _Team, agent: AssistantAgent) -> None:
        self.inner, self._team, self._agent = inner, team, agent

    async def call_tool(
        self,
        name: str,
        arguments: Mapping[str, Any] | None = None,
        cancellation_token: CancellationToken | None = None,
        call_id: str | None = None,
    ) -> ToolResult:
        run = await self._team.enter(self._agent, call_id)
        schema = next((s for s in await self.list_tools() if s["name"] == name), None)
        tool = Tool(name, schema.get("description"), schema.get("parameters")) if schema else None
        outcome = ToolResult(name=name, result=[])

        async def body() -> str:
            nonlocal outcome
            outcome = await self.inner.call_tool(name, arguments, cancellation_token, call_id)
            return outcome.to_text(replace_image="")

        try:
            shown = await run.aexecute(tool or Tool(name), arguments or {}, body)
        except WritgateError as error:
            refusal = TextResultContent(content=str(error))
            return ToolResult(name=name, result=[refusal], is_error=True)
        if shown != outcome.to_text(replace_image=""):
            images = [part for part in outcome.result if not isinstance(part, TextResultContent)]
            outcome.result = [TextResultContent(content=as_text(shown)), *images]
        return outcome

    async def list_tools(self) -> list[ToolSchema]:
        return await self.inner.list_tools()

    async def start(self) -> None:
        await self.inner.start()

    async def stop(self) -> None:
        await self.inner.stop()

    async def reset(self) -> None:
        await self.inner.reset()

    async def save_state(self) -> Mapping[str, Any]:
        return await self.inner.save_state()

    async def load_state(self, state: Mapping[str, Any]) -> None:
        await self.inner.load_state(state)
