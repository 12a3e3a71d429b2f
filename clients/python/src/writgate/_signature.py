"""A Python function as a tool: its schema, and the arguments of a call by name."""

from __future__ import annotations

import enum
import functools
import inspect
import types
import typing
from collections.abc import Callable, Collection, Mapping, Sequence, Set
from typing import Any

from writgate._http import Json
from writgate._values import encode

_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}


class Signature:
    """The parameters of `function`, less those in `ignore` and a method's `self`."""

    def __init__(self, function: Callable[..., Any], ignore: Collection[str] = ()) -> None:
        self._function = function
        self._signature = inspect.signature(function)
        everything = list(self._signature.parameters.values())
        receiver = [p.name for p in everything[:1] if p.name in ("self", "cls")]
        self._shown = [p for p in everything if p.name not in (*ignore, *receiver)]

    @property
    def name(self) -> str:
        """The function's name, also through `functools.partial`."""
        function = self._function
        while isinstance(function, functools.partial):
            function = function.func
        return str(getattr(function, "__name__", type(function).__name__)).strip("<>")

    def arguments(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Json:
        """What the body will get, defaults included. A wrong call raises `TypeError` as usual."""
        given = self._signature.bind(*args, **kwargs).arguments
        named: Json = {}
        for one in self._shown:
            if one.kind is one.VAR_KEYWORD:
                extra = given.get(one.name, {})
                named.update({one.name: extra} if named.keys() & extra.keys() else extra)
            elif one.name in given:
                named[one.name] = given[one.name]
            elif _is_plain(one.default):
                named[one.name] = one.default
        return named

    def schema(self) -> Json:
        """A JSON Schema of the arguments, as far as their annotations tell."""
        try:
            hints = typing.get_type_hints(self._function)
        except Exception:
            hints = {}
        named = [p for p in self._shown if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        properties = {p.name: _schema(hints.get(p.name, p.annotation)) for p in named}
        for one in named:
            if _is_plain(one.default):
                properties[one.name]["default"] = encode(one.default)
        required = [p.name for p in named if p.default is p.empty]
        return {"type": "object", "properties": properties, "required": required}


def _is_plain(default: object) -> bool:
    """Whether a default is data, and not a sentinel or a client that the function carries."""
    plain = (str, int, float, enum.Enum, list, tuple, dict)
    return isinstance(default, plain) or hasattr(default, "__fspath__")


def _schema(hint: Any) -> Json:
    origin, inner = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin is typing.Literal:
        return {"enum": encode(inner)}
    if origin in (typing.Union, types.UnionType):
        return {"anyOf": [_schema(one) for one in inner]}
    if not isinstance(origin, type):
        return {}
    if issubclass(origin, enum.Enum):
        return {"enum": encode(list(origin))}
    if origin in _TYPES:
        return {"type": _TYPES[origin]}
    if issubclass(origin, Mapping):
        return {"type": "object"}
    if issubclass(origin, Sequence | Set) and not issubclass(origin, str | bytes):
        return {"type": "array", "items": _schema(inner[0]) if inner else {}}
    return {}
