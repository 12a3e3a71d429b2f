"""Any Python value as JSON for the kernel, and the kernel's edits put back into that value."""

from __future__ import annotations

import copy
import dataclasses
import datetime
import decimal
import enum
import io
import ipaddress
import itertools
import math
import numbers
import os
import re
import uuid
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Set, ValuesView
from typing import Any

from writgate._errors import WritgateError
from writgate._http import MAX_VALUES
from writgate._objects import outward

# The sidecar takes 64 levels, and the request has a few of its own.
_MAX_DEPTH = 60
# A session or a client object leads to half the heap, so past this many they count as their text.
_MAX_OBJECT_DEPTH = 3
_CIRCULAR = "[circular]"
_LEGIBLE = re.compile(rb"[ -~]{8,}")
_SCALARS = (numbers.Number, decimal.Decimal, uuid.UUID, datetime.timedelta, os.PathLike)
_ADDRESSES = (ipaddress.IPv4Address, ipaddress.IPv6Address)
_LISTS = (list, tuple, Set, deque, ValuesView)
_ATOMS = (str, int, float, bytes, type(None))
_ENDLESS = (itertools.count, itertools.cycle, itertools.repeat)


class Replay(Iterator[Any]):
    """Stands in for an iterator that had to be read for the kernel to see it."""

    def __init__(self, items: Iterable[Any]) -> None:
        self.left = deque(items)

    def __next__(self) -> Any:
        if not self.left:
            raise StopIteration
        return self.left.popleft()


def encode(value: object) -> Any:
    """All that a model could be shown of `value`, as plain JSON."""
    return _encode(value, (), 0)


def _encode(value: Any, above: tuple[int, ...], objects: int) -> Any:
    if value is None or value is True or value is False:
        return value
    if isinstance(value, enum.Enum):
        return _encode(value.value, above, objects)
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
        return {key: _encode(inner, above, objects) for key, inner in pairs}
    if isinstance(value, _LISTS):
        return [_encode(item, above, objects) for item in value]
    if isinstance(value, Replay):
        return [_encode(item, above, objects) for item in value.left]
    is_opaque = isinstance(value, type) or objects >= _MAX_OBJECT_DEPTH
    return _encode(str(value) if is_opaque else outward(value), above, objects + 1)


def replayable(value: Any, above: tuple[int, ...] = ()) -> Any:
    """`value` itself, or if it holds generators, a copy in which each is a `Replay`."""
    if isinstance(value, _ATOMS) or id(value) in above or len(above) >= _MAX_DEPTH:
        return value
    above = (*above, id(value))
    if isinstance(value, Iterator):
        # Any other iterator, such as a file or a cursor, is a handle.
        if type(value).__module__ not in ("builtins", "itertools") or isinstance(value, _ENDLESS):
            return value
        return Replay(replayable(item, above) for item in itertools.islice(value, MAX_VALUES))
    if isinstance(value, Mapping) and not isinstance(value, dict):
        return value
    if (fields := _fields(value)) is not None:
        edited = {key: replayable(inner, above) for key, inner in fields.items()}
        is_same = all(edited[key] is inner for key, inner in fields.items())
        return value if is_same else _refill(value, edited)
    if isinstance(value, list | tuple):
        items = [replayable(item, above) for item in value]
        if any(new is not old for new, old in zip(items, value, strict=True)):
            return tuple(items) if isinstance(value, tuple) else items
    return value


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
    if isinstance(value, io.StringIO) and isinstance(got, str):
        return io.StringIO(got)
    if isinstance(value, io.BytesIO) and isinstance(got, str):
        return io.BytesIO(_graft_bytes(value.getvalue(), sent, got))
    if isinstance(value, Replay) and isinstance(got, list):
        return Replay(_graft(value.left, sent, got))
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
