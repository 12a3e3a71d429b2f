"""The sidecar's JSON as types. An answer that is not exactly as expected is never an allow."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

from writgate._errors import ApprovalRequired, CallFailed, Denied, KernelUnavailable, WritgateError
from writgate._http import Json
from writgate._values import encode

Mode = Literal["content", "summary", "table", "handle_only", "raw"]


class Declaration(TypedDict, total=False):
    """What a tool does, as under a policy's `tools`."""

    effect: str
    resource: str
    args: Mapping[str, str]
    result: Mapping[str, str]
    secret: bool
    source: str


class CallOptions(TypedDict, total=False):
    """What may go with a call or a check, as the sidecar's fields of the same names."""

    token: str | None
    mode: Mode | None
    constraints: Mapping[str, Any] | None
    justification: str | None
    intent: str | None
    evidence: object


@dataclass(frozen=True)
class Tool:
    """A function that the host offers a model."""

    name: str
    description: str | None = None
    input_schema: Mapping[str, Any] | None = None
    declaration: Declaration | None = None

    @property
    def capability(self) -> str:
        """Its name in policies and records."""
        return self.name if self.name.startswith("mcp.") else f"tool.{self.name}"


@dataclass(frozen=True)
class Frame:
    """A result once it has been redacted and bounded."""

    mode: str
    content: Any = None
    facts: list[str] | None = None
    table: list[Any] | None = None
    handle: str | None = None
    page: Json | None = None
    truncated: bool = False
    warnings: list[str] = field(default_factory=list)
    labels: list[Any] = field(default_factory=list)

    @property
    def shown(self) -> Any:
        """What to show the model: the content, or what this mode has in its place."""
        if self.mode in ("content", "raw"):
            return self.content
        return present(facts=self.facts, table=self.table, handle=self.handle, page=self.page)


@dataclass(frozen=True)
class Grant:
    """A lease on one capability. Pass `token` to `Run.call`."""

    token: str = field(repr=False)
    grant_id: str
    max_calls: int | None
    expires_at: str | None


def present(**fields: object) -> Json:
    """The fields that have a value."""
    return {name: value for name, value in fields.items() if value is not None}


def nonsense(missing: str) -> KernelUnavailable:
    """The error for an answer that lacks something."""
    return KernelUnavailable(f"Writgate's answer makes no sense: it has no valid `{missing}`")


def text(reply: Json, name: str) -> str:
    """A field that must be a string."""
    value = reply.get(name)
    if not isinstance(value, str) or not value:
        raise nonsense(name)
    return value


def allowed(reply: Json) -> Json:
    """`reply` if it is an allow. Anything else raises."""
    verdict = reply.get("verdict")
    if verdict == "allow":
        text(reply, "callId")
        return reply
    if verdict not in ("deny", "ask"):
        raise nonsense("verdict")
    about = (text(reply, "reason"), text(reply, "code"), reply.get("callId"), reply.get("rule"))
    if verdict == "ask":
        raise ApprovalRequired(*about, text(reply, "approvalId"))
    raise Denied(*about)


def frame_of(reply: Json) -> Frame:
    """The frame of an allowed call. Its failure raises `CallFailed`."""
    if reply.get("error") is not None:
        raise CallFailed(str(reply["error"]), str(reply.get("errorCode", "failed")))
    frame = reply.get("frame")
    if not isinstance(frame, dict) or (text(frame, "mode") == "content" and "content" not in frame):
        raise nonsense("frame")
    return Frame(**{name: frame[name] for name in Frame.__dataclass_fields__ if name in frame})


def arguments_of(given: object) -> Json:
    """A model's arguments, which may be JSON text."""
    try:
        value = json.loads(given.strip() or "{}") if isinstance(given, str) else given or {}
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise WritgateError("the arguments are not a JSON object", "invalid_arguments")
    return value


def as_text(result: object) -> str:
    """A result for a place that takes only text."""
    plain = encode(result)
    return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)
