"""The second half of a call that the host carries out: its result goes through the kernel."""

from __future__ import annotations

import time
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, NoReturn, TypeVar, cast

from writgate._errors import CallFailed, RequestRefused, WritgateError
from writgate._http import MAX_BODY, MAX_VALUES, Json, serialise
from writgate._link import segment
from writgate._threads import off_loop
from writgate._values import clip, count, encode, restore
from writgate._wire import allowed, frame_of, text

if TYPE_CHECKING:
    from writgate._run import Run

T = TypeVar("T")


class Permit:
    """An allowed check. Run the tool, then call `report` or `fail`, once."""

    def __init__(self, run: Run, call_id: str) -> None:
        self.run, self.call_id = run, call_id

    def report(self, result: T) -> T:
        """Returns `result` itself, or a copy of it with the kernel's masks and cuts."""
        try:
            sent = encode(result, is_result=True)
        except Exception as error:
            self.fail(error)
        frame = frame_of(self._send(_within_limits(sent)))
        return cast(T, restore(result, sent, frame.shown))

    def fail(self, error: BaseException) -> NoReturn:
        """Raises `error` again, or `CallFailed` if its text had to be masked or cut."""
        said = encode(f"{type(error).__name__}: {error}")
        try:
            shown = text(self._send(serialise({"error": clip(said, 1 << 20)})), "error")
        except WritgateError as fault:
            if isinstance(error, Exception):
                raise fault from None
            raise error from None
        if said in shown or not isinstance(error, Exception):
            raise error
        raise CallFailed(shown, "failed") from None

    async def _finish(self, body: Callable[[], Awaitable[T]]) -> T:
        try:
            with self.run.kernel._scopes.inside(self.run):
                result = await body()
        except Exception as error:
            await off_loop(self.fail, error)
        except BaseException as cancelled:
            self.fail(cancelled)
        return await off_loop(self.report, result)

    def _send(self, body: bytes) -> Json:
        path = self.run._path(f"calls/{segment(self.call_id)}/result")
        # The tool has run, so a busy sidecar is worth waiting for. A 429 has changed nothing.
        for _ in range(5):
            try:
                return allowed(self.run.kernel._link.post(path, body))
            except RequestRefused as refused:
                if refused.status != 429:
                    raise
                time.sleep(min(refused.retry_after or 1, 5))
        return allowed(self.run.kernel._link.post(path, body))


def _within_limits(sent: object) -> bytes:
    """The body that reports `sent`, cut until the sidecar will take it."""
    kept, size = sent, MAX_BODY
    while True:
        body = serialise({"result": kept})
        if len(body) <= MAX_VALUES or (len(body) <= MAX_BODY and count(kept) < MAX_VALUES):
            return body
        size //= 8
        kept = clip(sent, size)
