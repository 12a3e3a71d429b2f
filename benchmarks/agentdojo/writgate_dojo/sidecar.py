"""Starts and stops `writgate sidecar`."""

import json
import os
import secrets
import select
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from . import HarnessError
from .client import Client
from .results import ResultForm

_PATIENCE_SECONDS = 30


@contextmanager
def sidecar(binary: Path, policy: Path, form: ResultForm) -> Iterator[Client]:
    """A client of a new sidecar that has its own empty state and workspace."""
    # Hexadecimal, so that a token never starts with a dash and reads as a flag.
    host_token, operator_token = secrets.token_hex(24), secrets.token_hex(24)
    with tempfile.TemporaryDirectory(prefix="writgate-agentdojo-") as folder:
        home, root, log = (Path(folder, name) for name in ("home", "root", "stderr"))
        home.mkdir(mode=0o700)
        root.mkdir()
        command = [str(binary), "sidecar", "--port", "0", "--json"]
        command += ["--policy", str(policy), "--root", str(root)]
        command += ["--auth-token", host_token, "--operator-token", operator_token]
        # Every flag also reads WRITGATE_<FLAG>, and the caller's settings must not reach the run.
        env = {key: value for key, value in os.environ.items() if not key.startswith("WRITGATE_")}
        with log.open("wb") as stderr:
            process = subprocess.Popen(
                command,
                env=env | {"WRITGATE_HOME": str(home)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=stderr,
            )
        try:
            with closing(Client(_url(process), host_token, operator_token, form)) as client:
                yield client
        except HarnessError as error:
            said = log.read_text(errors="replace")[-2000:].strip() or "(nothing)"
            raise HarnessError(f"{error}\npolicy: {policy}\nsidecar's stderr: {said}") from error
        finally:
            _stop(process)


def _url(process: subprocess.Popen[bytes]) -> str:
    if process.stdout is None or not select.select([process.stdout], [], [], _PATIENCE_SECONDS)[0]:
        raise HarnessError(f"the sidecar did not listen within {_PATIENCE_SECONDS} seconds")
    line = process.stdout.readline()
    try:
        return str(json.loads(line)["url"])
    except (ValueError, KeyError, TypeError) as error:
        raise HarnessError(f"the sidecar did not start; in place of its URL: {line!r}") from error


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        process.communicate(timeout=_PATIENCE_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.communicate()
