"""Chores, such as starting an episode, run as plain Python until there are enough of them to repay compiling.

The source is the same either way. It may use only arithmetic that NumPy and numba round alike, other such
functions, and `copy_over`.
"""

from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any, TypeVar

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import is_jitted, lower_builtin, type_callable

# Python takes some microseconds an item, so these cost about as much as loading cached machine code.
_MOST_ITEMS = 1024
_items: dict[object, int] = {}

Function = TypeVar("Function", bound=Callable[..., Any])


def for_items(function: Function, items: int) -> Function:
    """The compiled `function`, or its source while this process has given it few items to work on."""
    if (done := _items.get(function, 0)) > _MOST_ITEMS:
        return function
    _items[function] = done + items
    return function if done + items > _MOST_ITEMS else interpreted(function)


@cache
def interpreted(function: Any) -> Any:
    """A compiled function as plain Python, with all that it calls."""
    if not is_jitted(function):
        return function
    code, names = function.py_func.__code__, function.py_func.__globals__
    callees = {
        name: interpreted(names[name]) for name in names.keys() & code.co_names if is_jitted(names[name])
    }
    return FunctionType(code, names | callees)


def copy_over(target: np.ndarray, source: np.ndarray, count: int) -> None:
    """Copy the first `count` numbers between contiguous arrays of one type, from Python or compiled code."""
    target.reshape(-1)[:count] = source.reshape(-1)[:count]


@type_callable(copy_over)
def _type_of_copy(context: Any) -> Callable[..., Any]:
    def typer(target: Any, source: Any, count: Any) -> Any:
        return types.void if target.dtype == source.dtype and target.layout == source.layout == "C" else None

    return typer


@lower_builtin(copy_over, types.Array, types.Array, types.int64)
def _copy(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    target, source = (context.make_array(signature.args[i])(context, builder, arguments[i]) for i in (0, 1))
    cgutils.raw_memcpy(builder, target.data, source.data, arguments[2], signature.args[0].dtype.bitwidth // 8)
    return context.get_dummy_value()
