"""numba works out what `a + b` means by trying every rule in turn, several times for each use.

For plain numbers and vectors the answer never changes, so it is kept. That saves a twelfth of compiling.
It searches as vainly for `__array__` at each use of an array, so that is given its obvious answer.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from numba import types
from numba.extending import lower_builtin

from restless_gym.jit.vectors import Vector

_Function: Any = types.Function
_resolve = _Function.get_call_type


@contextmanager
def remembering_operators() -> Iterator[None]:
    before, _Function.get_call_type = _Function.get_call_type, _call_type
    try:
        yield
    finally:
        _Function.get_call_type = before


def _call_type(
    function: Any, context: object, args: tuple[types.Type, ...], kws: dict[str, object]
) -> object:
    plain = all(isinstance(kind, types.Number | types.Boolean | Vector) for kind in args)
    if plain and not kws and getattr(function.typing_key, "__module__", None) == "_operator":
        return _operator_type(function, context, tuple(args))
    return _resolve(function, context, args, kws)


@cache
def _operator_type(function: object, context: object, args: tuple[types.Type, ...]) -> object:
    return _resolve(function, context, args, {})


@lower_builtin("__array__", types.Array)
def _array_itself(context: object, builder: object, signature: object, arguments: tuple[object]) -> object:
    return arguments[0]
