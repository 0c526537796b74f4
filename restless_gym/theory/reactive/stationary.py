"""The relaxation with no horizon, in which the budget need only hold on average.

It is solved through its dual, where the arms part, so its cost is linear in the number of arms.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from restless_gym.jit.compiling import compiled
from restless_gym.theory.reactive.charge import Line, search_over
from restless_gym.theory.reactive.charged import (
    Solver,
    evaluate,
    ill_conditioned,
    interest_of,
    optimise,
    solver_for,
)
from restless_gym.theory.reactive.elimination import Moves
from restless_gym.theory.reactive.problem import Allocation, checked_allocation
from restless_gym.waiting import waiting


@waiting("computing LP indices")
def lp_indices(
    transitions: ArrayLike,
    rewards: ArrayLike,
    budget: float,
    discount: float | None = None,
    start: ArrayLike | None = None,
    at_most: bool = False,
    n_arms: int | None = None,
) -> np.ndarray:
    """`priorities[arm, state]`: Q(state, play) - Q(state, rest) at the charge that solves `lp_bound`.

    They are positive where the relaxed policy plays, and need no indexability (Gast, Gaujal and Yan, 2024).
    For average reward Q is built on the bias, so they are finite on multichain arms too.
    """
    problem = checked_allocation(transitions, rewards, budget, discount, start, at_most, n_arms)
    priorities = solve_stationary(problem)[1]
    return priorities if problem.arms.stacked else priorities[0]


class _Work(NamedTuple):
    """Each arm goes on from its policy at the last charge, so most need no new evaluation."""

    moves: Moves
    rewards: np.ndarray
    interest: float
    counts: np.ndarray
    best_start: bool
    solver: Solver
    #: The solver's arrays for each kind of arm. A policy of -1 has not been evaluated.
    policies: np.ndarray
    lines: np.ndarray
    worth: np.ndarray
    relative: np.ndarray


def solve_stationary(problem: Allocation) -> tuple[float, np.ndarray]:
    """The bound, and the advantage of playing in each `[kind, state]` at its charge."""
    arms, scale, counts = problem.arms, problem.scale, problem.counts
    work = _Work(
        Moves(arms.transitions.row_starts, arms.transitions.successors, arms.transitions.chances),
        arms.rewards.reshape(arms.n_kinds, -1) / scale,
        interest_of(problem.discount),
        counts,
        problem.best_start,
        solver_for(arms),
        np.full(counts.shape, -1),
        *(np.zeros((*counts.shape, width)) for width in (4, 2, 2)),
    )
    rate, charge = _least_bound(work, float(problem.budget), float(arms.n_arms), problem.at_most)
    if np.isnan(rate + _solve_arms(work, charge)[0][0]):
        raise ill_conditioned()
    steps = 1 / (1 - problem.discount) if problem.discount < 1 else 1
    return scale * rate * steps, scale * (work.relative[..., 0] - charge * work.relative[..., 1])


@compiled
def _solve_arms(work: _Work, charge: float) -> tuple[Line, Line]:
    moves, rewards, interest, counts, best_start, solver, policies, lines, worth, relative = work
    reward = plays = 0.0
    for arm in range(len(rewards)):
        own, value, best = Moves(moves.row_starts, moves.successors, moves.chances[arm]), worth[arm], 0
        kept = Solver(
            solver.factors, policies[arm], lines[arm], value, relative[arm], solver.term, solver.spare
        )
        if policies[arm, 0] < 0:
            for state in range(len(value)):
                policies[arm, state] = state
            evaluate(own, rewards[arm], interest, kept)
        if optimise(own, rewards[arm], interest, charge, 0.0, kept) == np.inf:
            return (np.nan, np.nan), (np.nan, np.nan)
        for state in range(len(value)):
            if value[state, 0] - charge * value[state, 1] > value[best, 0] - charge * value[best, 1]:
                best = state
        for state in range(len(value)):
            start = best if best_start else state
            reward += counts[arm, state] * value[start, 0]
            plays += counts[arm, state] * value[start, 1]
    return (reward, plays), (reward, plays)


_least_bound = search_over(_solve_arms)
