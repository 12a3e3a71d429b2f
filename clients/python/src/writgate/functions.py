"""Plain tool calls in OpenAI's chat and Responses formats and in Anthropic's. Needs no SDK."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from writgate._conversations import Same, Transcript, get
from writgate._errors import WritgateError
from writgate._kernel import Kernel, kernel_or_default
from writgate._protect import protect_tool, protected_as
from writgate._run import Run
from writgate._signature import Signature
from writgate._threads import abandoned, off_loop, settle
from writgate._wire import Tool, arguments_of, as_text, present

__all__ = ["Toolbox"]


@dataclass(frozen=True)
class _Call:
    format: Literal["chat", "responses", "anthropic"]
    id: str
    name: str
    arguments: object


class Toolbox:
    """Describes functions to a model, and answers its calls to them through the kernel.

    `schemas` are tool definitions that you already have, in any of the three formats. The rest
    are made from each function's annotations and docstring.
    """

    def __init__(
        self,
        functions: Iterable[Callable[..., Any]] | Mapping[str, Callable[..., Any]],
        *,
        kernel: Kernel | None = None,
        schemas: Iterable[Mapping[str, Any]] = (),
    ) -> None:
        self._kernel = kernel_or_default(kernel)
        if not isinstance(functions, Mapping):
            functions = {_name_of(function): function for function in functions}
        given = {one["name"]: one for one in (get(s, "function") or s for s in schemas)}
        self._functions = dict(functions)
        self._tools: dict[str, Tool] = {}
        for name, function in functions.items():
            own = protected_as(function) or protected_as(protect_tool(function, name=name))
            schema = get(given.get(name), "parameters", "input_schema") or get(own, "input_schema")
            description = get(given.get(name), "description") or get(own, "description")
            self._tools[name] = Tool(name, description, schema)

    @property
    def openai_tools(self) -> list[Any]:
        """`tools` for OpenAI's chat completions, and endpoints like it."""
        return [{"type": "function", "function": one} for one in self._described("parameters")]

    @property
    def responses_tools(self) -> list[Any]:
        """`tools` for OpenAI's Responses API."""
        return [{"type": "function", "strict": False, **t} for t in self._described("parameters")]

    @property
    def anthropic_tools(self) -> list[Any]:
        """`tools` for Anthropic's Messages API."""
        return self._described("input_schema")

    def answer(self, messages: Sequence[object]) -> list[Any]:
        """Carries out the calls that `messages` leaves open, and returns the messages to append.

        Pass the whole conversation: it tells the kernel what the user asked for. A denial or a
        failure becomes the call's error. With no open call the list is empty.
        """
        transcript, calls = Transcript.of(messages), _open_calls(messages)
        spoken = [one for one in messages if get(one, "role") == "user" and _is_prompt(one)]
        key = Same(messages, *spoken[-1:])
        answers: list[dict[str, Any]] = []
        for call in calls:
            if abandoned():
                break
            run = self._kernel._conversations.enter(key, transcript, call.id)
            try:
                answers.append(_answer(call, as_text(self._carry_out(run, call)), failed=False))
            except Exception as error:
                answers.append(_answer(call, f"Error: {error}", failed=True))
        if calls and calls[0].format == "anthropic":
            return [{"role": "user", "content": answers}]
        return answers

    async def aanswer(self, messages: Sequence[object]) -> list[Any]:
        """`answer`, for async code. Async functions run on the caller's loop."""
        return await off_loop(self.answer, messages)

    def _carry_out(self, run: Run, call: _Call) -> object:
        if call.name not in self._functions:
            known = ", ".join(self._functions)
            raise WritgateError(f"there is no such tool; there are {known}", "unknown_capability")
        function, args = self._functions[call.name], arguments_of(call.arguments)

        def body() -> object:
            result = function(**args)
            result = settle(result) if inspect.isawaitable(result) else result
            return list(result) if inspect.isgenerator(result) else result

        if protected_as(function):
            with run.use():
                return body()
        return run.execute(self._tools[call.name], Signature(function).arguments((), args), body)

    def _described(self, key: str) -> list[Any]:
        return [
            present(name=tool.name, description=tool.description, **{key: tool.input_schema})
            for tool in self._tools.values()
        ]


def _name_of(function: Callable[..., Any]) -> str:
    tool = protected_as(function)
    return tool.name if tool else Signature(function).name


def _is_prompt(message: object) -> bool:
    return not Transcript.of([message]).results


def _open_calls(messages: Sequence[object]) -> list[_Call]:
    calls: list[_Call] = []
    for message in messages:
        if answered := Transcript.of([message]).results:
            calls = [call for call in calls if call.id not in answered]
        elif get(message, "role") == "user":
            calls = []
        else:
            calls += _calls_in(message)
    return calls


def _calls_in(message: object) -> list[_Call]:
    if get(message, "type") == "function_call":
        return [_Call("responses", *(get(message, k) for k in ("call_id", "name", "arguments")))]
    content = get(message, "content")
    return [
        _Call("chat", get(call, "id"), *(get(get(call, "function"), k) for k in _FUNCTION))
        for call in get(message, "tool_calls") or []
    ] + [
        _Call("anthropic", get(part, "id"), get(part, "name"), get(part, "input"))
        for part in (content if isinstance(content, list) else [])
        if get(part, "type") == "tool_use"
    ]


_FUNCTION = ("name", "arguments")


def _answer(call: _Call, text: str, *, failed: bool) -> dict[str, Any]:
    if call.format == "chat":
        return {"role": "tool", "tool_call_id": call.id, "content": text}
    if call.format == "responses":
        return {"type": "function_call_output", "call_id": call.id, "output": text}
    return {"type": "tool_result", "tool_use_id": call.id, "content": text, "is_error": failed}
