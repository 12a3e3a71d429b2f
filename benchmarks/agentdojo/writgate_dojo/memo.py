"""A store for what is slow to compute and depends only on AgentDojo and this package."""

import hashlib
import pickle
import sqlite3
import sys
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Self, TypeVar, cast

T = TypeVar("T")


class Memo:
    """Remembers values by key. It never holds a verdict: the binary is asked on every run."""

    def __init__(self, database: Path | str = ":memory:") -> None:
        self._db = sqlite3.connect(database, isolation_level=None, timeout=60)
        self._db.execute("PRAGMA journal_mode = WAL")
        self._db.execute("PRAGMA synchronous = OFF")
        self._db.execute("CREATE TABLE IF NOT EXISTS memo (key BLOB PRIMARY KEY, value BLOB)")

    @classmethod
    def in_folder(cls, folder: Path) -> Self:
        """Opens the store for this version of the code, and removes those of other versions."""
        folder.mkdir(parents=True, exist_ok=True)
        name = f"memo-{_fingerprint()}.db"
        for path in folder.glob("memo-*.db*"):
            if not path.name.startswith(name):
                path.unlink(missing_ok=True)
        return cls(folder / name)

    def get(self, key: object, compute: Callable[[], T]) -> T:
        """The value stored under `repr(key)`, computed if there is none."""
        digest = hashlib.sha256(repr(key).encode()).digest()
        row = self._db.execute("SELECT value FROM memo WHERE key = ?", (digest,)).fetchone()
        if row is not None:
            return cast(T, pickle.loads(row[0]))
        value = compute()
        self._db.execute("INSERT OR REPLACE INTO memo VALUES (?, ?)", (digest, pickle.dumps(value)))
        return value

    def close(self) -> None:
        """Closes the store."""
        self._db.close()


def _fingerprint() -> str:
    digest = hashlib.sha256(f"{sys.version} {version('agentdojo')} {version('pydantic')}".encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:16]
