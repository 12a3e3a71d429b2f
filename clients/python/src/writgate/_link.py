"""Requests to the sidecar, with their credentials and deadlines."""

from __future__ import annotations

import functools
from urllib.parse import quote

from writgate._errors import KernelUnavailable
from writgate._http import Json, Transport, serialise

_DECISION_SECONDS = 30.0
# A driver's own limits come first: a command or a download may take minutes.
_DRIVER_SECONDS = 3600.0

segment = functools.partial(quote, safe="")


class Link:
    """The host's side of one sidecar."""

    def __init__(
        self, transport: Transport, token: str, operator_token: str | None, timeout: float | None
    ) -> None:
        self.transport = transport
        self._token, self._operator_token = token, operator_token or token
        self._quick, self._slow = timeout or _DECISION_SECONDS, timeout or _DRIVER_SECONDS
        self._closed = False

    def get(self, path: str, extra_seconds: float = 0) -> Json:
        """GETs as the host."""
        return self._request(path, self._token, None, self._quick + extra_seconds)

    def post(self, path: str, body: Json | bytes) -> Json:
        """POSTs as the host."""
        data = body if isinstance(body, bytes) else serialise(body)
        timeout = self._slow if path.endswith("/calls") else self._quick
        return self._request(path, self._token, data, timeout)

    def post_as_operator(self, path: str, body: Json) -> Json:
        """POSTs as the person who answers approvals."""
        return self._request(path, self._operator_token, serialise(body), self._quick)

    def hurry(self, seconds: float) -> None:
        """Shortens the wait for a decision, so that a stuck sidecar cannot hold up an exit."""
        self._quick = min(self._quick, seconds)

    def close(self) -> None:
        """Refuses all further requests: a private sidecar's port may soon be somebody else's."""
        self._closed = True
        self.transport.close()

    def _request(self, path: str, token: str, body: bytes | None, timeout: float) -> Json:
        if self._closed:
            raise KernelUnavailable("this Writgate kernel has been closed")
        return self.transport.request(path, token, body, timeout)
