"""Gives each of a framework's conversations one run, and that run the user's words."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from writgate._run import Run

if TYPE_CHECKING:
    from writgate._kernel import Kernel

# Conversations and calls that are remembered. One that is forgotten resumes as untrusted.
_MAX_REMEMBERED = 20_000
UNSEEN = "rag"


@dataclass
class Transcript:
    """What matters of a conversation so far."""

    prompts: list[str] = field(default_factory=list)
    """What the user said, and nobody else."""
    results: list[str] = field(default_factory=list)
    """The ids of the tool calls that have been answered."""
    foreign: bool = False
    """Whether the model was shown something that passed by the kernel."""

    def said(self, content: object) -> None:
        """Adds a user's message: a string, or a list of parts."""
        parts = content if isinstance(content, list | tuple) else [content]
        texts = [part if isinstance(part, str) else _text_of(part) for part in parts]
        if words := "\n".join(text for text in texts if text):
            self.prompts.append(words)
        # An attached document or picture is somebody else's words.
        self.foreign |= None in texts

    @classmethod
    def of(cls, messages: Iterable[object]) -> Transcript:
        """Reads OpenAI's chat and Responses formats, and Anthropic's."""
        transcript = cls()
        for message in messages:
            content, kind = get(message, "content"), str(get(message, "type"))
            parts = content if isinstance(content, list) else []
            answers = [part for part in parts if get(part, "type") == "tool_result"]
            if answers:
                transcript.results += [str(get(part, "tool_use_id")) for part in answers]
            elif get(message, "role") == "user":
                transcript.said(content or "")
            elif get(message, "role") in ("tool", "function") or kind == "function_call_output":
                transcript.results.append(str(get(message, "tool_call_id", "call_id")))
            elif kind.endswith(("_call", "_output", "compaction")) and kind != "function_call":
                transcript.foreign = True
            else:
                transcript.foreign |= has_hosted_result(parts)
        return transcript


def get(item: object, *names: str) -> Any:
    """The first of these fields that a dict or an SDK's object has."""
    for name in names:
        value = item.get(name) if isinstance(item, Mapping) else getattr(item, name, None)
        if value is not None:
            return value
    return None


def has_hosted_result(parts: object) -> bool:
    """Whether a model's message holds what a tool at its provider found."""
    kinds = (str(get(part, "type")) for part in parts) if isinstance(parts, list) else ()
    return any(kind.endswith(("tool_result", "search_call", "mcp_call")) for kind in kinds)


def _text_of(part: object) -> str | None:
    return str(get(part, "text") or "") if get(part, "type") in ("text", "input_text") else None


class Same:
    """A key that equals another only if both hold the very same objects."""

    def __init__(self, *objects: object) -> None:
        self._objects, self._ids = objects, tuple(map(id, objects))

    def __hash__(self) -> int:
        return hash(self._ids)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Same) and self._ids == other._ids


class Conversations:
    """The runs that one kernel has opened for frameworks."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._lock = threading.Lock()
        self._runs: OrderedDict[Hashable, Run | None] = OrderedDict()

    def enter(self, key: Hashable, transcript: Transcript, call_id: str | None = None) -> Run:
        """The run for a call. `key` is the framework's own notion of this conversation or turn."""
        scope = self._kernel._scopes.current.get()
        if scope and scope.in_tool:
            run = scope.run
        else:
            with self._lock:
                run = self._find(key, transcript, scope.run if scope else None)
                if call_id is not None:
                    # Some providers number their calls, so two conversations can claim one id.
                    mark = _mark(transcript, call_id)
                    self._keep(mark, run if self._runs.get(mark, run) is run else None)
            run._briefing.hear(transcript.prompts)
        if transcript.foreign:
            run.label(UNSEEN)
        return run

    def runs(self) -> set[Run]:
        """All that it remembers."""
        with self._lock:
            return {run for run in self._runs.values() if run}

    def _find(self, key: Hashable, transcript: Transcript, chosen: Run | None) -> Run:
        run = self._runs.get(key)
        if run and chosen in (None, run) and len(run._briefing.unheard(transcript.prompts)) > 1:
            # A whole turn has passed us by. If it had results, another process served it.
            if any(self._runs.get(_mark(transcript, one)) is not run for one in transcript.results):
                run.label(UNSEEN)
        elif run is None or chosen not in (None, run):
            earlier = [self._runs.get(_mark(transcript, call)) for call in transcript.results]
            last = next((one for one in reversed(earlier) if one), None)
            continued = (
                last if last and last._briefing.is_continued_by(transcript.prompts) else None
            )
            run = chosen or continued or self._kernel.run()
            # After a restart, say, the history holds results that this run never saw.
            if any(one is not run for one in earlier):
                run.label(UNSEEN)
        self._keep(key, run)
        return run

    def _keep(self, key: Hashable, run: Run | None) -> None:
        self._runs[key] = run
        self._runs.move_to_end(key)
        if len(self._runs) > _MAX_REMEMBERED:
            self._runs.popitem(last=False)


def _mark(transcript: Transcript, call_id: str) -> Hashable:
    return ("call", hash(tuple(transcript.prompts[:1])), call_id)
