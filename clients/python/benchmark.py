"""Prints what a protected call costs, beside the two bare HTTP requests that it stands for."""

from __future__ import annotations

import asyncio
import http.client
import json
import os
import random
import statistics
import tempfile
import time
from typing import Any
from urllib.parse import urlsplit

from writgate import Kernel, create_kernel, protect_tool

CALLS = 1000
WARM_UP = 100


def get_order(number: int) -> dict[str, Any]:
    """The tool."""
    return {"number": number, "status": "shipped"}


async def measure(kernel: Kernel) -> dict[str, list[float]]:
    """Takes turns call by call, so that a change in the machine's load hits all alike."""
    connection = http.client.HTTPConnection(urlsplit(kernel.url).netloc)
    headers = {"Authorization": f"Bearer {kernel._link._token}"}
    run = f"/v1/runs/{kernel.run().id}"

    def post(path: str, body: object) -> Any:
        connection.request("POST", path, json.dumps(body).encode(), headers)
        return json.loads(connection.getresponse().read())

    def bare(number: int) -> Any:
        check = post(f"{run}/checks", {"capability": "tool.get_order", "args": {"number": number}})
        reply = post(f"{run}/calls/{check['callId']}/result", {"result": get_order(number)})
        return reply["frame"]["content"]

    @protect_tool(kernel=kernel, name="get_old_order")
    async def protected_async(number: int) -> dict[str, Any]:
        return get_order(number)

    ways = {"bare": bare, "sync": protect_tool(get_order, kernel=kernel), "async": protected_async}
    times: dict[str, list[float]] = {name: [] for name in ways}
    order = random.Random(1)
    for number in range(CALLS):
        for name, way in order.sample(list(ways.items()), len(ways)):
            start = time.perf_counter()
            result = await protected_async(number) if name == "async" else way(number)
            times[name].append(time.perf_counter() - start)
            if result != get_order(number):
                raise SystemExit(f"{name} returned {result!r}")
    return times


def main() -> None:
    """Runs against a private sidecar in a temporary folder."""
    with tempfile.TemporaryDirectory() as home:
        os.environ["WRITGATE_HOME"] = home
        with create_kernel("safe") as kernel:
            times = asyncio.run(measure(kernel))
    medians = {name: statistics.median(all[WARM_UP:]) for name, all in times.items()}
    print(f"two bare requests     {medians['bare'] * 1e6:6.0f} us (median)")
    for name in ("sync", "async"):
        ratio = medians[name] / medians["bare"]
        print(f"protected call, {name:5} {medians[name] * 1e6:6.0f} us, ratio {ratio:.2f}")


if __name__ == "__main__":
    main()
