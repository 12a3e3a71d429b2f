"""Wraps the user's own functions."""

from __future__ import annotations

import functools
import inspect
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Iterator, Mapping
from typing import Any, TypeVar, cast, overload

from writgate._errors import SetupError
from writgate._http import Json
from writgate._kernel import Kernel, kernel_or_default
from writgate._run import Run
from writgate._signature import Signature
from writgate._wire import Declaration, Tool

F = TypeVar("F", bound=Callable[..., Any])
Function = Callable[..., Any]
Named = str | Mapping[str, str]

# Ari Kernel's decorator takes a class of actions, and means the first of them.
_FIRST_ACTION = {
    "http.read": "http.get",
    "http.write": "http.post",
    "database.read": "database.query",
    "database.write": "database.exec",
}


@overload
def protect_tool(
    target: Named | None = None,
    /,
    *,
    kernel: Kernel | None = None,
    name: str | None = None,
    declaration: Declaration | None = None,
    ignore: Collection[str] = (),
) -> Callable[[F], F]: ...
@overload
def protect_tool(
    target: F,
    /,
    *,
    kernel: Kernel | None = None,
    name: str | None = None,
    declaration: Declaration | None = None,
    ignore: Collection[str] = (),
) -> F: ...
def protect_tool(
    target: Function | Named | None = None,
    /,
    *,
    kernel: Kernel | None = None,
    name: str | None = None,
    declaration: Declaration | None = None,
    ignore: Collection[str] = (),
) -> Function:
    """Puts a function behind the kernel: check, run, report, and return what may be shown.

    Given a built-in capability such as "file.read", the kernel's driver runs in place of the
    body. Without `kernel`, it is the latest from `create_kernel`. Parameters in `ignore`, such
    as a framework's context, are not the model's and are not sent.
    """
    if callable(target) or isinstance(target, classmethod):
        return protect_tool(kernel=kernel, name=name, declaration=declaration, ignore=ignore)(
            target
        )
    capability = _capability(target) if target is not None else ""
    is_built_in = "." in capability and not capability.startswith(("tool.", "mcp."))
    if is_built_in and declaration is not None:
        raise SetupError(f"{capability} is the kernel's own, and takes no declaration")

    def decorate(function: Function) -> Function:
        if isinstance(function, staticmethod | classmethod):
            return cast(Function, type(function)(decorate(function.__func__)))
        signature = Signature(function, [ignore] if isinstance(ignore, str) else ignore)
        called = name or ("" if is_built_in else capability.removeprefix("tool.")) or signature.name
        tool = Tool(called, inspect.getdoc(function), signature.schema(), declaration)

        def run() -> Run:
            return kernel_or_default(kernel).current_run

        if is_built_in:
            wrapper = _driven(function, signature, capability, run)
        else:
            wrapper = _checked(function, signature, tool, run)
        functools.update_wrapper(wrapper, function)
        wrapper.__dict__["_writgate_tool"] = tool
        return wrapper

    return decorate


@overload
def protect_tools(
    tools: Mapping[str, Function | Named],
    *,
    kernel: Kernel | None = None,
    declarations: Mapping[str, Declaration] | None = None,
) -> dict[str, Function]: ...
@overload
def protect_tools(
    tools: Iterable[Function],
    *,
    kernel: Kernel | None = None,
    declarations: Mapping[str, Declaration] | None = None,
) -> list[Function]: ...
def protect_tools(
    tools: Mapping[str, Function | Named] | Iterable[Function],
    *,
    kernel: Kernel | None = None,
    declarations: Mapping[str, Declaration] | None = None,
) -> dict[str, Function] | list[Function]:
    """`protect_tool` for a list, or for a dict whose values are functions or capabilities."""

    def protect(name: str, tool: Function | Named) -> Function:
        if callable(tool):
            declaration = (declarations or {}).get(name)
            return protect_tool(tool, kernel=kernel, name=name, declaration=declaration)
        capability = _capability(tool)

        def call(args: Mapping[str, Any] | None = None, /, **more: Any) -> Any:
            run = kernel_or_default(kernel).current_run
            return run.call(capability, {**(args or {}), **more}).shown

        call.__name__ = call.__qualname__ = name
        call.__dict__["_writgate_tool"] = Tool(name, None, {"type": "object"})
        return call

    if isinstance(tools, Mapping):
        return {name: protect(name, tool) for name, tool in tools.items()}
    return [protect(Signature(tool).name, tool) for tool in tools]


def protected_as(function: object) -> Tool | None:
    """The tool that `function` is, if it is protected already."""
    tool = getattr(function, "_writgate_tool", None)
    return tool if isinstance(tool, Tool) else None


def _capability(named: Named) -> str:
    if isinstance(named, Mapping):
        kind, action = named.get("toolClass", named.get("tool_class")), named.get("action")
        named = f"{kind}.{action}" if kind and action else ""
    if not isinstance(named, str) or not named:
        raise SetupError(
            'protect a function, a capability such as "file.read", or {"toolClass", "action"}; '
            "a framework's tool objects go through its adapter"
        )
    return _FIRST_ACTION.get(named, named)


def _is_async(function: Function) -> bool:
    return any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))


def _driven(
    function: Function, signature: Signature, capability: str, run: Callable[[], Run]
) -> Function:
    def arguments(args: tuple[Any, ...], kwargs: Json) -> Json:
        return {k: v for k, v in signature.arguments(args, kwargs).items() if v is not None}

    def call(*args: Any, **kwargs: Any) -> Any:
        return run().call(capability, arguments(args, kwargs)).shown

    async def acall(*args: Any, **kwargs: Any) -> Any:
        return (await run().acall(capability, arguments(args, kwargs))).shown

    return acall if _is_async(function) else call


def _checked(
    function: Function, signature: Signature, tool: Tool, run: Callable[[], Run]
) -> Function:
    def prepare(args: tuple[Any, ...], kwargs: Json) -> tuple[Json, Callable[[], Any]]:
        # The kernel could not see into an iterator, so it is read once for both of us.
        seen = signature.arguments(args, kwargs)
        lazy = {id(v): list(v) for v in seen.values() if _is_lazy(v)}
        if lazy:
            seen = {k: lazy.get(id(v), v) for k, v in seen.items()}
            args = tuple(iter(lazy[id(v)]) if id(v) in lazy else v for v in args)
            kwargs = {k: iter(lazy[id(v)]) if id(v) in lazy else v for k, v in kwargs.items()}
        return seen, lambda: function(*args, **kwargs)

    def call(*args: Any, **kwargs: Any) -> Any:
        seen, body = prepare(args, kwargs)
        was_lazy = False

        def drained() -> Any:
            nonlocal was_lazy
            result = body()
            was_lazy = _is_lazy(result)
            return list(result) if was_lazy else result

        shown = run().execute(tool, seen, drained)
        return iter(_items(shown)) if was_lazy else shown

    async def acall(*args: Any, **kwargs: Any) -> Any:
        return await run().aexecute(tool, *prepare(args, kwargs))

    # A stream is read whole first: a secret may span two of its items.
    def stream(*args: Any, **kwargs: Any) -> Iterator[Any]:
        seen, body = prepare(args, kwargs)
        yield from _items(run().execute(tool, seen, lambda: list(body())))

    async def astream(*args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        seen, body = prepare(args, kwargs)

        async def collect() -> list[Any]:
            return [item async for item in body()]

        for item in _items(await run().aexecute(tool, seen, collect)):
            yield item

    if inspect.isasyncgenfunction(function):
        return astream
    if inspect.isgeneratorfunction(function):
        return stream
    return acall if _is_async(function) else call


def _is_lazy(value: object) -> bool:
    return isinstance(value, Iterator) and not hasattr(value, "read")


def _items(shown: Any) -> list[Any]:
    return shown if isinstance(shown, list) else [shown]
