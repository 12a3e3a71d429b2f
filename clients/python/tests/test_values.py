import datetime
import decimal
import enum
import random
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pytest
from conformance import SECRET
from pydantic import BaseModel

from writgate import Kernel, WritgateError, protect_tool

MASK = "[REDACTED:github]"
BIG = 2**64 + 1
DAY = datetime.date(2030, 1, 2)
IMAGE = random.Random(1).randbytes(1 << 20)


@dataclass(frozen=True, slots=True)
class Record:
    note: str
    day: datetime.date = DAY
    number: int = BIG


class Pair(NamedTuple):
    note: str
    day: datetime.date = DAY


class Model(BaseModel):
    note: str
    day: datetime.date = DAY


class Opaque:
    def __init__(self, note: str) -> None:
        self._note = note

    def __repr__(self) -> str:
        return self._note


@pytest.fixture
def through(safe: Kernel) -> Iterator[Any]:
    with safe.run():
        yield lambda value: protect_tool(lambda: value, kernel=safe, name="get_value")()


VALUES = [
    None,
    "",
    "lone \ud800 and 天気",
    b"text",
    IMAGE,
    bytearray(b"\0\xff"),
    BIG,
    -(10**5000),
    [0.1, 1e300, -0.0, float("nan"), float("inf")],
    datetime.datetime(2030, 1, 2, tzinfo=datetime.timezone.utc),
    datetime.timedelta(days=1),
    decimal.Decimal("1.10"),
    uuid.UUID(int=5),
    Path("a/b"),
    enum.Enum("Colour", "RED").RED,
    {1: "a", "1": "b", (2, 3): {4}, None: DAY},
    Record("a"),
    Pair("a"),
    Model(note="a"),
    Opaque("a"),
    object(),
]


@pytest.mark.parametrize("value", VALUES, ids=lambda value: type(value).__name__)
def test_a_clean_result_is_the_very_object(through: Any, value: Any) -> None:
    assert through(value) is value


@pytest.mark.parametrize(
    "make",
    [
        Record,
        Pair,
        lambda note: Model(note=note),
        lambda note: note.encode(),
        lambda note: IMAGE[:999] + b"\0" + note.encode() + b"\0" + IMAGE[999:2000],
        lambda note: {7: (DAY, BIG, b"\xff", [Record(note)]), note: 1},
    ],
)
def test_a_mask_changes_nothing_else(through: Any, make: Any) -> None:
    original = make(SECRET)
    shown = through(original)
    assert shown == make(MASK) and type(shown) is type(original) and original == make(SECRET)


def test_an_opaque_object_with_a_secret_is_replaced_by_its_masked_text(through: Any) -> None:
    assert through(Opaque(SECRET)) == MASK


def test_a_cycle_does_not_lead_back_to_the_secret(through: Any) -> None:
    clean, loop = {"note": "a"}, {"note": SECRET}
    clean["inner"], loop["inner"] = {"up": clean}, {"up": loop}
    assert through(clean) is clean
    assert SECRET not in repr(through(loop))


def test_a_result_beyond_the_sidecars_limit_is_cut_and_not_lost(through: Any) -> None:
    shown = through({"day": DAY, "text": "word " * (2 << 20)})
    assert shown["day"] == DAY and 1000 < len(shown["text"]) < 300_000 and "cut" in shown["text"]


def test_a_result_of_too_many_values_is_cut_and_not_lost(through: Any) -> None:
    shown = through({"day": DAY, "samples": [0] * 1_100_000})
    assert shown["day"] == DAY and shown["samples"][:9] == [0] * 9


def test_a_result_that_is_too_deep_is_withheld(through: Any) -> None:
    deep: list[Any] = []
    for _ in range(100):
        deep = [deep]
    with pytest.raises(WritgateError, match="nested more than 60"):
        through(deep)
