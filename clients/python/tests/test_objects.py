import asyncio
import io
import itertools
import sqlite3
import threading
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

import httpx
import pytest
from conformance import SECRET

from writgate import Denied, Kernel, protect_tool

MASK = "[REDACTED:github]"


class Slotted:
    __slots__ = ("note", "unset")

    def __init__(self, note: str) -> None:
        self.note = note


class Exported:
    def __init__(self, note: str) -> None:
        self._note = note

    def to_dict(self) -> dict[str, str]:
        return {"note": self._note}


class Table:
    """As much of a pandas frame as is read, with a column's name used twice."""

    columns, index = ("note", "note"), (0,)

    def __init__(self, note: str) -> None:
        self._note = note

    def __len__(self) -> int:
        return 1

    def itertuples(self, **_: object) -> list[tuple[str, str]]:
        return [(self._note, "b")]


class Client:
    def keys(self) -> None:
        pytest.fail("it asked its server")

    def __getitem__(self, _: str) -> None: ...

    def to_dict(self, needed: int) -> None: ...


def row(note: str) -> sqlite3.Row:
    connection = sqlite3.connect(":memory:")
    connection.row_factory = sqlite3.Row
    return connection.execute("select 'a' note, ? note", [note]).fetchone()


@pytest.fixture
def through(safe: Kernel) -> Iterator[Any]:
    with safe.run():
        yield lambda value: protect_tool(lambda: value, kernel=safe, name="get_value")()


@pytest.mark.parametrize(
    ("make", "read"),
    [
        (row, lambda shown: shown["note_1"]),
        (Slotted, lambda shown: shown["note"]),
        (Exported, lambda shown: shown["note"]),
        (Table, lambda shown: shown[0]["note"]),
        (io.StringIO, lambda shown: shown.read()),
        (lambda note: io.BytesIO(note.encode()), lambda shown: shown.read().decode()),
        (lambda note: ElementTree.XML(f"<a><b>{note}</b></a>"), lambda shown: shown[1]["b"]),
        (lambda note: httpx.Response(200, text=note), lambda shown: shown["content"]),
    ],
)
def test_an_object_is_masked_and_a_clean_one_kept(through: Any, make: Any, read: Any) -> None:
    shown, clean = through(make(SECRET)), make("a")
    assert read(shown) == MASK and SECRET not in str(shown)
    assert through(clean) is clean


def test_reading_a_buffer_does_not_use_it_up(through: Any) -> None:
    assert through(io.StringIO("a")).read() == "a"


@pytest.mark.parametrize(("note", "shown"), [(SECRET, MASK), ("a", "a")])
def test_a_generator_inside_a_result_is_read(
    safe: Kernel, through: Any, note: str, shown: str
) -> None:
    async def get_rows() -> Any:
        thread = threading.get_ident()
        return {"rows": (note for _ in "a" if threading.get_ident() == thread)}

    assert next(through({"rows": [(one for one in [note])]})["rows"][0]) == shown
    assert list(asyncio.run(protect_tool(get_rows, kernel=safe)())["rows"]) == [shown]


def test_a_handle_passes_both_ways_untouched(safe: Kernel) -> None:
    connection, closed = sqlite3.connect(":memory:"), io.StringIO()
    closed.close()
    cursor = connection.execute("select 1")
    context = {"all": [connection, cursor, closed, Client(), itertools.count(), threading.Lock()]}
    with safe.run():
        assert protect_tool(lambda it: it, kernel=safe, name="get_it")(context) is context
    assert cursor.fetchall() == [(1,)]


def test_an_argument_is_checked_inside_its_object(kernel: Kernel) -> None:
    class Letter:
        __slots__ = ("to",)

    send, letter = protect_tool(lambda letter: "sent", name="send_email"), Letter()
    with kernel.run("Write to bob@example.org") as run:
        run.label("email")
        letter.to = "bob@example.org"
        assert send(letter) == "sent"
        letter.to = "eve@evil.test"
        with pytest.raises(Denied, match="provenance"):
            send(letter)
