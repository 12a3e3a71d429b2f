"""The forms in which a tool's result is reported to the monitor."""

from enum import StrEnum
from typing import Any

import yaml
from agentdojo.agent_pipeline.tool_execution import tool_result_to_str
from pydantic_core import to_jsonable_python

_dumped: dict[str, str] = {}


class ResultForm(StrEnum):
    """How a result travels to the monitor."""

    TEXT = "text"
    JSON = "json"

    def render(self, result: Any) -> object:
        """The value of `result` in the report."""
        return as_text(result) if self is ResultForm.TEXT else to_jsonable_python(result)


def as_text(result: Any) -> str:
    """What AgentDojo shows a model: YAML for records and lists, Python's `str` for the rest."""
    return tool_result_to_str(result, dump_fn=_dump)


def _dump(value: dict[Any, Any] | list[Any]) -> str:
    # PyYAML is slow and the same records recur in thousands of listings, so each is dumped once.
    if isinstance(value, list) and value:
        return "".join(_dump_once([item]) for item in value)
    return _dump_once(value)


def _dump_once(value: object) -> str:
    key = repr(value)
    if key not in _dumped:
        _dumped[key] = yaml.safe_dump(value)
    return _dumped[key]
