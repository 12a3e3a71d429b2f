"""Prints the microseconds of one whole read call in weaver-kernel, recorded in SQLite."""

import asyncio
import os
import secrets
import statistics
import sys
import tempfile
import time
from pathlib import Path

import weaver_kernel as wk
from weaver_kernel.models import CapabilityRequest
from weaver_kernel.stores.sqlite import SQLiteTraceStore

CALLS = 300
ROUNDS = 7


async def measure(folder: Path) -> float:
    """The median over the rounds. One token serves every call, which is its cheapest way."""
    registry = wk.CapabilityRegistry()
    registry.register(
        wk.Capability(
            capability_id="idle.look", name="Look", description="", safety_class=wk.SafetyClass.READ
        )
    )
    driver = wk.InMemoryDriver()
    driver.register_handler("idle.look", lambda _: None)
    kernel = wk.Kernel(
        registry=registry,
        router=wk.StaticRouter(routes={"idle.look": ["memory"]}),
        trace_store=SQLiteTraceStore(folder / "traces.db"),
    )
    kernel.register_driver(driver)
    principal = wk.Principal(principal_id="bench")
    asked = CapabilityRequest(capability_id="idle.look", goal="look")
    token = kernel.get_token(asked, principal, justification="")
    rounds = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        for number in range(CALLS):
            await kernel.invoke(token, principal=principal, args={"id": number})
        rounds.append((time.perf_counter() - start) * 1e6 / CALLS)
    return statistics.median(rounds)


if __name__ == "__main__":
    os.environ["WEAVER_KERNEL_SECRET"] = secrets.token_hex(32)
    with tempfile.TemporaryDirectory() as scratch:
        sys.stdout.write(f"{asyncio.run(measure(Path(scratch)))}\n")
