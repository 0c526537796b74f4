"""Work on a model that is done once, where every episode has the same arms."""

from collections.abc import Callable, Hashable
from typing import TypeVar, cast
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from restless_gym import NotApplicableError, Problem

Result = TypeVar("Result")

# The relaxation takes about 200 bytes for each state of each distinct arm.
_MOST_RELAXED = 5_000_000
_KEPT: WeakKeyDictionary[object, dict[Hashable, object]] = WeakKeyDictionary()


def once_for_arms(arms: object, name: Hashable, work: Callable[[], Result]) -> Result:
    """`work()`, kept for as long as the arms are. `name` holds whatever else it depends on."""
    kept = _KEPT.setdefault(arms, {})
    if name not in kept:
        kept[name] = work()
    return cast(Result, kept[name])


def table_for(
    problem: Problem, name: Hashable, work: Callable[[ArrayLike, np.ndarray], np.ndarray]
) -> np.ndarray:
    """`work(transitions, rewards)`, which has a row for each arm, and so serves them in any order."""
    arms, order = problem.arms.origin or (problem.arms, None)
    table = once_for_arms(arms, name, lambda: work(arms.transitions, arms.rewards))
    table.flags.writeable = False  # Other agents and episodes share it.
    return table if order is None else table[order]


def check_relaxation(name: str, problem: Problem) -> None:
    """Refuse arms that are too many to solve together."""
    n_kinds, n_states = problem.arms.n_kinds, problem.arms.n_states
    if n_kinds * n_states > _MOST_RELAXED:
        raise NotApplicableError(
            f"{name} solves for all arms together, and takes at most {_MOST_RELAXED // n_states:,} distinct "
            f"arms of {n_states:,} states; use fewer arms, or whittle"
        )
