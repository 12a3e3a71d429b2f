"""Any Python value as JSON for the kernel, and the kernel's edits put back into that value."""

from __future__ import annotations

import copy
import dataclasses
import datetime
import decimal
import enum
import io
import ipaddress
import math
import numbers
import os
import re
import uuid
from collections import deque
from collections.abc import Mapping, Set
from typing import Any

from writgate._errors import WritgateError
from writgate._objects import attributes, body, buffered, columns, records, with_body

# The sidecar takes 64 levels, and the request has a few of its own.
_MAX_DEPTH = 60
# A session or a client object leads to half the heap, so past this many they count as their text.
_MAX_OBJECT_DEPTH = 3
# The firewall's default budget is 200,000 characters, and 10,000 items a list. What is read out of
# buffers, bodies, frames and trees must not bring a value to where it would be cut.
_ROOM, _MAX_SIZE, _LEAST_SIZE = 50_000, 180_000, 5
_CIRCULAR = "[circular]"
_LEGIBLE = re.compile(rb"[ -~]{8,}")
_SCALARS = (numbers.Number, decimal.Decimal, uuid.UUID, datetime.timedelta, os.PathLike)
_ADDRESSES = (ipaddress.IPv4Address, ipaddress.IPv6Address)
_LISTS = (list, tuple, Set, deque)


@dataclasses.dataclass
class _Reading:
    """How much more may be read out of the objects in one value."""

    is_result: bool
    room: int = _ROOM


def encode(value: object, *, is_result: bool = False) -> Any:
    """All that a model could be shown of `value`, as plain JSON."""
    reading = _Reading(is_result)
    sent = _encode(value, (), 0, reading)
    if reading.room < _ROOM and _size(sent) > _MAX_SIZE:
        return _encode(value, (), 0, _Reading(is_result, room=0))
    return sent


def _encode(value: Any, above: tuple[int, ...], objects: int, reading: _Reading) -> Any:
    if value is None or value is True or value is False:
        return value
    if isinstance(value, enum.Enum):
        return _encode(value.value, above, objects, reading)
    if isinstance(value, str):
        return value if value.isascii() else value.encode("utf-8", "backslashreplace").decode()
    if isinstance(value, int):
        # Python will not write more than 4,300 decimal digits.
        return value if value.bit_length() < 14_000 else hex(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, bytes | bytearray | memoryview):
        return _text_of(bytes(value))
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, _SCALARS + _ADDRESSES):
        return encode(os.fspath(value) if isinstance(value, os.PathLike) else str(value))
    if id(value) in above:
        return _CIRCULAR
    if len(above) >= _MAX_DEPTH:
        raise WritgateError(f"the value is nested more than {_MAX_DEPTH} deep", "too_deep")
    above = (*above, id(value))
    if (fields := _fields(value)) is not None:
        pairs = zip(_keys(fields), fields.values(), strict=True)
        return {key: _encode(inner, above, objects, reading) for key, inner in pairs}
    if isinstance(value, _LISTS):
        return [_encode(item, above, objects, reading) for item in value]
    return _encode(_outward(value, above, objects, reading), above, objects + 1, reading)


def _fields(value: Any) -> Mapping[Any, Any] | None:
    if isinstance(value, Mapping):
        return value
    if isinstance(value, type):
        return None
    if dataclasses.is_dataclass(value):
        return {f.name: getattr(value, f.name, None) for f in dataclasses.fields(value)}
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return dict(zip(value._fields, value, strict=True))
    if hasattr(type(value), "model_fields") and hasattr(value, "model_copy"):
        return dict(iter(value))
    return None


def _outward(value: Any, above: tuple[int, ...], objects: int, reading: _Reading) -> object:
    """What an object of no known kind shows: its data, its public attributes and its text."""
    if isinstance(value, type) or objects >= _MAX_OBJECT_DEPTH:
        return str(value)
    if callable(getattr(value, "tolist", None)):
        return value.tolist()
    if (row := columns(value)) is not None:
        return row
    shown = attributes(value)
    if (content := _content(value, above, objects, reading)) is not None:
        if not shown and (isinstance(content, list) or type(value) in (io.StringIO, io.BytesIO)):
            return content
        shown["content'" if "content" in shown else "content"] = content
    # The inherited text holds an address, which would make equal calls look different.
    text = re.sub(r" at 0x[0-9a-fA-F]+>", ">", str(value))
    if not shown:
        return text
    kind: Any = type(value)
    has_text = kind.__str__ is not object.__str__ or kind.__repr__ is not object.__repr__
    return {**shown, "__str__": text} if has_text else shown


def _content(value: Any, above: tuple[int, ...], objects: int, reading: _Reading) -> object:
    """All that a buffer, a response, a frame or a tree holds, if there is room for all of it."""
    if reading.room <= 0:
        return None
    data = buffered(value)
    if data is None and reading.is_result:
        data = body(value)
    if data is not None:
        if len(data) > reading.room:
            return None
        reading.room -= len(data)
        return data
    found = records(value, reading.room // _LEAST_SIZE) if reading.is_result else None
    rows, room = [], reading.room
    for record in found or ():
        rows.append(_encode(record, above, objects + 1, _Reading(False, room=0)))
        if (room := room - _size(rows[-1])) < 0:
            return None
    reading.room = room
    return rows or None


def _size(sent: Any) -> int:
    """No less than the firewall counts for `sent`."""
    if isinstance(sent, dict):
        return _LEAST_SIZE + sum(len(key) + 3 + _size(inner) for key, inner in sent.items())
    if isinstance(sent, list):
        return _LEAST_SIZE + sum(map(_size, sent))
    return max(len(str(sent)) + 3, _LEAST_SIZE)


def _keys(fields: Mapping[Any, Any]) -> list[str]:
    keys: dict[str, None] = {}
    for key in fields:
        text = str(encode(key))
        while text in keys:
            text += "'"
        keys[text] = None
    return list(keys)


def _as_text(data: bytes) -> str | None:
    try:
        return None if b"\0" in data else data.decode()
    except UnicodeDecodeError:
        return None


def _text_of(data: bytes) -> str:
    """Text as it is; of binary data only the legible stretches, so an image fits the budget."""
    if (text := _as_text(data)) is not None:
        return text
    return b"\n".join([b"[%d bytes]" % len(data), *_LEGIBLE.findall(data)]).decode()


def restore(value: Any, sent: Any, got: Any) -> Any:
    """`value` itself if the kernel changed nothing, else a copy with its masks and cuts.

    `sent` is `encode(value)`, and `got` is the frame's content.
    """
    return value if sent == got else _graft(value, sent, got)


def _graft(value: Any, sent: Any, got: Any) -> Any:
    # A way back up would lead to the unmasked original.
    if sent == got and not _loops(sent):
        return value
    if isinstance(value, bytes | bytearray | memoryview) and isinstance(got, str):
        return _graft_bytes(bytes(value), sent, got)
    if isinstance(got, str) and isinstance(sent, str) and (data := buffered(value)) is not None:
        is_text = isinstance(data, str)
        return io.StringIO(got) if is_text else io.BytesIO(_graft(data, sent, got))
    if (content := body(value)) is not None and _differ_only_in_content(sent, got):
        return with_body(value, _graft(content, sent["content"], got["content"]))
    if isinstance(sent, dict) and isinstance(got, dict) and (fields := _fields(value)) is not None:
        keys = dict(zip(sent, fields, strict=True))
        edited = {
            keys.get(key, key): _graft(fields[keys[key]], sent[key], new) if key in keys else new
            for key, new in got.items()
        }
        return _refill(value, edited) if edited.keys() == fields.keys() else edited
    if isinstance(sent, list) and isinstance(got, list) and isinstance(value, _LISTS):
        items = [_graft(*three) for three in zip(value, sent, got, strict=False)] + got[len(sent) :]
        return tuple(items) if isinstance(value, tuple) else items
    return got


def _differ_only_in_content(sent: Any, got: Any) -> bool:
    if not (isinstance(got, dict) and isinstance(got.get("content"), str) and "content" in sent):
        return False
    return {**sent, "content": got["content"]} == got and not _loops(sent)


def _refill(value: Any, fields: dict[Any, Any]) -> Any:
    if isinstance(value, Mapping):
        return fields
    if isinstance(value, tuple):
        return tuple.__new__(type(value), fields.values())
    if not dataclasses.is_dataclass(value):
        return value.model_copy(update=fields)
    # Not `replace`, whose validation could reject a mask or compute the field anew.
    edited = copy.copy(value)
    for name, inner in fields.items():
        object.__setattr__(edited, name, inner)
    return edited


def _graft_bytes(data: bytes, sent: str, got: str) -> bytes:
    if _as_text(data) is not None or got.count("\n") != sent.count("\n"):
        return got.encode()
    stretches = iter(got.encode().split(b"\n")[1:])
    return _LEGIBLE.sub(lambda _: next(stretches), data)


def _loops(sent: Any) -> bool:
    if isinstance(sent, dict | list):
        return any(map(_loops, sent.values() if isinstance(sent, dict) else sent))
    return sent is _CIRCULAR


def count(sent: Any) -> int:
    """How many values `sent` is: itself, and all within it."""
    if isinstance(sent, dict | list):
        return 1 + sum(map(count, sent.values() if isinstance(sent, dict) else sent))
    return 1


def clip(sent: Any, size: int) -> Any:
    """`sent` with each string, list and object cut to `size`."""
    if isinstance(sent, str) and len(sent) > size:
        return f"{sent[:size]}… [cut]"
    if isinstance(sent, list):
        return [clip(item, size) for item in sent[:size]] + ["[cut]"] * (len(sent) > size)
    if isinstance(sent, dict):
        return {key: clip(inner, size) for key, inner in list(sent.items())[:size]}
    return sent
