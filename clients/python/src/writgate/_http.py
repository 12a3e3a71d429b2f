"""JSON over kept-alive connections. No request is ever sent twice by this layer."""

from __future__ import annotations

import http.client
import json
import os
import select
import socket
import ssl
import time
from typing import Any
from urllib.parse import quote, urlsplit

from writgate._errors import Denied, KernelUnavailable, RequestRefused, SetupError
from writgate._exchange import Reply, exchange

Json = dict[str, Any]

MAX_BODY = 8 << 20
MAX_VALUES = 1_000_000
_MAX_IDLE_CONNECTIONS = 32
# Well below the sidecar's own limit, so that it never closes a connection as a request leaves.
_MAX_IDLE_SECONDS = 15.0

_dumps = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False).encode


def serialise(body: object) -> bytes:
    """`body` as it goes on the wire."""
    return _dumps(body).encode("utf-8", "replace")


def checked_token(token: str) -> str:
    """`token` without the line end that a file gives it. An error never quotes it."""
    token = token.strip()
    if not (token and token.isascii() and token.isprintable()):
        raise SetupError("a token is one line of printable ASCII")
    return token


class Transport:
    """A pool of connections to one sidecar, safe across threads and forks."""

    def __init__(self, url: str, tls: ssl.SSLContext | None = None) -> None:
        try:
            parts = urlsplit(url if "://" in url else f"http://{url}")
            host, self._port = parts.hostname, parts.port
        except ValueError:
            host = None
        if not host or parts.scheme not in ("http", "https") or parts.username is not None:
            raise SetupError("the sidecar's URL looks like http://127.0.0.1:8787, with no password")
        self._host, self._authority = host, parts.netloc
        self._prefix = quote(parts.path.rstrip("/"), safe="/%")
        self._tls = (tls or ssl.create_default_context()) if parts.scheme == "https" else None
        self.url = f"{parts.scheme}://{parts.netloc}{self._prefix}"
        self._idle: list[tuple[http.client.HTTPConnection, float, int]] = []

    def request(self, path: str, token: str, body: bytes | None, timeout: float) -> Json:
        """POSTs `body`, or GETs if there is none. Anything but a 2xx object raises."""
        head = (
            f"{'GET' if body is None else 'POST'} {self._prefix}{path} HTTP/1.1\r\n"
            f"Host: {self._authority}\r\nAuthorization: Bearer {token}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body or b'')}\r\n\r\n"
        )
        connection = self._take(timeout)
        try:
            if connection.sock is None:
                connection.connect()
            reply = exchange(connection.sock, head.encode() + (body or b""))
        except BaseException as error:
            connection.close()
            if isinstance(error, OSError | http.client.HTTPException | ValueError):
                why = error if isinstance(error, OSError) else type(error).__name__
                raise KernelUnavailable(f"no answer from Writgate at {self.url}: {why}") from None
            raise
        if reply.reusable and len(self._idle) < _MAX_IDLE_CONNECTIONS:
            self._idle.append((connection, time.monotonic(), os.getpid()))
        else:
            connection.close()
        return self._read(reply)

    def close(self) -> None:
        """Closes the idle connections."""
        idle, self._idle = self._idle, []
        for connection, _, _ in idle:
            connection.close()

    def _take(self, timeout: float) -> http.client.HTTPConnection:
        while True:
            try:
                connection, since, owner = self._idle.pop()
            except IndexError:
                break
            fresh = owner == os.getpid() and time.monotonic() - since < _MAX_IDLE_SECONDS
            if fresh and not _has_spoken(connection.sock):
                if connection.sock.gettimeout() != timeout:
                    connection.sock.settimeout(timeout)
                return connection
            connection.close()
        if self._tls:
            return http.client.HTTPSConnection(
                self._host, self._port, timeout=timeout, context=self._tls
            )
        return http.client.HTTPConnection(self._host, self._port, timeout=timeout)

    def _read(self, response: Reply) -> Json:
        status = response.status
        try:
            reply = json.loads(response.body)
        except (ValueError, RecursionError):
            reply = None
        if isinstance(reply, dict) and 200 <= status < 300:
            return reply
        if not isinstance(reply, dict) or not isinstance(reply.get("error"), str):
            raise KernelUnavailable(f"{self.url} does not answer as Writgate does (HTTP {status})")
        reason, code = reply["error"], str(reply.get("code", "refused"))
        if status == 409:
            raise Denied(reason, code, reply.get("callId"))
        if not 400 <= status < 500:
            raise KernelUnavailable(f"Writgate is unavailable: {reason}", code)
        wait = response.retry_after
        reason = f"Writgate refused the request (HTTP {status}): {reason}"
        raise RequestRefused(reason, code, status, float(wait) if wait.isdecimal() else None)


def _has_spoken(idle: socket.socket) -> bool:
    """Whether an idle connection is readable, which means that the sidecar has closed it."""
    if not hasattr(select, "poll"):
        return bool(select.select([idle], [], [], 0)[0])
    poll = select.poll()
    poll.register(idle, select.POLLIN)
    return bool(poll.poll(0))
