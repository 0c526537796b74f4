"""Finite Markov chains: checks on a transition matrix, and its stationary law."""

from typing import Any

import numpy as np

from restless_gym.checks import real_array
from restless_gym.errors import InputError
from restless_gym.limits import MAX_STATES

# Passes rows typed to three decimals, such as six times 0.167, but not a slip such as 0.9 and 0.09.
ROUNDING = 2.5e-3
PANEL = 64


def transition_matrix(name: str, value: Any) -> np.ndarray:
    """A square matrix whose row x is the law of the state after x, with rounding taken out of its sums."""
    matrix = real_array(name, value, ndim=2)
    rows, columns = matrix.shape
    if rows != columns:
        raise InputError(f"{name} has {rows} rows of {columns}; give a square matrix, one row a state")
    if rows > MAX_STATES:
        raise InputError(f"{name} has {rows:,} states; give at most {MAX_STATES:,}")
    if matrix.min() < 0:
        row, column = np.argwhere(matrix < 0)[0]
        raise InputError(
            f"{name}[{row}][{column}] is {matrix[row, column]:g}; give probabilities, from 0 to 1"
        )
    totals = matrix.sum(axis=1)
    if (wrong := np.flatnonzero(np.abs(totals - 1) > ROUNDING)).size:
        transposed = np.abs(matrix.sum(axis=0) - 1).max() <= ROUNDING
        fix = "its columns do sum to 1, so pass the transpose" if transposed else "divide each row by its sum"
        raise InputError(f"row {wrong[0]} of {name} sums to {totals[wrong[0]]:g}, not 1; {fix}")
    return matrix / totals[:, None]


def check_ergodic(transition: np.ndarray, name: str = "the chain") -> None:
    """Refuse a reducible or periodic chain: neither forgets its start, so neither mixes."""
    moves = transition > 0
    if moves.all():
        return
    steps = _steps_from_first(moves)
    for distance, route in ((steps, "0 to state {}"), (_steps_from_first(moves.T), "{} to state 0")):
        if distance.min() < 0:
            raise InputError(
                f"{name} is reducible: it can never go from state {route.format(distance.argmin())}; "
                "give that move a positive probability, or drop the states that it leaves for good"
            )
    origins, targets = np.nonzero(moves)
    period = np.gcd.reduce(steps[origins] + 1 - steps[targets])
    if period > 1:
        raise InputError(
            f"{name} is periodic, with period {period}, so it never mixes; "
            "give some state a positive probability of staying put"
        )


def _steps_from_first(moves: np.ndarray) -> np.ndarray:
    """The fewest moves from state 0 to each state, or -1 where there is no way."""
    steps = np.full(len(moves), -1)
    frontier = np.arange(len(moves)) == 0
    distance = 0
    while frontier.any():
        steps[frontier] = distance
        frontier = moves[frontier].any(axis=0) & (steps < 0)
        distance += 1
    return steps


def stationary_law(transition: np.ndarray) -> np.ndarray:
    """The stationary law of an irreducible chain, by Grassmann, Taksar and Heyman's elimination.

    It subtracts nothing and never reads the diagonal, so it keeps full precision on chains so
    sticky that 1 - P[x, x] rounds to 0.
    """
    reduced = _eliminate_states(transition)
    law = np.ones(len(reduced))
    for state in range(1, len(law)):
        law[state] = law[:state] @ reduced[:state, state]
        law[: state + 1] /= law[: state + 1].sum()
    return law


def _eliminate_states(transition: np.ndarray) -> np.ndarray:
    """Remove states from the last down, a panel at a time so that most work is one matrix product."""
    reduced = np.array(transition, dtype=np.float64)
    for top in range(len(reduced), 1, -PANEL):
        low = max(top - PANEL, 1)
        for state in range(top - 1, low - 1, -1):
            gone = slice(state + 1, top)
            reduced[state, :state] += reduced[state, gone] @ reduced[gone, :state]
            reduced[:state, state] += reduced[:state, gone] @ reduced[gone, state]
            reduced[:state, state] /= reduced[state, :state].sum()
        reduced[:low, :low] += reduced[:low, low:top] @ reduced[low:top, :low]
    return reduced
