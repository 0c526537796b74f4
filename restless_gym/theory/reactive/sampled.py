"""Whittle indices of many small arms side by side, for agents that sample a model at every step.

This is the route of pivoting.py with no branch, so it gives no verdict. Its chains must have no chance of 0,
unless there is a discount: elimination from the last state to the first then needs no row swaps.
"""

from typing import Any

import numpy as np

from restless_gym.jit.compiling import compiled, inlined
from restless_gym.jit.memory import aligned_zeros
from restless_gym.jit.vectors import WIDE, WIDTH, peek, poke, spread, where

ARMS_AT_ONCE = WIDTH


def whittle_workspace(n_states: int) -> np.ndarray:
    """The scratch array that `compiled_whittle_indices` needs."""
    return aligned_zeros((2 * n_states + 3, n_states, ARMS_AT_ONCE), float)


@compiled
def compiled_whittle_indices(
    transitions: np.ndarray, rewards: np.ndarray, discount: float, workspace: np.ndarray, indices: np.ndarray
) -> None:
    """Fill `indices[state, arm]` for `ARMS_AT_ONCE` arms. The arrays are contiguous, with the arm last.

    A `discount` of 1 is average reward, for which every chance must be above 0. It checks and allocates
    nothing. An arm that is not indexable gets the charges at which its states first come to rest.
    """
    n = len(indices)
    tableau, system, reward, plays = workspace[:n], workspace[n : 2 * n], workspace[-3], workspace[-2]
    for state in range(n):
        for target in range(n):
            # Values are taken relative to state 0, whose column carries the gain instead.
            weight = discount * (target > 0)
            played = weight * _at(transitions[1, state], target)
            _set(system[target], state, 1.0 * (state == target or target == 0) - played)
            _set(tableau[target], state, played - weight * _at(transitions[0, state], target))
        _set(reward, state, _at(rewards[1], state) - _at(rewards[0], state))
        _set(plays, state, spread(1.0, WIDE))
        _set(indices, state, spread(np.inf, WIDE))
    _solve(system, tableau)
    for target in range(n):
        _subtract(reward, 0.0 - _at(rewards[1], target), tableau[target], n)
    _rest_states(tableau, system, reward, plays, workspace[-1], indices)


@inlined
def _at(row: np.ndarray, state: int) -> Any:
    return peek(row, state * WIDTH, WIDE)


@inlined
def _set(row: np.ndarray, state: int, values: Any) -> None:
    poke(row, state * WIDTH, values)


@inlined
def _at_own(row: np.ndarray, states: Any) -> Any:
    """What the row holds at each arm's own state."""
    found = spread(0.0, WIDE)
    for state in range(len(row)):
        found = where(states == state, _at(row, state), found)
    return found


@inlined
def _subtract(row: np.ndarray, factor: Any, other: np.ndarray, count: int) -> None:
    for state in range(count):
        _set(row, state, _at(row, state) - factor * _at(other, state))


@inlined
def _solve(system: np.ndarray, sides: np.ndarray) -> None:
    n = len(system)
    for column in range(n - 1, -1, -1):
        scale = 1.0 / _at(system[column], column)
        for state in range(n):
            _set(system[column], state, scale * _at(system[column], state))
            _set(sides[column], state, scale * _at(sides[column], state))
        for row in range(n):
            if row != column:
                _subtract(sides[row], _at(system[row], column), sides[column], n)
                _subtract(system[row], _at(system[row], column), system[column], column)


@inlined
def _rest_states(
    tableau: np.ndarray,
    updates: np.ndarray,
    reward: np.ndarray,
    plays: np.ndarray,
    rested: np.ndarray,
    indices: np.ndarray,
) -> None:
    n = len(indices)
    for step in range(n):
        chosen, charge, column = spread(-1.0, WIDE), spread(np.inf, WIDE), updates[step]
        for state in range(n):
            root = _at(reward, state) / _at(plays, state)
            sooner = (_at(indices, state) == np.inf) & (_at(plays, state) > 0) & (root < charge)
            chosen, charge = where(sooner, state, chosen), where(sooner, root, charge)
        for state in range(n):
            _set(indices, state, where(chosen == state, charge, _at(indices, state)))
        if step == n - 1:
            return
        for target in range(n):
            for state in range(n):
                _set(column, state, where(chosen == target, _at(tableau[target], state), _at(column, state)))
        for earlier in range(step):
            _subtract(column, _at_own(column, _at(rested, earlier)), updates[earlier], n)
        scale = 1.0 / (1.0 + _at_own(column, chosen))
        for state in range(n):
            _set(column, state, scale * _at(column, state))
        _set(rested, step, chosen)
        _subtract(reward, _at_own(reward, chosen), column, n)
        _subtract(plays, _at_own(plays, chosen), column, n)
