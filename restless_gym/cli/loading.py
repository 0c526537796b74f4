"""Importing the heavy libraries, in a process that ends with the command."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from restless_gym.waiting import waiting

# With Python's default of 700 new objects, searches for garbage take a twentieth of the time of compiling.
_OBJECTS_BETWEEN_SEARCHES = 10_000


@contextmanager
def loading() -> Iterator[None]:
    """Libraries hold no garbage. Searching them for it, now and at exit, takes a fifth of a short run.

    Users' code must be loaded later, so that the files which it leaves open are still closed at exit.
    """
    gc.disable()
    try:
        with waiting("loading its libraries"):
            yield
    finally:
        gc.freeze()
        gc.set_threshold(_OBJECTS_BETWEEN_SEARCHES)
        gc.enable()
