"""Checks on users' values. Each returns the value in its plain form, or raises InputError."""

import inspect
import math
import reprlib
from collections.abc import Callable, Collection, Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np

from restless_gym.errors import InputError, unknown_name
from restless_gym.limits import MAX_PAYOFF, MAX_VALUES

_MOST_AXES = 8  # A list may hold itself.


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    """An integer from `low` to `high`. People type 1e6 for a million, so whole floats pass."""
    whole = isinstance(value, Integral) or (isinstance(value, Real) and float(value).is_integer())
    if isinstance(value, bool) or not whole or not low <= value <= high:
        raise InputError(f"{name} is {reprlib.repr(value)}; give a whole number from {low:,} to {high:,}")
    return int(value)


def real_number(
    name: str,
    value: Any,
    *,
    above: float = -math.inf,
    at_least: float = -math.inf,
    below: float = math.inf,
    at_most: float = math.inf,
) -> float:
    """A finite number within the given bounds."""
    number: Any = value if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if above < number < below and at_least <= number <= at_most and -1e300 < _float_or_inf(number) < 1e300:
        return float(number)
    bounds = {"above": above, "at least": at_least, "below": below, "at most": at_most}
    wanted = " and ".join(f"{word} {bound:g}" for word, bound in bounds.items() if math.isfinite(bound))
    raise InputError(f"{name} is {reprlib.repr(value)}; give a finite number {wanted}".rstrip())


def _float_or_inf(number: Any) -> float:
    try:
        return float(number)
    except OverflowError:
        return math.inf


def real_array(name: str, value: Any, ndim: int) -> np.ndarray:
    """A fresh float64 array of finite numbers with `ndim` axes."""
    check_length(name, value)
    try:
        array = np.array(value, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError):
        array = np.empty(0)
    if array.ndim != ndim or array.size == 0:
        wanted = "a list of " + "equally long lists of " * (ndim - 1) + "numbers"
        raise InputError(f"{name} is {reprlib.repr(value)}; give {wanted}")
    unusable = np.argwhere(~(np.abs(array) <= MAX_PAYOFF))
    if len(unusable):
        place = "".join(f"[{index}]" for index in unusable[0])
        raise InputError(
            f"{name}{place} is {array[tuple(unusable[0])]}; give finite numbers within ±{MAX_PAYOFF:g}"
        )
    return array


def claimed_shape(value: object) -> tuple[int, ...]:
    """The shape that `value` would have as an array, going by its first items.

    A range, a broadcast array or a list of one array can be far larger than the memory it takes, so count
    before copying.
    """
    shape: list[int] = []
    while isinstance(value, list | tuple | range) and value and len(shape) < _MOST_AXES:
        shape.append(len(value))
        value = value[0]
    return (*shape, *value.shape) if isinstance(value, np.ndarray) else tuple(shape)


def check_length(name: str, value: object, limit: int = MAX_VALUES) -> None:
    if (count := math.prod(claimed_shape(value))) > limit:
        raise InputError(f"{name} holds {count:,} numbers, past the limit of {limit:,}; give fewer")


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} is {reprlib.repr(value)}; give True or False")
    return bool(value)


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    """`value`, if it is among `choices`. Otherwise raises an InputError about the setting called `name`."""
    if not isinstance(value, str) or value not in choices:
        raise unknown_name(name, value, choices)
    return value


def keywords_of(function: Callable[..., Any]) -> list[str]:
    """The names that `function` takes as keywords."""
    parameters = inspect.signature(function).parameters.values()
    return [p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]


def known_keywords(kind: str, given: Iterable[str], valid: Collection[str]) -> None:
    for keyword in given:
        one_of(kind, keyword, valid)


def arm_number(action: Any, n_arms: int) -> int:
    """The arm that an action names. Compiled code checks no index, so every action passes here."""
    arm = action[()] if isinstance(action, np.ndarray) else action
    if isinstance(arm, bool) or not isinstance(arm, int | np.integer) or not 0 <= arm < n_arms:
        raise InputError(f"the action is {reprlib.repr(action)}; give an integer from 0 to {n_arms - 1}")
    return int(arm)


def arm_numbers(arms: Any, n_arms: int, budget: int) -> np.ndarray:
    """The arms played in one step under a budget."""
    numbers = np.asarray(arms)
    distinct = set(numbers.tolist()) if numbers.shape == (budget,) and numbers.dtype.kind in "iu" else set()
    if len(distinct) != budget or min(distinct) < 0 or max(distinct) >= n_arms:
        raise InputError(
            f"the arms played are {reprlib.repr(arms)}; "
            f"give {budget} different integers from 0 to {n_arms - 1}"
        )
    return numbers.astype(np.int64)
