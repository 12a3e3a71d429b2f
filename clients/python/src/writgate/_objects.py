"""What an object shows besides its text, read without running any code of a user's class."""

from __future__ import annotations

import contextlib
import copy
import io
import types
from collections.abc import Iterable, Iterator
from typing import Any

_FRAMES = ("pandas.DataFrame", "pandas.core.frame.DataFrame")
_ELEMENTS = ("xml.etree.ElementTree.Element", "lxml.etree._Element", "lxml.html.HtmlElement")
_TREES = ("xml.etree.ElementTree.ElementTree", "lxml.etree._ElementTree")
_RESPONSES = ("requests.models.Response", "httpx.Response")


def attributes(value: object) -> dict[str, Any]:
    """Its public attributes and slots."""
    found = dict(getattr(value, "__dict__", {}))
    for kind in type(value).__mro__:
        for name, slot in vars(kind).items() if "__slots__" in vars(kind) else ():
            if isinstance(slot, types.MemberDescriptorType):
                with contextlib.suppress(AttributeError):
                    found[name] = slot.__get__(value)
    if _kind(value) in _RESPONSES:
        # It leads to urllib3's pools, which raise when they are listed.
        found.pop("connection", None)
    return {name: inner for name, inner in found.items() if not name.startswith("_")}


def columns(value: Any) -> dict[Any, Any] | None:
    """The fields of a `sqlite3.Row`, whose text shows none."""
    return _named(zip(value.keys(), value, strict=True)) if _kind(value) == "sqlite3.Row" else None


def buffered(value: object) -> str | bytes | None:
    """All that an open `StringIO` or `BytesIO` holds."""
    with contextlib.suppress(ValueError, TypeError):
        if isinstance(value, io.StringIO):
            return io.StringIO.getvalue(value)
        if isinstance(value, io.BytesIO):
            return io.BytesIO.getvalue(value)
    return None


def body(value: object) -> bytes | None:
    """A response's body, if it has arrived. The `content` property would wait for it."""
    content = vars(value).get("_content") if _kind(value) in _RESPONSES else None
    return content if isinstance(content, bytes) else None


def with_body(response: Any, content: bytes) -> Any:
    """A copy of a response, which both libraries make without its stream."""
    edited = copy.copy(response)
    edited._content = content
    # httpx keeps the text that it has decoded.
    vars(edited).pop("_text", None)
    return edited


def records(value: Any, most: int) -> Iterator[dict[Any, Any]] | None:
    """The elements of an XML tree, or the rows of a pandas frame of up to `most` cells."""
    kind = _kind(value)
    if kind in _TREES:
        return records(value.getroot(), most)
    if kind in _ELEMENTS:
        return map(_element, value.iter())
    if kind in _FRAMES and max(value.size, *value.shape) <= most:
        return _rows(value)
    return None


def _kind(value: object) -> str:
    """Its very class, since a subclass may do anything when it is read."""
    return f"{type(value).__module__}.{type(value).__name__}"


def _rows(frame: Any) -> Iterator[dict[Any, Any]]:
    # Its `to_dict` drops each row or column whose name is used twice.
    indexed = list(frame.index) != list(range(len(frame)))
    names = ["index"] * indexed + list(frame.columns)
    rows = frame.itertuples(index=indexed, name=None)
    return (_named(zip(names, row, strict=True)) for row in rows)


def _element(element: Any) -> dict[Any, Any]:
    # The text stands under the tag, since the kernel knows a password by the name beside it.
    tag = element.tag if isinstance(element.tag, str) else "comment"
    tail = [("tail", element.tail)] if element.tail else []
    return _named([(tag, element.text), *element.items(), *tail])


def _named(pairs: Iterable[tuple[Any, Any]]) -> dict[Any, Any]:
    """A dict that also keeps the second value of a name, as a join's row has."""
    fields: dict[Any, Any] = {}
    for name, inner in pairs:
        key, number = name, len(fields)
        while key in fields:
            key, number = f"{name}_{number}", number + 1
        fields[key] = inner
    return fields
