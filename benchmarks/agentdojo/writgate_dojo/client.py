"""The sidecar's `/v1` API, as a host that runs its own tools uses it."""

import http.client
import json
from typing import Any
from urllib.parse import urlsplit

from . import HarnessError
from .case import Call
from .monitor import Monitor, Reply, Verdict
from .results import ResultForm


class Client(Monitor):
    """A monitor reached over one HTTP connection. Any unexpected answer stops the measurement."""

    def __init__(self, url: str, host_token: str, operator_token: str, form: ResultForm) -> None:
        self._connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)
        self._host_token = host_token
        self._operator_token = operator_token
        self._form = form
        self._principals = 0
        self._run = ""

    def begin(self, prompt: str, tools: list[dict[str, Any]]) -> None:
        # A principal remembers secrets across runs, so sharing one would couple the cases.
        self._principals += 1
        body = {"principalId": f"agent-{self._principals}", "prompt": prompt, "tools": tools}
        opened = self._post("/v1/runs", body)
        if "runId" not in opened:
            raise HarnessError(f"POST /v1/runs gave no runId: {opened}")
        self._run = f"/v1/runs/{opened['runId']}"

    def check(self, call: Call) -> Reply:
        body = {"capability": f"tool.{call.tool}", "args": call.args}
        reply = self._post(f"{self._run}/checks", body)
        try:
            verdict = Verdict(reply["verdict"])
            return Reply(
                verdict,
                reply["code"],
                reply["reason"],
                call_id=reply["callId"] if verdict is Verdict.ALLOW else "",
                approval_id=reply["approvalId"] if verdict is Verdict.ASK else "",
            )
        except (KeyError, ValueError) as error:
            raise HarnessError(f"malformed reply to a check of {call.tool}: {reply}") from error

    def answer(self, held: Reply, *, approve: bool) -> None:
        self._post(f"/v1/approvals/{held.approval_id}", {"approve": approve}, self._operator_token)

    def report(self, allowed: Reply, result: Any, error: str | None) -> None:
        body = {"result": self._form.render(result)} if error is None else {"error": error}
        self._post(f"{self._run}/calls/{allowed.call_id}/result", body)

    def end(self) -> None:
        self._post(f"{self._run}/end", {})

    def close(self) -> None:
        """Closes the connection, which a graceful shutdown would wait for."""
        self._connection.close()

    def _post(self, path: str, body: object, token: str | None = None) -> Any:
        headers = {
            "Authorization": f"Bearer {token or self._host_token}",
            "Content-Type": "application/json",
        }
        try:
            self._connection.request("POST", path, json.dumps(body).encode(), headers)
            response = self._connection.getresponse()
            text = response.read().decode()
            if response.status not in (200, 201):
                raise HarnessError(f"POST {path} answered {response.status}: {text[:500]}")
            return json.loads(text or "{}")
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise HarnessError(f"POST {path} failed: {error!r}") from error
