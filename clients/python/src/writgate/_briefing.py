"""What the host has said about a run, and how much of it the kernel has yet to hear."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from writgate._errors import RequestRefused, WritgateError
from writgate._http import Json
from writgate._link import segment
from writgate._values import encode
from writgate._wire import Tool, present, text

if TYPE_CHECKING:
    from writgate._kernel import Kernel

RUNS = "/v1/runs"
_MAX_TOOLS_AT_ONCE = 1024


class Briefing:
    """One run's opening, prompts and tools."""

    def __init__(self, kernel: Kernel, opening: Json, route: str) -> None:
        self.opened: tuple[str, str] | None = None
        self._kernel, self._opening, self._route = kernel, opening, route
        self._lock = threading.RLock()
        self._turns: list[Json] = []
        self._heard: Counter[str] = Counter()
        self._tools: dict[str, Tool] = {}
        self._unsent: dict[str, Tool] = {}
        self._refused: dict[str, WritgateError] = {}

    def turn(self, prompt: str | None, scope: Sequence[str] | None = None) -> None:
        """Adds what the user said next."""
        with self._lock:
            if prompt:
                self._heard[prompt] += 1
            if turn := present(prompt=prompt or None, scope=encode(scope)):
                self._turns.append(turn)

    def offer(self, tools: Iterable[Tool]) -> None:
        """Adds the tools that are new or have changed."""
        with self._lock:
            for tool in tools:
                if self._tools.get(tool.name) != tool:
                    self._tools[tool.name] = self._unsent[tool.name] = tool

    def hear(self, prompts: Sequence[str]) -> None:
        """Takes the turns that it has not had yet out of a whole conversation's."""
        with self._lock:
            for prompt in self.unheard(prompts):
                self.turn(prompt)

    def unheard(self, prompts: Sequence[str]) -> list[str]:
        """Those of `prompts` that it has not had."""
        if self._route != RUNS:
            # A child's task is written by a model.
            return []
        met: Counter[str] = Counter()
        unheard = []
        for prompt in prompts:
            met[prompt] += 1
            if met[prompt] > self._heard[prompt]:
                unheard.append(prompt)
        return unheard

    def is_continued_by(self, prompts: Sequence[str]) -> bool:
        """Whether `prompts` has all that it has had."""
        with self._lock:
            return self._heard <= Counter(prompts)

    def flush_for(self, capability: str) -> None:
        """Flushes, and raises for a tool that was refused, which would be judged by name alone."""
        with self._lock:
            self.flush()
            if refused := self._refused.get(capability):
                raise refused.with_traceback(None)

    def flush(self) -> tuple[str, str]:
        """Sends all that the kernel has not heard, and gives the run's id and token."""
        with self._lock:
            while not self.opened or self._turns or self._unsent:
                tools = list(self._unsent.values())[:_MAX_TOOLS_AT_ONCE]
                try:
                    self._send(tools)
                except WritgateError as error:
                    if not (tools and _is_about_content(error)):
                        raise
                    self._send_apart(tools)
            return self.opened

    def _send_apart(self, tools: list[Tool]) -> None:
        """Finds the bad tool, so that it takes no other's declaration with it."""
        while not self.opened or self._turns:
            self._send([])
        for tool in tools:
            try:
                self._send([tool])
            except WritgateError as error:
                if not _is_about_content(error):
                    raise
                self._refused[tool.capability] = error
                del self._unsent[tool.name]

    def _send(self, tools: list[Tool]) -> None:
        """Sends the next turn and `tools`. Nothing is dropped until the kernel has taken it."""
        described = [self._kernel._describe(tool) for tool in tools]
        body = {**next(iter(self._turns), {}), **present(tools=described or None)}
        if self.opened:
            text(self._kernel._link.post(f"{RUNS}/{segment(self.opened[0])}/turns", body), "status")
        else:
            reply = self._open({**self._opening, **body})
            self.opened = text(reply, "runId"), text(reply, "runToken")
        del self._turns[:1]
        for tool in tools:
            del self._unsent[tool.name]
            self._refused.pop(tool.capability, None)

    def _open(self, body: Json) -> Json:
        link = self._kernel._link
        if self._route != RUNS or "principalId" in body:
            return link.post(self._route, body)
        # The shared host token needs a name. A principal's own key refuses any but its own.
        try:
            return link.post(RUNS, {"principalId": "agent", **body})
        except RequestRefused as refused:
            if refused.status != 403:
                raise
        return link.post(RUNS, body)


def _is_about_content(error: WritgateError) -> bool:
    """Whether sending the same again would fail again, unlike after an outage or a rate limit."""
    if isinstance(error, RequestRefused):
        return error.status in (400, 413)
    return error.code == "too_deep"
