import os
import socket
from collections.abc import Iterator
from pathlib import Path

import pytest

from writgate import Kernel, create_kernel

pytest.register_assert_rewrite("conformance")

for name in [name for name in os.environ if name.startswith(("WRITGATE_", "OPENAI_", "LANG"))]:
    if name not in ("WRITGATE_BINARY", "LANG"):
        del os.environ[name]


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory: pytest.TempPathFactory) -> None:
    os.environ["WRITGATE_HOME"] = str(tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="session")
def root(tmp_path_factory: pytest.TempPathFactory) -> Path:
    root = tmp_path_factory.mktemp("root")
    (root / "docs").mkdir()
    (root / "docs/report.md").write_text("Sales rose.")
    (root / "docs/long.md").write_text("".join(f"line {n}\n" for n in range(500)))
    (root / "private.txt").write_text("not for the agent")
    return root


@pytest.fixture(scope="session")
def safe(home: None, root: Path) -> Iterator[Kernel]:
    with create_kernel(preset="safe", root=root) as kernel:
        yield kernel


@pytest.fixture(scope="session")
def assistant(home: None, root: Path) -> Iterator[Kernel]:
    with create_kernel(preset="assistant", root=root) as kernel:
        yield kernel


@pytest.fixture
def kernel(assistant: Kernel) -> Iterator[Kernel]:
    """A client of its own, of the shared `assistant` sidecar."""
    with create_kernel(url=assistant.url, token=assistant._link._token) as kernel:
        yield kernel


@pytest.fixture
def unreachable() -> Iterator[Kernel]:
    # Bound and not listening, so the port stays ours and refuses.
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        with create_kernel(url=f"http://127.0.0.1:{held.getsockname()[1]}", token="t") as kernel:
            yield kernel
