"""Which run the code that is running now belongs to."""

from __future__ import annotations

import contextlib
import contextvars
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from writgate._errors import SetupError

if TYPE_CHECKING:
    from writgate._run import Run


@dataclass(frozen=True)
class Scope:
    """A run, and whether we are in the body of one of its tools."""

    run: Run
    in_tool: bool


class Scopes:
    """One kernel's scopes."""

    def __init__(self) -> None:
        self.current: contextvars.ContextVar[Scope | None] = contextvars.ContextVar(
            "writgate", default=None
        )
        self._open: list[Run] = []

    @contextlib.contextmanager
    def using(self, run: Run, *, in_tool: bool = False) -> Iterator[None]:
        """Makes `run` the current one."""
        outer = self.current.get()
        token = self.current.set(Scope(run, in_tool or bool(outer and outer.in_tool)))
        # Bodies in the default run do not count, or it would compete with the blocks beside it.
        counted = not run._is_default
        if counted:
            self._open.append(run)
        try:
            yield
        finally:
            if counted:
                self._open.remove(run)
            self.current.reset(token)

    def inside(self, run: Run) -> contextlib.AbstractContextManager[None]:
        """For a tool's body. A sub-agent in there shares the run, and its prompt is a model's."""
        return self.using(run, in_tool=True)

    def find(self) -> Run | None:
        """The run for a bare protected function.

        A new thread starts with no context. Giving it a fresh run would wash the labels off.
        """
        if scope := self.current.get():
            return scope.run
        runs = set(self._open)
        if len(runs) > 1:
            raise SetupError(
                "several runs are in use, and this thread belongs to none. Call the tool inside "
                "`with run.use():`, or start the thread with contextvars.copy_context().run"
            )
        return runs.pop() if runs else None
