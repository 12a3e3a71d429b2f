"""The official Python client, through the proxy, with the real filesystem and Git servers."""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters, types

WRITGATE = str(Path(sys.argv[1]).resolve())
FILESYSTEM = str(Path("node_modules/.bin/mcp-server-filesystem").absolute())
GIT = str(Path("venv/bin/mcp-server-git").absolute())
MODERN = "2026-07-28"


class Machine:
    """A workspace that is a Git repository, and a user who approves what is asked."""

    def __init__(self, top: Path, mode: str, *, over_http: bool) -> None:
        self.mode, self.over_http, self.asked = mode, over_http, 0
        self.workspace = top / "ws"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(top), "WRITGATE_HOME": str(top / "s")}
        subprocess.run(["git", "init", "-q", self.workspace], check=True, env=self.env)
        (self.workspace / "notes.md").write_text("Tea at four.\n")
        (self.workspace / ".env").write_text("COLOUR=blue\n")

    async def approve(self, context: Any, params: types.ElicitRequestParams) -> types.ElicitResult:
        assert ".env" in params.message, params.message
        self.asked += 1
        return types.ElicitResult(action="accept", content={"scope": "once"})

    @asynccontextmanager
    async def connect(self, *words: str) -> AsyncIterator[Client]:
        async with AsyncExitStack() as stack:
            target: str | StdioServerParameters = StdioServerParameters(
                command=WRITGATE, args=["mcp", *words], cwd=self.workspace, env=self.env
            )
            if self.over_http:
                command = [WRITGATE, "mcp", "--listen", "0", "--json", *words]
                listener = stack.enter_context(
                    subprocess.Popen(
                        command, stdout=subprocess.PIPE, cwd=self.workspace, env=self.env
                    )
                )
                stack.callback(listener.terminate)
                assert listener.stdout
                target = json.loads(listener.stdout.readline())["url"]
            yield await stack.enter_async_context(
                Client(target, mode=self.mode, elicitation_callback=self.approve)
            )


async def call(client: Client, name: str, **arguments: object) -> str:
    result = await client.call_tool(name, arguments)
    assert not result.is_error, (name, result)
    return result.model_dump_json()


async def edit(machine: Machine, client: Client, prefix: str = "") -> None:
    assert "four" in await call(client, f"{prefix}read_text_file", path="notes.md")
    edits = [{"oldText": "four", "newText": "five"}]
    await call(client, f"{prefix}edit_file", path="notes.md", edits=edits)
    assert (machine.workspace / "notes.md").read_text() == "Tea at five.\n"
    key = await client.call_tool(f"{prefix}read_text_file", {"path": "~/.ssh/id_rsa"})
    assert key.is_error and "Writgate denied" in key.model_dump_json()


async def commit(machine: Machine, client: Client, prefix: str = "") -> None:
    repo = str(machine.workspace)
    await call(client, f"{prefix}git_add", repo_path=repo, files=["notes.md"])
    await call(client, f"{prefix}git_commit", repo_path=repo, message="Move tea")
    assert "five" in await call(client, f"{prefix}git_show", repo_path=repo, revision="HEAD")
    assert machine.asked == 0
    await call(client, f"{prefix}git_add", repo_path=repo, files=[".env"])
    assert machine.asked == 1


async def apart(machine: Machine) -> None:
    async with machine.connect("--", FILESYSTEM, str(machine.workspace)) as files:
        assert len((await files.list_tools()).tools) == 14
        await edit(machine, files)
    async with machine.connect("--", GIT) as git:
        assert (git.protocol_version == MODERN) == (machine.mode == "auto")
        assert len((await git.list_tools()).tools) == 12
        await commit(machine, git)


async def together(machine: Machine) -> None:
    servers = {"disk": {"command": FILESYSTEM, "args": ["."]}, "git": {"command": GIT}}
    config = machine.workspace.parent / "servers.json"
    config.write_text(json.dumps({"mcpServers": servers}))
    async with machine.connect("--config", str(config)) as both:
        assert len((await both.list_tools()).tools) == 26
        await edit(machine, both, "disk__")
        await commit(machine, both, "git__")


async def builtin(machine: Machine) -> None:
    async with machine.connect("--builtin") as own:
        assert "file_read" in [tool.name for tool in (await own.list_tools()).tools]
        assert "four" in await call(own, "file_read", path="notes.md")
        assert "blue" in await call(own, "file_read", path=".env")
        assert machine.asked == 1


async def main() -> None:
    cases = [(apart, mode, over_http) for mode in ("legacy", "auto") for over_http in (False, True)]
    for case, mode, over_http in [*cases, (together, "auto", False), (builtin, "auto", True)]:
        with tempfile.TemporaryDirectory() as top:
            async with asyncio.timeout(300):
                await case(Machine(Path(top).resolve(), mode, over_http=over_http))
        print(f"ok  Python {mode} over {'HTTP' if over_http else 'stdio'}: {case.__name__}")


asyncio.run(main())
