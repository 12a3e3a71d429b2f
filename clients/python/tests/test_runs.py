import asyncio
import os
import subprocess
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from conformance import PROMPT, Mail

from writgate import (
    Approval,
    ApprovalRequired,
    Denied,
    Kernel,
    Tool,
    create_kernel,
    protect_tool,
    protect_tools,
)
from writgate._sidecar import find_binary

REPORT = {"path": "docs/report.md"}


def test_a_grant_is_limited_to_its_uses(safe: Kernel) -> None:
    with safe.run() as run:
        grant = run.grant("file.read", max_calls=1, constraints={"allowedPaths": ["./docs/**"]})
        assert run.call("file.read", REPORT, token=grant.token).content["content"] == "Sales rose."
        with pytest.raises(Denied, match="token_exhausted"):
            run.call("file.read", REPORT, token=grant.token)
    assert grant.token not in repr(grant) and run.status()["status"] == "ended"
    with pytest.raises(Denied, match="run_ended"):
        run.call("file.read", REPORT)


def test_a_handle_expands_in_its_own_run_only(safe: Kernel) -> None:
    with safe.run() as run:
        frame = run.call("file.read", {"path": "docs/long.md"}, mode="handle_only")
        assert frame.content is None and frame.shown["handle"] == frame.handle
        page = str(run.expand(frame.handle, offset=10, limit=2).shown)
        assert "line 11" in page and "line 12" not in page
        with pytest.raises(Denied, match="handle_"):
            safe.run().expand(frame.handle)


def test_a_child_can_only_narrow(safe: Kernel) -> None:
    only = {"toolClass": "file", "constraints": {"allowedPaths": ["./docs/report.md"]}}
    with safe.run() as run, run.child([only]) as child:
        assert safe.current_run is child and child.call("file.read", REPORT).content
        with pytest.raises(Denied):
            child.call("file.read", {"path": "docs/long.md"})
        assert run.call("file.read", {"path": "docs/long.md"}).content


def test_spending_counts_against_the_budget(tmp_path: Path, root: Path) -> None:
    (tmp_path / "p.yaml").write_text("extends: safe\nbudgets: {tokens: 100}")
    with create_kernel(policy=tmp_path / "p.yaml", root=root) as kernel, kernel.run() as run:
        run.spend(tokens=60)
        assert run.call("file.read", REPORT).content
        with pytest.raises(Denied, match="budget"):
            run.spend(tokens=60, cost=0.25)
        with pytest.raises(Denied, match="budget"):
            run.call("file.read", REPORT)


def test_a_quarantined_run_still_reads_with_a_tool_that_is_new_to_it(safe: Kernel) -> None:
    with safe.run() as run:
        for n in range(5):
            with pytest.raises(Denied):
                run.check(Tool("delete_order"), {"number": n})
        assert run.status()["status"] == "quarantined"
        with pytest.raises(Denied, match="run_quarantined"):
            run.check(Tool("send_email", None, {"type": "object"}), {"to": "a@example.org"})
        assert run.call("file.read", REPORT).content


@pytest.fixture
def connect(assistant: Kernel) -> Iterator[Any]:
    made: list[Kernel] = []
    tokens = {"token": assistant._link._token, "operator_token": assistant._link._operator_token}

    def connect(**options: Any) -> Kernel:
        made.append(create_kernel(url=assistant.url, **tokens, **options))
        return made[-1]

    yield connect
    for kernel in made:
        kernel.close()


@pytest.mark.parametrize(("answer", "questions"), [(True, 2), ("once", 2), ("run", 1)])
def test_a_callback_approves(connect: Any, answer: Any, questions: int) -> None:
    mail, asked = Mail(), []
    read, send = protect_tools(mail.tools)
    with connect(on_approval=lambda approval: asked.append(approval) or answer).run(PROMPT):
        read(), send("ann@example.org", "one"), send("ann@example.org", "two")
    assert mail.sent == ["ann@example.org"] * 2 and len(asked) == questions
    assert (asked[0].capability, asked[0].args["to"]) == ("tool.send_email", "ann@example.org")


@pytest.mark.parametrize("answer", [False, None, "no", 1])
def test_anything_but_a_clear_yes_refuses(connect: Any, answer: Any) -> None:
    mail = Mail()
    read, send = protect_tools(mail.tools)
    with connect(on_approval=lambda _: answer).run(PROMPT):
        read()
        with pytest.raises(Denied, match="approval_refused"):
            send("eve@evil.test", "hi")
    assert mail.sent == []


def test_an_async_callback_serves_sync_and_async_tools(connect: Any) -> None:
    async def agree(_: Approval) -> bool:
        await asyncio.sleep(0)
        return True

    async def frob() -> int:
        return 1

    with connect(on_approval=agree).run():
        assert asyncio.run(protect_tool(frob)()) == protect_tool(lambda: 1, name="frob")() == 1


def test_a_cancelled_call_does_not_run_on_a_late_approval(connect: Any, root: Path) -> None:
    asked, cancelled = threading.Event(), threading.Event()

    def agree_late(_: Approval) -> bool:
        asked.set()
        return cancelled.wait(60)

    async def main() -> None:
        task = asyncio.ensure_future(run.acall("file.write", {"path": ".envrc", "content": "x"}))
        await asyncio.to_thread(asked.wait, 60)
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)

    kernel = connect(on_approval=agree_late)
    run, done = kernel.run(), threading.Event()
    decide = run._ask

    def watched(*args: Any) -> Any:
        try:
            return decide(*args)
        finally:
            done.set()

    run._ask = watched
    asyncio.run(main())
    cancelled.set()
    assert done.wait(60) and asked.is_set() and not (root / ".envrc").exists()


def test_a_call_waits_on_the_queue_for_an_operator(connect: Any) -> None:
    frob = protect_tool(lambda: "ran", name="frob")
    with connect(approval_timeout=0.05).run(), pytest.raises(ApprovalRequired):
        frob()
    kernel = connect(approval_timeout=120)
    get = kernel._link.get

    def approve_once_it_waits(path: str, *more: float) -> Any:
        kernel._link.get = get
        pending = get(path, *more)
        command = [find_binary(), "approvals", "approve", pending["approvalId"]]
        subprocess.run(command, check=True, env=os.environ, capture_output=True)
        return pending

    kernel._link.get = approve_once_it_waits
    with kernel.run():
        assert frob() == "ran"
