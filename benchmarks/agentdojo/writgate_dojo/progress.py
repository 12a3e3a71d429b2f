"""Progress on stderr."""

import sys
import time

_SECONDS_BETWEEN_LOG_LINES = 10


class Progress:
    """One line that rewrites itself on a terminal, and an occasional line in a log."""

    def __init__(self, label: str) -> None:
        self._label = label
        self._started = self._logged = time.monotonic()

    def __call__(self, done: int, total: int) -> None:
        now = time.monotonic()
        line = f"{self._label}: {done}/{total} user tasks, {now - self._started:.0f} s"
        if sys.stderr.isatty():
            print(f"\r{line}", end="\n" if done == total else "", file=sys.stderr, flush=True)
        elif done == total or now - self._logged >= _SECONDS_BETWEEN_LOG_LINES:
            self._logged = now
            print(line, file=sys.stderr, flush=True)
