"""One HTTP request and its reply.

`http.client` spends more on a reply's headers than the kernel does on a decision. So a short 200,
as the sidecar writes it, is read directly, and every other reply is left to `http.client`.
"""

from __future__ import annotations

import http.client
import io
import re
import socket
from typing import Any, NamedTuple, cast

_MAX_REPLY = 256 << 20
_LENGTH = re.compile(rb"\r\ncontent-length: (\d{1,9})(?:\r\n|$)")


class Reply(NamedTuple):
    """What the client needs of a response."""

    status: int
    body: bytes
    reusable: bool
    retry_after: str = ""


def exchange(connection: socket.socket, request: bytes) -> Reply:
    """Sends a whole request, head and body, and reads the reply."""
    connection.sendall(request)
    first = connection.recv(1 << 16)
    head, ended, body = first.partition(b"\r\n\r\n")
    is_plain = b"\r\nconnection:" not in head.lower() and b"\r\ntransfer-enc" not in head.lower()
    if ended and is_plain and head.startswith(b"HTTP/1.1 200 "):
        length = _LENGTH.search(head)
        if length and int(length[1]) == len(body):
            return Reply(200, body, reusable=True)
    with http.client.HTTPResponse(cast(socket.socket, _Resumed(first, connection))) as response:
        response.begin()
        body = response.read(_MAX_REPLY if response.length is None else None)
        reusable = response.isclosed() and not response.will_close
        return Reply(response.status, body, reusable, response.getheader("Retry-After", ""))


class _Resumed(io.RawIOBase):
    """A socket with the bytes that were already read put back in front."""

    def __init__(self, first: bytes, connection: socket.socket) -> None:
        self._first, self._connection = io.BytesIO(first), connection

    def makefile(self, _mode: str) -> io.BufferedReader[Any]:
        return io.BufferedReader(self)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._first.readinto(buffer) or self._connection.recv_into(buffer)
