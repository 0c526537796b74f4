"""Whittle indices and indexability."""

import numpy as np
from numpy.typing import ArrayLike

from restless_gym.errors import NotApplicableError
from restless_gym.jit.compiling import compiled
from restless_gym.processes.reactive.arms import Arms, checked_arms
from restless_gym.theory.reactive.chains import HIGHEST_DISCOUNT, has_chains, indices_on_chains
from restless_gym.theory.reactive.charged import (
    PLAYS,
    Solver,
    crossing,
    evaluate,
    ill_conditioned,
    interest_of,
    optimise,
    solver_for,
)
from restless_gym.theory.reactive.elimination import Moves
from restless_gym.theory.reactive.pivoting import (
    INDEXABLE,
    NOT_INDEXABLE,
    UNDECIDED,
    large_arm_indices,
    small_arm_indices,
)
from restless_gym.theory.reactive.problem import checked_discount
from restless_gym.waiting import waiting

LARGE = 80
BLOCK_VALUES = 1 << 18
# A change of action over a range of charges this narrow is a tie.
NARROW = 1e-9
# An index that rounding may have moved this far is refused.
BLURRED = 1e-4


@waiting("computing Whittle indices")
def whittle_indices(transitions: ArrayLike, rewards: ArrayLike, discount: float | None = None) -> np.ndarray:
    """`indices[arm, state]`: the charge for playing at which resting becomes best.

    The axes are `transitions[arm, action, state, next]` and `rewards[arm, action, state]`; one arm needs no
    first axis. With no `discount` they are for average reward: the limit as the discount tends to 1, which
    is infinite where one action changes the long-run average for good. It refuses arms with no index.
    """
    arms = checked_arms(transitions, rewards)
    indices, indexable = _indices(arms, checked_discount(discount))
    if not indexable.all():
        raise NotApplicableError(
            f"{f'arm {indexable.argmin()}' if arms.stacked else 'the arm'} is not indexable for "
            f"{'average reward' if discount is None else f'discount {discount}'}: as the charge rises, "
            "a state rests and then plays again; use lp_indices, or a smaller discount"
        )
    return indices if arms.stacked else indices[0]


@waiting("testing indexability")
def is_indexable(
    transitions: ArrayLike, rewards: ArrayLike, discount: float | None = None
) -> bool | np.ndarray:
    """Whether the set of states where resting is best only grows with the charge, for each arm."""
    arms = checked_arms(transitions, rewards)
    indexable = _indices(arms, checked_discount(discount))[1]
    return indexable if arms.stacked else bool(indexable[0])


def _indices(arms: Arms, discount: float) -> tuple[np.ndarray, np.ndarray]:
    n, moves = arms.n_states, arms.transitions
    indices, verdicts = np.empty((arms.n_kinds, n)), np.full(arms.n_kinds, UNDECIDED)
    if has_chains(moves) and not HIGHEST_DISCOUNT < discount < 1:
        indices_on_chains(moves, arms.rewards, discount, indices, verdicts)
    elif n < LARGE:
        width, workspace = BLOCK_VALUES // n**2, np.zeros((2 * n + 3, n))
        for first in range(0, arms.n_kinds, width):
            block = slice(first, first + width)
            small_arm_indices(
                moves.dense(block), arms.rewards[block], discount, workspace, indices[block], verdicts[block]
            )
    elif len(moves.successors) > 4 * n:  # On sparser arms policy iteration is the quicker.
        for arm in range(arms.n_kinds):
            dense = moves.dense(slice(arm, arm + 1))[0]
            verdicts[arm] = large_arm_indices(dense, arms.rewards[arm], discount, indices[arm])
    if undecided := np.flatnonzero(verdicts == UNDECIDED).tolist():
        solver = solver_for(arms)
        for arm in undecided:
            scale = np.abs(arms.rewards[arm]).max() or 1.0
            own = Moves(moves.row_starts, moves.successors, moves.chances[arm])
            paid = arms.rewards[arm].ravel() / scale
            verdicts[arm] = _follow_charge(own, paid, interest_of(discount), solver, indices[arm])
            if verdicts[arm] == UNDECIDED:
                raise ill_conditioned()
            indices[arm] *= scale
    return indices + 0.0, verdicts == INDEXABLE


@compiled
def _follow_charge(
    moves: Moves, rewards: np.ndarray, interest: float, solver: Solver, indices: np.ndarray
) -> int:
    """Follow the best policy through every charge at which it changes."""
    rows, lines = solver.rows, solver.lines
    n = len(rows)
    for state in range(n):
        rows[state], indices[state] = n + state, np.inf
    evaluate(moves, rewards, interest, solver)
    charge, slack, narrow = -np.inf, 0.0, NARROW
    for _ in range(20 * n):
        narrow = max(narrow, 10 * optimise(moves, rewards, interest, charge, slack, solver))
        if narrow == np.inf or slack > BLURRED * (1 + abs(charge)):
            break
        following, its_slack = np.inf, 0.0
        for state in range(n):
            if lines[state, PLAYS] != 0 and (lines[state, PLAYS] > 0) == (rows[state] >= n):
                root, error = crossing(lines, state)
                if root + error < following + its_slack:
                    following, its_slack = root, error
        for state in range(n):
            if rows[state] < n:
                indices[state] = min(indices[state], charge)
            elif charge - indices[state] <= narrow * (1 + abs(charge)):
                indices[state] = np.inf
            elif indices[state] < np.inf and following - charge > narrow * (1 + abs(charge)):
                return NOT_INDEXABLE
        if following == np.inf:
            return INDEXABLE
        charge, slack = following, its_slack
    return UNDECIDED
