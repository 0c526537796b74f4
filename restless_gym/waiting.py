"""A wait that lasts says what it is doing, once, and quick work says nothing.

The words are warnings of the logger "restless_gym", which Python writes to standard error.
"""

import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

QUIET_SECONDS = 1.5
# Work is named once it has taken this share of the quiet time, and is looked at this often within it.
_SHARE, _LOOKS = 1 / 3, 15
# Pieces of work with less than this between them are one wait.
_PAUSE_SECONDS = 1.0

#: Words such as "reading a table", a function that shows progress in its own way, or None for silence.
Doing = str | Callable[[], None] | None


class _Wait:
    def __init__(self) -> None:
        self.began = self.ended = monotonic()
        #: From the outermost piece of work to the innermost.
        self.doing: list[Doing] = []
        self._seconds: dict[str, float] = defaultdict(float)
        self._said: set[str] = set()
        self._said_at = self.began

    def watch(self, over: threading.Event) -> None:
        began = last = monotonic()
        while not over.wait(QUIET_SECONDS / _LOOKS):
            doing, now = self.doing.copy(), monotonic()
            if now - began >= QUIET_SECONDS and self._said_at < began:
                self._said.clear()  # This piece is a wait by itself, perhaps in another notebook cell.
            if doing and None not in doing:
                self._look(doing[-1], now - last, now - self.began)
            last = now

    def _look(self, doing: Doing, seconds: float, waited: float) -> None:
        if callable(doing):
            doing()
        elif doing and doing not in self._said:
            self._seconds[doing] += seconds
            if waited >= QUIET_SECONDS and self._seconds[doing] >= _SHARE * QUIET_SECONDS:
                self._said.add(doing)
                self._said_at = monotonic()
                logging.getLogger("restless_gym").warning("restless-gym is %s.", doing)


class _Latest(threading.local):
    wait: _Wait | None = None


_latest = _Latest()


@contextmanager
def waiting(doing: Doing) -> Iterator[None]:
    """Around work that may last, or as its decorator. The outermost starts a thread, for about 0.1 ms."""
    wait = _latest.wait
    if wait is None or (not wait.doing and monotonic() - wait.ended > _PAUSE_SECONDS):
        wait = _latest.wait = _Wait()
    with _watched(wait, wanted=doing is not None and not wait.doing):
        wait.doing.append(doing)
        try:
            yield
        finally:
            wait.doing.pop()
            wait.ended = monotonic()


@contextmanager
def _watched(wait: _Wait, wanted: bool) -> Iterator[None]:
    """The thread ends with the work, so that it writes to the right notebook cell and meets no fork."""
    if not wanted:
        yield
        return
    watcher = threading.Thread(target=wait.watch, args=(over := threading.Event(),), daemon=True)
    watcher.start()
    try:
        yield
    finally:
        over.set()
        watcher.join()
