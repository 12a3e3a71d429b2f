"""Gets a held call answered: by the host's callback, or by whoever watches the queue."""

from __future__ import annotations

import inspect
import math
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from writgate._errors import Denied
from writgate._link import Link, segment
from writgate._threads import abandoned, settle
from writgate._wire import text

Answer = bool | Literal["once", "run"]
"""`True` or "once" approves this call, and "run" the like for the whole run. All else refuses."""


@dataclass(frozen=True)
class Approval:
    """A call that the kernel puts to a person."""

    id: str
    run_id: str
    capability: str
    args: Mapping[str, Any]
    code: str
    reason: str


Callback = Callable[[Approval], Answer | Awaitable[Answer] | None]


@dataclass(frozen=True)
class Approver:
    """How one kernel's held calls are answered."""

    link: Link
    callback: Callback | None
    wait_seconds: float

    def answered(self, approval: Approval) -> bool:
        """Whether there is now an answer, so that repeating the call will bring a verdict."""
        path = f"/v1/approvals/{segment(approval.id)}"
        done = self._ask(self.callback, approval, path) if self.callback else self._wait(path)
        return done and not abandoned()

    def _ask(self, callback: Callback, approval: Approval, path: str) -> bool:
        given = callback(approval)
        answer = settle(given) if inspect.isawaitable(given) else given
        if abandoned():
            return False
        # Not by truth: a callback that hands back what a person typed may say "no".
        approve = answer is True or answer in ("once", "run")
        scope = {"scope": answer} if approve and answer is not True else {}
        try:
            self.link.post_as_operator(path, {"approve": approve, **scope})
        except Denied:
            # Somebody else answered first. A refusal here must not run on their yes.
            return approve
        return True

    def _wait(self, path: str) -> bool:
        deadline = time.monotonic() + self.wait_seconds
        while (left := deadline - time.monotonic()) > 0 and not abandoned():
            reply = self.link.get(f"{path}?wait={math.ceil(min(left, 1) * 1000) / 1000}", 1)
            if (state := text(reply, "state")) != "pending":
                return state != "expired"
            if reply.get("attended") is False:
                break
        return False
