"""Agents that know the model, and give each state of each arm a fixed priority."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from restless_baselines.model_based import myopic, whittle
from restless_baselines.reactive.shared_work import check_relaxation, table_for
from restless_gym import NotApplicableError, Problem, ReactingAgent, inlined, real_number, theory

_PART = 2048


@inlined
def _add_next_rewards(
    row_starts: np.ndarray,
    successors: np.ndarray,
    chances: np.ndarray,
    rewards: np.ndarray,
    gains: np.ndarray,
) -> None:
    n_states = gains.shape[1]
    for arm in range(len(gains)):
        for row in range(2 * n_states):
            expected = 0.0
            for entry in range(row_starts[row], row_starts[row + 1]):
                expected += chances[arm, entry] * rewards[arm, 0, successors[entry]]
            gains[arm, row % n_states] += expected if row >= n_states else -expected


def checked_discount(discount: float | None) -> float | None:
    return None if discount is None else real_number("discount", discount, at_least=0, at_most=1)


class Myopic(myopic.Myopic, ReactingAgent):
    """Knows the arms' law, and plays the best expected pay-off given all that it has seen.

    Arms that react often pay for a play only a step later, so there it plays the largest

        rewards[1, s] - rewards[0, s] + sum over s' of (P[1, s, s'] - P[0, s, s']) * rewards[0, s'].
    """

    def start_reacting(self, problem: Problem) -> np.ndarray:
        moves, rewards = problem.arms.transitions, problem.arms.rewards
        gains = rewards[:, 1] - rewards[:, 0]
        _add_next_rewards(moves.row_starts, moves.successors, moves.chances, rewards, gains)
        return gains


class Whittle(whittle.Whittle, ReactingAgent):
    """Knows the law of arms that react, or of two-state chains, and plays the largest Whittle indices.

    An index is the charge for playing at which resting becomes as good (Whittle, 1988). It is for average
    reward, unless the arms react and there is a `discount`. Arms that are not indexable are refused.
    """

    def __init__(self, discount: float | None = None) -> None:
        self.discount = checked_discount(discount)

    def start(self, problem: Problem) -> Any:
        if self.discount is not None:
            raise NotApplicableError("whittle takes a discount only on arms that react; leave it out")
        return super().start(problem)

    def start_reacting(self, problem: Problem) -> np.ndarray:
        def indices(transitions: Any, rewards: np.ndarray) -> np.ndarray:
            """A part at a time, since the arms are copied to be checked."""
            table = np.empty_like(rewards[:, 0])
            try:
                for part in (slice(first, first + _PART) for first in range(0, len(table), _PART)):
                    moves = replace(transitions, chances=transitions.chances[part])
                    table[part] = theory.whittle_indices(moves, rewards[part], self.discount)
                return table
            except NotApplicableError as error:
                raise NotApplicableError(
                    "whittle does not apply to arms that are not indexable; use lp-index or lp-update"
                ) from error

        return table_for(problem, ("whittle", self.discount), indices)


class LPIndex(ReactingAgent):
    """Knows arms that react, and plays by the priorities of Whittle's relaxation.

    Plays the largest Q(state, play) - Q(state, rest), at the one charge for playing under which the arms
    would use up the budget on average. It needs no indexability. See Gast, Gaujal and Yan (2024).
    """

    knows = "model"

    def __init__(self, discount: float | None = None) -> None:
        self.discount = checked_discount(discount)

    def start_reacting(self, problem: Problem) -> np.ndarray:
        check_relaxation("lp-index", problem)
        budget = problem.budget or 1
        indices = partial(theory.lp_indices, budget=budget, discount=self.discount, n_arms=problem.n_arms)
        return table_for(problem, ("lp-index", self.discount, budget), indices)
