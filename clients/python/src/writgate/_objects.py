"""What an object of no known kind shows, read without using it up."""

from __future__ import annotations

import contextlib
import inspect
import re
import types
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

Pairs = Iterable[tuple[Any, Any]]


def outward(value: Any) -> object:
    """Its data, its public attributes and its text."""
    data = None
    # A closed buffer, or a handle whose method of that name means something else.
    with contextlib.suppress(Exception):
        if (whole := _whole(value)) is not None:
            return whole
        data = _data(value)
    shown = dict(data or {})
    more = [(k, v) for k, v in _attributes(value) if k not in shown or shown[k] is not v]
    shown = _named([*shown.items(), *more])
    # The inherited text holds an address, which would make equal calls look different.
    text = re.sub(r" at 0x[0-9a-fA-F]+>", ">", str(value))
    if not shown:
        return text
    kind: Any = type(value)
    has_text = kind.__str__ is not object.__str__ or kind.__repr__ is not object.__repr__
    return {**shown, "__str__": text} if has_text else shown


def _has(value: object, *methods: str) -> bool:
    # Asked of the class, since a proxy or a client answers to any name.
    found = (getattr(type(value), name, None) for name in methods)
    return all(callable(one) and not inspect.iscoroutinefunction(one) for one in found)


def _whole(value: Any) -> object:
    """All of an array, a buffer, a data frame or an XML tree."""
    if _has(value, "tolist"):
        return value.tolist()
    if _has(value, "getvalue"):
        return value.getvalue()
    if _has(value, "itertuples"):
        return _rows(value)
    if _has(value, "getroot"):
        return _whole(value.getroot())
    if _has(value, "itertext", "iter"):
        return [_element(one) for one in value.iter()]
    return None


def _rows(frame: Any) -> list[dict[Any, Any]]:
    # Its `to_dict` drops each row or column whose name is used twice.
    indexed = list(frame.index) != list(range(len(frame)))
    names = ["index"] * indexed + list(frame.columns)
    rows = frame.itertuples(index=indexed, name=None)
    return [_named(zip(names, row, strict=True)) for row in rows]


def _element(element: Any) -> dict[Any, Any]:
    # The text stands under the tag, since the kernel knows a password by the name beside it.
    tag = element.tag if isinstance(element.tag, str) else "comment"
    tail = [("tail", element.tail)] if element.tail else []
    return _named([(tag, element.text), *element.attrib.items(), *tail])


def _data(value: Any) -> Mapping[Any, Any] | None:
    """The fields of a record. A client's `keys` asks its server, but a client has no length."""
    if _has(value, "keys", "__getitem__", "__len__", "__iter__"):
        if _has(value, "items"):
            return _named(value.items())
        keys = list(value.keys())
        values = value if isinstance(value, Sequence) else [value[key] for key in keys]
        return _named(zip(keys, values, strict=True))
    for method in ("to_dict", "_asdict"):
        if _has(value, method):
            data = getattr(value, method)()
            return data if isinstance(data, Mapping) else {method: data}
    return None


def _attributes(value: object) -> Pairs:
    found = dict(getattr(value, "__dict__", {}))
    for kind in type(value).__mro__:
        for name, slot in vars(kind).items() if "__slots__" in vars(kind) else ():
            if isinstance(slot, types.MemberDescriptorType):
                with contextlib.suppress(AttributeError):
                    found[name] = slot.__get__(value)
    # Where requests and httpx keep a body that has arrived. Their property would wait for one.
    if isinstance(found.get("_content"), bytes) and hasattr(type(value), "content"):
        found["content"] = found["_content"]
    return [(name, inner) for name, inner in found.items() if not name.startswith("_")]


def _named(pairs: Pairs) -> dict[Any, Any]:
    """A dict that also keeps the second value of a name, as a join's row has."""
    fields: dict[Any, Any] = {}
    for name, inner in pairs:
        key, number = name, len(fields)
        while key in fields:
            key, number = f"{name}_{number}", number + 1
        fields[key] = inner
    return fields
