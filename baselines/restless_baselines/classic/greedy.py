"""Greedy play with random exploration."""

from typing import NamedTuple

import numpy as np

from restless_baselines.classic.records import Arms, Averages, Payoffs, add_payoffs, new_averages
from restless_gym import (
    CompiledAgent,
    Gauging,
    Problem,
    Scorer,
    Search,
    argmax,
    draw_below,
    draw_uniform,
    inlined,
    real_number,
)


class _State(NamedTuple):
    record: Averages
    epsilon: float


@inlined
def _score(state: _State, t: int, noise: np.ndarray, scores: np.ndarray) -> None:
    exploring = draw_uniform(noise) < state.epsilon
    for arm in range(scores.size):
        scores[arm] = 0.0 if exploring else state.record.means[arm]


@inlined
def _choose(state: _State, t: int, noise: np.ndarray, scores: np.ndarray) -> int:
    if draw_uniform(noise) < state.epsilon:
        return draw_below(noise, scores.size) if scores.size > 1 else 0
    return argmax(state.record.means, noise)


@inlined
def _update(state: _State, t: int, arms: Arms, payoffs: Payoffs) -> None:
    add_payoffs(state.record, arms, payoffs)


class EpsilonGreedy(CompiledAgent):
    """Plays the best mean so far, or now and then a random arm.

    With chance `epsilon` it draws uniformly from all arms. Otherwise it plays an unplayed arm, or
    the largest mean pay-off. See Sutton and Barto (2018), section 2.2.
    """

    pair = Scorer(_score, _update, _choose)
    gauging = Gauging()
    search_space = {"epsilon": Search(0.005, 0.4, ceiling=1)}

    def __init__(self, epsilon: float = 0.1) -> None:
        self.epsilon = real_number("epsilon", epsilon, at_least=0, at_most=1)

    def start(self, problem: Problem) -> _State:
        return _State(new_averages(problem.n_arms), self.epsilon)
