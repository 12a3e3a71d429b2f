"""Lets async code wait for the blocking client, so that the protocol is written once."""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextvars
import functools
import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


@dataclass
class _Waiter:
    loop: asyncio.AbstractEventLoop
    gone: bool = False


_waiter: contextvars.ContextVar[_Waiter | None] = contextvars.ContextVar("waiter", default=None)


@functools.cache
def _pool(_process: int) -> concurrent.futures.ThreadPoolExecutor:
    # Not the loop's own few threads: calls that wait for a person would starve the rest.
    return concurrent.futures.ThreadPoolExecutor(512, "writgate")


async def off_loop(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Runs `work` in a thread, in the caller's context."""
    waiter, context = _Waiter(asyncio.get_running_loop()), contextvars.copy_context()
    context.run(_waiter.set, waiter)
    try:
        return await waiter.loop.run_in_executor(
            _pool(os.getpid()), lambda: context.run(work, *args, **kwargs)
        )
    finally:
        waiter.gone = True


def abandoned() -> bool:
    """Whether the task that this thread works for has been cancelled."""
    waiter = _waiter.get()
    return waiter is not None and waiter.gone


def settle(pending: Awaitable[T]) -> T | None:
    """Waits for async code, on the caller's loop if it has one. None if that gave up."""

    async def wait() -> T:
        _waiter.set(None)
        return await pending

    waiter = _waiter.get()
    if waiter is None:
        context = contextvars.copy_context()
        return _pool(os.getpid()).submit(lambda: context.run(asyncio.run, wait())).result()
    future = asyncio.run_coroutine_threadsafe(wait(), waiter.loop)
    while not concurrent.futures.wait([future], timeout=0.2).done:
        if waiter.gone:
            future.cancel()
            return None
    return future.result()
