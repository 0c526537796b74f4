"""Nearly greedy play on recent pay-offs."""

import math
from typing import NamedTuple

import numpy as np

from restless_baselines.classic.records import Arms, Averages, Payoffs, add_discounted, new_averages
from restless_gym import CompiledAgent, Gauging, Problem, Scorer, Search, draw_normal, inlined, real_number

_LEAST_COUNT = 0.001


class _State(NamedTuple):
    record: Averages
    discount: float
    width: float


@inlined
def _score(state: _State, t: int, noise: np.ndarray, scores: np.ndarray) -> None:
    record = state.record
    for arm in range(scores.size):  # Without the draws, the next loop is vectorised.
        scores[arm] = draw_normal(noise)
    for arm in range(scores.size):
        spread = record.spreads[arm] / math.sqrt(1 + _LEAST_COUNT * record.spreads[arm] ** 2)
        scores[arm] = record.means[arm] + state.width * spread * scores[arm]


@inlined
def _update(state: _State, t: int, arms: Arms, payoffs: Payoffs) -> None:
    add_discounted(state.record, arms, payoffs, state.discount)


class Recency(CompiledAgent):
    """Plays the best recent mean, blurred by a capped amount of noise.

    Plays every arm once, then the arm maximising

        weighted mean[k] + width * (a standard normal) / sqrt(count[k] + 0.001),

    with pay-offs weighted and counted as in `d-ucb`. The floor under the count caps the noise on a
    neglected arm, so a short memory makes the rule nearly greedy, where `d-ucb` and `d-thompson` would
    explore without end. It is a heuristic, with no regret bound.
    """

    pair = Scorer(_score, _update)
    gauging = Gauging()
    search_space = {"memory": Search(2, 512, floor=1.25), "width": Search(0.002, 0.5)}

    def __init__(self, memory: float = 8.0, width: float = 0.02) -> None:
        self.memory = real_number("memory", memory, above=1)
        self.width = real_number("width", width, at_least=0, at_most=1e100)

    def start(self, problem: Problem) -> _State:
        return _State(new_averages(problem.n_arms), 1 - 1 / self.memory, self.width)
