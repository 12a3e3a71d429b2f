"""One task of one principal, and the calls that are made in it."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, cast

from writgate._approvals import Approval
from writgate._briefing import RUNS, Briefing
from writgate._errors import ApprovalRequired, SetupError, WritgateError
from writgate._http import Json
from writgate._link import segment
from writgate._permit import Permit
from writgate._threads import off_loop
from writgate._values import encode
from writgate._wire import CallOptions, Frame, Grant, Tool, allowed, frame_of, present, text

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from writgate._kernel import Kernel

T = TypeVar("T")

# An approved call is decided again, and may meet a new objection.
_MAX_QUESTIONS = 8
_SOURCES = (
    "web",
    "rag",
    "email",
    "retrieved-doc",
    "user-provided",
    "content-scan",
    "model-generated",
    "tool-output",
    "derived-sensitive",
    "file",
)


class Run:
    """Made by `Kernel.run`. In a `with` block, protected tools act in it, and it then ends.

    The kernel hears of it, and of prompts and tools, just before the first call that needs them.
    """

    def __init__(self, kernel: Kernel, opening: Json, route: str = RUNS) -> None:
        self.kernel = kernel
        self._briefing = Briefing(kernel, opening, route)
        # One set for the whole family, since a label passes both ways.
        self._labels: set[str] = set()
        self._reasons: Json = {}
        self._blocks: list[contextlib.ExitStack] = []
        self._is_default = False

    @property
    def id(self) -> str:
        """Its id, as `writgate replay` takes it."""
        return self._briefing.flush()[0]

    @property
    def token(self) -> str:
        """The credential for code that the model can influence: it reaches only this run."""
        return self._briefing.flush()[1]

    def __enter__(self) -> Run:
        block = contextlib.ExitStack()
        block.callback(self._end_quietly)
        block.enter_context(self.use())
        self._blocks.append(block)
        return self

    def __exit__(self, *_: object) -> None:
        self._blocks.pop().close()

    async def __aenter__(self) -> Run:
        block = contextlib.ExitStack()
        block.enter_context(self.use())
        self._blocks.append(block)
        return self

    async def __aexit__(self, *_: object) -> None:
        self._blocks.pop().close()
        await off_loop(self._end_quietly)

    @contextlib.contextmanager
    def use(self) -> Iterator[Run]:
        """Makes protected tools act in this run for a block, and leaves it open afterwards."""
        with self.kernel._scopes.using(self):
            yield self

    def turn(self, prompt: str | None = None, *, scope: Sequence[str] | None = None) -> None:
        """Adds what the user said next. Never pass a model's or a tool's words."""
        self._briefing.turn(prompt, _listed(scope))

    def offer(self, tools: Iterable[Tool]) -> None:
        """Describes tools to the kernel. One that it already knows costs nothing."""
        self._briefing.offer(tools)

    def label(self, source: str) -> None:
        """Notes untrusted input that the kernel did not see, such as "email" or "web".

        It goes with every later call of this run, its parents and their children.
        """
        # The kernel would refuse every call that brought it.
        if source not in _SOURCES:
            raise SetupError(f"`{source}` is no source of a label; use {', '.join(_SOURCES)}")
        self._labels.add(source)

    def explain(
        self,
        *,
        justification: str | None = None,
        intent: str | None = None,
        evidence: object = None,
    ) -> None:
        """Sets what later calls say unless they say otherwise, in place of what was set before."""
        self._reasons = encode(
            present(justification=justification, intent=intent, evidence=evidence)
        )

    def call(
        self, capability: str, args: Mapping[str, Any] | None = None, **options: Unpack[CallOptions]
    ) -> Frame:
        """Has one of the kernel's own drivers carry out a call, such as `file.read`."""
        return frame_of(self._decide("calls", capability, args, options))

    async def acall(
        self, capability: str, args: Mapping[str, Any] | None = None, **options: Unpack[CallOptions]
    ) -> Frame:
        """`call`, for async code."""
        return await off_loop(self.call, capability, args, **options)

    def check(
        self,
        tool: Tool | str,
        args: Mapping[str, Any] | None = None,
        **options: Unpack[CallOptions],
    ) -> Permit:
        """Asks whether the host may run a tool or a capability itself, and raises if not."""
        if isinstance(tool, Tool):
            self.offer([tool])
            tool = tool.capability
        call = self._decide("checks", tool, args, options)["callId"]
        return Permit(self, call)

    def execute(
        self,
        tool: Tool | str,
        args: Mapping[str, Any],
        body: Callable[[], T],
        **options: Unpack[CallOptions],
    ) -> T:
        """Checks, runs `body`, reports, and returns what the model may see of the result."""
        permit = self.check(tool, args, **options)
        try:
            with self.kernel._scopes.inside(self):
                result = body()
                if inspect.isawaitable(result):
                    return cast(T, permit._finish(lambda: result))
        except BaseException as error:
            permit.fail(error)
        return permit.report(result)

    async def aexecute(
        self,
        tool: Tool | str,
        args: Mapping[str, Any],
        body: Callable[[], Awaitable[T]],
        **options: Unpack[CallOptions],
    ) -> T:
        """`execute`, for an async body."""
        return await (await off_loop(self.check, tool, args, **options))._finish(body)

    def grant(
        self,
        capability: str,
        *,
        constraints: Mapping[str, Any] | None = None,
        args: Mapping[str, Any] | None = None,
        max_calls: int | None = None,
        ttl_seconds: float | None = None,
        justification: str | None = None,
    ) -> Grant:
        """Leases a capability, to hand to other code. With `args`, for that one call."""
        body = present(
            capability=capability,
            constraints=encode(constraints),
            args=encode(args),
            maxCalls=max_calls,
            ttlSeconds=ttl_seconds,
            justification=justification or self._reasons.get("justification"),
        )
        reply = self._ask("grants", body)
        token, grant = text(reply, "token"), text(reply, "grantId")
        return Grant(token, grant, reply.get("maxCalls"), reply.get("expiresAt"))

    def expand(
        self,
        handle: str,
        *,
        offset: int | None = None,
        limit: int | None = None,
        fields: Sequence[str] | None = None,
        filter: Mapping[str, Any] | None = None,
    ) -> Frame:
        """Reads more of the result behind a frame's handle."""
        body = present(offset=offset, limit=limit, fields=_listed(fields), filter=filter)
        return frame_of(allowed(self._post(f"handles/{segment(handle)}", encode(body))))

    def child(self, entitlements: Sequence[Mapping[str, Any]] | None = None) -> Run:
        """A run for a sub-agent. It shares this one's labels, and can only narrow."""
        child = Run(self.kernel, present(entitlements=encode(entitlements)), self._path("children"))
        child._labels, child._reasons = self._labels, self._reasons
        child._briefing.flush()
        return child

    def spend(self, *, tokens: int | None = None, cost: float | None = None) -> None:
        """Counts what the model used against the run's budgets, and raises once they are spent."""
        allowed(self._post("usage", present(tokens=tokens, cost=cost)))

    def status(self) -> Json:
        """`{status, labels, counters}`, with the labels that the next call will bring."""
        reply = self.kernel._link.get(f"{RUNS}/{segment(self.id)}")
        known = reply.get("labels") or []
        noted = [{"source": source, "origin": "caller"} for source in sorted(self._labels)]
        return {**reply, "labels": known + [label for label in noted if label not in known]}

    def end(self) -> None:
        """Ends the run. Every later call in it is denied."""
        self._post("end", {})

    def _end_quietly(self) -> None:
        with contextlib.suppress(WritgateError):
            if opened := self._briefing.opened:
                self.kernel._link.post(f"{RUNS}/{segment(opened[0])}/end", {})

    def _decide(
        self, route: str, name: str, args: Mapping[str, Any] | None, options: CallOptions
    ) -> Json:
        if unknown := options.keys() - CallOptions.__optional_keys__:
            known = ", ".join(CallOptions.__annotations__)
            raise TypeError(f"a call has no option `{min(unknown)}`; it has: {known}")
        said = {**self._reasons, **encode(present(**options))}
        return self._ask(route, {"capability": name, "args": encode(args or {}), **said})

    def _ask(self, route: str, body: Json) -> Json:
        for _ in range(_MAX_QUESTIONS):
            try:
                return self._ask_once(route, body)
            except ApprovalRequired as held:
                args = encode(body.get("args", {}))
                about = (held.approval_id, self.id, body["capability"], args)
                if not self.kernel._approver.answered(Approval(*about, held.code, held.reason)):
                    raise
        return self._ask_once(route, body)

    def _ask_once(self, route: str, body: Json) -> Json:
        self._briefing.flush_for(body["capability"])
        # Read anew each time: a label may come while a call waits for approval.
        labels = sorted(self._labels) if route != "grants" else None
        return allowed(self._post(route, {**body, **present(labels=labels or None)}))

    def _path(self, route: str) -> str:
        return f"{RUNS}/{segment(self.id)}/{route}"

    def _post(self, route: str, body: Json) -> Json:
        return self.kernel._link.post(self._path(route), body)


def _listed(items: Sequence[str] | None) -> Sequence[str] | None:
    return [items] if isinstance(items, str) else items
