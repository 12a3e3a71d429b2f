import io
import itertools
import sqlite3
import threading
from collections.abc import Iterator
from typing import Any
from xml.dom import minidom
from xml.etree import ElementTree

import httpx
import pytest
import requests
from conformance import SECRET

from writgate import Denied, Kernel, protect_tool

MASK = "[REDACTED:github]"


class Slotted:
    __slots__ = ("note", "unset")

    def __init__(self, note: str) -> None:
        self.note = note


class Log(io.StringIO):
    def __init__(self, text: str, note: str) -> None:
        super().__init__(text)
        self.note = note


class DataFrame:
    """As much of a pandas frame as is read, with a column's name used twice."""

    __module__ = "pandas"
    columns, index, shape, size = ("note", "note"), (0,), (1, 2), 2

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

    def to_dict(self) -> None:
        pytest.fail("it ran a query")

    def getvalue(self) -> None:
        pytest.fail("it was taken for a buffer")


def tree(note: str) -> ElementTree.Element:
    return ElementTree.XML(f"<a><b>{note}</b></a>")


def response(note: str) -> httpx.Response:
    made = httpx.Response(200, text=note)
    assert made.text == note
    return made


def fetched(note: str) -> requests.Response:
    made = requests.Response()
    made._content, made.connection = note.encode(), requests.adapters.HTTPAdapter()
    return made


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
        (lambda note: Log("a", note), lambda shown: shown["note"]),
        (lambda note: Log(note, "a"), lambda shown: shown["content"]),
        (DataFrame, lambda shown: shown[0]["note"]),
        (io.StringIO, lambda shown: shown.read()),
        (lambda note: io.BytesIO(note.encode()), lambda shown: shown.read().decode()),
        (tree, lambda shown: shown[1]["b"]),
        (response, lambda shown: shown.text),
        (fetched, lambda shown: shown.text),
    ],
)
def test_an_object_is_masked_and_a_clean_one_kept(through: Any, make: Any, read: Any) -> None:
    shown, clean = through(make(SECRET)), make("a")
    assert read(shown) == MASK and SECRET not in str(shown)
    assert through(clean) is clean


def test_reading_a_buffer_does_not_use_it_up(through: Any) -> None:
    assert through(io.StringIO("a")).read() == "a"


@pytest.mark.parametrize("make", [io.StringIO, DataFrame, tree, response])
def test_reading_an_object_never_gets_it_cut(through: Any, make: Any) -> None:
    many = [make("word " * 8_000) for _ in range(6)]
    for value in (make("word " * 50_000), many, ["word " * 35_000, many[0]]):
        assert through(value) is value
    assert through([make("word " * 12_000), small := make(SECRET)])[1] is not small


@pytest.mark.parametrize("make", [DataFrame, tree, response])
def test_data_in_an_argument_is_not_taken_for_a_destination(safe: Kernel, make: Any) -> None:
    count = protect_tool(lambda data: 1, kernel=safe, name="get_count")
    with safe.run():
        assert count(make("http://localhost:3000/a")) == 1
        with pytest.raises(Denied):
            count({"url": "http://localhost:3000/a"})


def test_a_generator_inside_a_result_is_left_alone(through: Any) -> None:
    result = {"ids": (number for number in itertools.count())}
    assert through(result) is result and next(result["ids"]) == 0


def test_a_handle_passes_both_ways_untouched(safe: Kernel) -> None:
    connection, closed = sqlite3.connect(":memory:"), io.StringIO()
    closed.close()
    cursor = connection.execute("select 1")
    context = {"all": [connection, cursor, closed, Client(), itertools.count(), threading.Lock()]}
    context["all"].append(minidom.parseString("<a><b/></a>"))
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
