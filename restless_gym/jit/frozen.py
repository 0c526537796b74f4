"""Compiling freezes the global values that a function reads. Users change theirs, so those are watched."""

import dis
import pickle
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from functools import cache
from types import CodeType, FunctionType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numba.extending import is_jitted

# Compiled functions that are not cached on disk, with what each read when last looked at.
_WATCHED: WeakKeyDictionary[Any, list[object]] = WeakKeyDictionary()


def watch(dispatcher: Any) -> None:
    values: list[Any] = list(_values_read(dispatcher.py_func))
    _WATCHED[dispatcher] = [_snapshot(value) for value in values]
    callees: list[Any] = [value for value in values if is_jitted(value)]
    for callee in callees:
        if callee not in _WATCHED and not callee.stats.cache_path and callee._can_compile:
            watch(callee)


def thaw() -> None:
    """If a value that a watched function reads has changed, have them all compiled again when called."""
    before = dict(_WATCHED)
    for dispatcher in before:
        watch(dispatcher)
    if any(_WATCHED[dispatcher] != values for dispatcher, values in before.items()):
        for dispatcher in list(_WATCHED):
            dispatcher._reset_overloads()


def _values_read(function: FunctionType) -> Iterator[object]:
    named, attributes = _names_read(function.__code__)
    values = [function.__globals__.get(name) for name in named]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # It is not yet assigned.
            values.append(cell.cell_contents)
    modules = set()
    for value in values:  # It grows, to reach `project.config.RATE`.
        if isinstance(value, ModuleType) and value not in modules:
            modules.add(value)
            values += map(vars(value).get, attributes)
        yield value


@cache
def _names_read(code: CodeType) -> tuple[list[str], list[str]]:
    """Its globals, and all its names, with those of its comprehensions and inner functions."""
    codes = [code]
    for outer in codes:
        codes += [inner for inner in outer.co_consts if isinstance(inner, CodeType)]
    steps = [step for each in codes for step in dis.get_instructions(each)]
    named = {step.argval for step in steps if step.opname == "LOAD_GLOBAL"}
    return list(named), list({name for each in codes for name in each.co_names})


def _snapshot(value: object) -> object:
    """Equal for as long as compiled code would see the same. Functions and classes count by identity."""
    if isinstance(value, tuple):
        return [type(value), *map(_snapshot, value)]
    if callable(value) or isinstance(value, Enum):
        return value
    plain = isinstance(value, int | float | complex | str | bytes | np.generic | np.ndarray)
    return pickle.dumps(value) if plain else None
