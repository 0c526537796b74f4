"""Agents that know the law of Gaussian arms, and track each arm with a Kalman filter."""

import math
from functools import lru_cache
from typing import NamedTuple, cast

import numpy as np

from restless_baselines.classic.records import Arms, Payoffs
from restless_baselines.model_based.kalman_filter import (
    Beliefs,
    are_alike,
    start_beliefs,
    update_alike,
    update_beliefs,
)
from restless_gym import (
    CompiledAgent,
    Problem,
    Scorer,
    Search,
    draw_normal,
    inlined,
    pick_highest,
    real_number,
)
from restless_gym.processes import GaussianArms, Kernel

# Lifetimes are tabulated for news from exp(-_LOG_RANGE) to 1, at _PER_LOG points to each factor of e.
_LOG_RANGE = 12
_PER_LOG = 4
# An arm this many standard deviations of news from its rival has no chance worth computing.
_FAR = 5.0
# With this many arms, it pays to rule most out by a bound.
_MANY_ARMS = 16


class _State(NamedTuple):
    beliefs: Beliefs
    width: float
    horizon: int = 0
    lifetimes: np.ndarray = np.empty((0, 0))  # [model, size of news]
    longest: float = 0.0  # of the lifetimes
    leaders: np.ndarray = np.empty(0, np.int64)  # room for the `budget` best forecasts


@inlined
def _update(state: _State, t: int, arms: Arms, payoffs: Payoffs) -> None:
    update_beliefs(state.beliefs, t, arms, payoffs)


@inlined
def _update_alike(state: _State, t: int, arms: Arms, payoffs: Payoffs) -> None:
    update_alike(state.beliefs, arms, payoffs)


@inlined
def _score_greedily(state: _State, t: int, noise: np.ndarray, scores: np.ndarray) -> None:
    for arm in range(scores.size):
        scores[arm] = state.beliefs.mean[arm]


class KalmanGreedy(CompiledAgent):
    """Plays the Gaussian arm with the highest posterior mean."""

    knows = "model"
    pair = Scorer(_score_greedily, _update)
    width = 0.0

    def start(self, problem: Problem) -> _State:
        beliefs, self.notes = start_beliefs(problem)
        self.pair = Scorer(self.pair.score, _update_alike if are_alike(beliefs) else _update)
        return _State(beliefs, self.width)


@inlined
def _score_by_sampling(state: _State, t: int, noise: np.ndarray, scores: np.ndarray) -> None:
    for arm in range(len(scores)):  # Without the draws, the next loop is vectorised.
        scores[arm] = draw_normal(noise)
    for arm in range(len(scores)):
        spread = state.width * math.sqrt(state.beliefs.variance[arm])
        scores[arm] = state.beliefs.mean[arm] + spread * scores[arm]


class KalmanThompson(KalmanGreedy):
    """Thompson sampling from a Kalman filter's posterior, for Gaussian arms of known law.

    Plays the arm with the largest

        mean + width * sd * (a standard normal),

    where sd leaves out the white noise. `width=1` is Thompson's (1933) rule.
    """

    pair = Scorer(_score_by_sampling, _update)
    search_space = {"width": Search(0.3, 2.0)}

    def __init__(self, width: float = 1.0) -> None:
        self.width = real_number("width", width, at_least=0, at_most=1e9)


@lru_cache(maxsize=1024)
def _lifetimes(kernel: Kernel, horizon: int) -> np.ndarray:
    """For each size of news, the steps for which it stays the larger part of what is unknown of the arm."""
    lags = np.unique(np.geomspace(1, horizon, 400).round())
    semivariance = kernel.semivariance(lags)
    sizes = np.exp(np.arange(-_LOG_RANGE * _PER_LOG, 2) / _PER_LOG)
    lasting = np.outer(sizes, 1 - semivariance) ** 2
    share = lasting / (lasting + 2 * semivariance * (2 - semivariance))
    return (share**3 * np.diff(lags, prepend=0)).sum(axis=1)


@inlined
def _lifetime(state: _State, arm: int, steps_left: int) -> float:
    place = (min(max(math.log(state.beliefs.news[arm]), -_LOG_RANGE), 0.0) + _LOG_RANGE) * _PER_LOG
    model, below = state.beliefs.model_of[arm], int(place)
    low, high = state.lifetimes[model, below], state.lifetimes[model, below + 1]
    return 1 / (1 / (low + (place - below) * (high - low)) + 1 / steps_left)


@inlined
def _expected_excess(z: float) -> float:
    """E max(Z - z, 0) for a standard normal Z."""
    return math.exp(-z * z / 2) / math.sqrt(2 * math.pi) - z * math.erfc(z / math.sqrt(2)) / 2


@inlined
def _excess_bound(square: float) -> float:
    """Just above `_expected_excess` of the root, by a continued fraction and a short series for exp."""
    small = square / 64
    growth = ((1 + small * (1 + small / 2)) ** 8) ** 4
    return 0.39895 * (15 + square * (12 + square)) / ((15 + square * (45 + square * (15 + square))) * growth)


@inlined
def _best_two(values: np.ndarray) -> tuple[int, int]:
    first, second = 0, len(values) - 1
    for arm in range(1, len(values)):
        if values[arm] > values[first]:
            first, second = arm, first
        elif values[arm] > values[second]:
            second = arm
    return first, second


@inlined
def _index(state: _State, arm: int, rival: int, leading: bool, steps_left: int) -> float:
    """`rival` is the arm that would take this one's place if it is `leading`, or else give up its own."""
    mean, next_mean, news = state.beliefs.mean, state.beliefs.next_mean, state.beliefs.news[arm]
    gap = next_mean[arm] - next_mean[rival] if leading else next_mean[rival] - next_mean[arm]
    if not (gap < _FAR * news and steps_left > 0):
        return mean[arm]
    widening = 0.0 if leading else gap - (mean[rival] - mean[arm])
    worth = state.width * news * _expected_excess(gap / news) + widening
    return mean[arm] + _lifetime(state, arm, steps_left) * worth


@inlined
def _bound_indices(state: _State, rival: int, steps_left: int, bounds: np.ndarray) -> None:
    """Upper bounds on the indices of arms behind `rival`, by arithmetic alone, which vectorises."""
    mean, next_mean, news = state.beliefs.mean, state.beliefs.next_mean, state.beliefs.news
    lifetime = 1.000001 / (1 / state.longest + 1 / steps_left) if steps_left > 0 else 0.0
    ahead, ahead_next = mean[rival], next_mean[rival]
    for arm in range(bounds.size):
        gap = ahead_next - next_mean[arm]
        worth = state.width * news[arm] * _excess_bound((gap / news[arm]) ** 2) + (gap - (ahead - mean[arm]))
        bounds[arm] = mean[arm] + (lifetime * worth if gap < _FAR * news[arm] and worth > 0 else 0.0)


@inlined
def _score_for_one(state: _State, t: int, noise: np.ndarray, scores: np.ndarray) -> None:
    """An arm that cannot be best may get a bound in place of its index."""
    leader, runner_up = _best_two(state.beliefs.next_mean)
    steps_left, many = state.horizon - 1 - t, scores.size >= _MANY_ARMS
    if many:
        _bound_indices(state, leader, steps_left, scores)
    scores[leader] = top = _index(state, leader, runner_up, True, steps_left)
    for arm in range(scores.size):
        if (not many or scores[arm] >= top) and arm != leader:
            scores[arm] = _index(state, arm, leader, False, steps_left)
            top = max(top, scores[arm])


@inlined
def _score_for_several(state: _State, t: int, noise: np.ndarray, scores: np.ndarray) -> None:
    next_mean, leaders = state.beliefs.next_mean, state.leaders
    pick_highest(next_mean, noise, t, scores, leaders)
    weakest, runner_up = leaders[0], -1
    for arm in range(scores.size):
        scores[arm] = 0.0
    for arm in leaders:
        scores[arm] = 1.0
        weakest = arm if next_mean[arm] < next_mean[weakest] else weakest
    for arm in range(scores.size):
        if not scores[arm] and (runner_up < 0 or next_mean[arm] > next_mean[runner_up]):
            runner_up = arm
    if runner_up < 0:
        return
    for arm in range(scores.size):
        leading = scores[arm] == 1
        scores[arm] = _index(state, arm, runner_up if leading else weakest, leading, state.horizon - 1 - t)


class KalmanUCB(KalmanGreedy):
    """A Kalman filter's mean plus the value of looking, for Gaussian arms of known law.

    Plays the arm with the largest

        mean + lifetime * (width * E max(news * Z - gap, 0) + widening).

    Playing an arm would move the forecast of its next pay-off by news * Z, with Z standard normal.
    `gap` is the distance from that forecast to the best other arm's. So the expectation is what a look
    gains in one step (a knowledge gradient), and `lifetime` is for
    how many of the steps left such news stays relevant, by the kernel. `widening` is how fast an arm is
    falling behind the leader: a look costs the gap, so it is cheaper now than later. Under a budget
    of m, an arm's gap is to the m-th best of the others, whose place is at stake. The default
    width and the shape of `lifetime` were tuned on several kernels at once; no guarantee is proved.
    """

    search_space = {"width": Search(0.5, 8.0)}

    def __init__(self, width: float = 2.2) -> None:
        self.width = real_number("width", width, at_least=0, at_most=1e9)

    def start(self, problem: Problem) -> _State:
        state = super().start(problem)
        kernels = dict.fromkeys(cast(GaussianArms, problem.process).kernels)
        lifetimes = np.array([_lifetimes(kernel, problem.horizon) for kernel in kernels])
        self.pair = Scorer(_score_for_several if problem.budget else _score_for_one, self.pair.update)
        leaders = np.zeros(problem.budget or 0, np.int64)
        return state._replace(
            horizon=problem.horizon,
            lifetimes=lifetimes,
            longest=float(lifetimes[:, :-1].max()),
            leaders=leaders,
        )
