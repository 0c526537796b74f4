"""KL-UCB that starts afresh when a likelihood-ratio test finds a change.

The likelihood of a split after s of an arm's n pay-offs is convex in (s, sum of the first s), so the
likeliest split is a corner of those points' convex hull, and only the corners are kept (Romano,
Eckley, Fearnhead and Rigaill, 2023).
"""

import math
from typing import NamedTuple

import numpy as np

from restless_baselines.classic.kl_ucb import (
    GAUSSIAN_NOTE,
    Bounds,
    add_to_bounds,
    best_fit,
    new_bounds,
    score_by_bounds,
    share_level,
)
from restless_baselines.classic.records import Arms, Payoffs, set_average
from restless_gym import CompiledAgent, Gauging, Problem, Scorer, Search, argmax, inlined, one_of, real_number

_CORNERS = 64
# A corner: the pay-offs before a split, their sum, and their log-likelihood.
_COUNT, _SUM, _FIT = range(3)
# An arm's test: when it began, the pay-off that Gaussian sums are taken from, the sum, an upper
# bound on the log-likelihood of any split, and the threshold when it was last worked out.
_BEGUN, _ORIGIN, _TOTAL, _CEILING, _THRESHOLD = range(5)


class _State(NamedTuple):
    bounds: Bounds
    tests: np.ndarray  # [arm, column]
    corners: np.ndarray  # [arm, lower or upper side, corner, column]
    sizes: np.ndarray  # [arm, side]
    restarted: np.ndarray  # whether any arm has been
    least_threshold: float
    cycle: int  # every arm is forced once in this many steps; 0 for never
    restarts_all: bool


@inlined
def _forced(state: _State, t: int) -> int:
    """The arm whose turn it is. A number past the last arm's means none."""
    return t % state.cycle if state.cycle else len(state.tests)


@inlined
def _score(state: _State, t: int, noise: np.ndarray, scores: np.ndarray) -> None:
    bounds, begun, level = state.bounds, -1.0, 0.0
    if state.restarted[0]:
        for arm in range(len(state.tests)):
            if state.tests[arm, _BEGUN] != begun:
                begun = state.tests[arm, _BEGUN]
                level = bounds.variance * math.log(max(t - begun, 1.0))
            bounds.levels[arm] = level
    else:
        share_level(bounds, t)
    score_by_bounds(bounds, scores)
    forced = _forced(state, t)
    if forced < scores.size:
        scores[forced] = math.inf


@inlined
def _choose(state: _State, t: int, noise: np.ndarray, scores: np.ndarray) -> int:
    forced = _forced(state, t)
    if forced < scores.size:
        return forced
    _score(state, t, noise, scores)
    return argmax(scores, noise)


@inlined
def _likelihood(count: float, total: float, bounded: bool) -> float:
    return count * best_fit(total / count) if bounded else total * total / (2 * count)


@inlined
def _add_corner(corners: np.ndarray, size: int, sign: float, count: float, total: float, fit: float) -> int:
    """Extend one side of the hull, which starts at (0, 0), and return its new size."""
    while size > 1:
        run, rise = count - corners[size - 1, _COUNT], total - corners[size - 1, _SUM]
        last_run = corners[size - 1, _COUNT] - corners[size - 2, _COUNT]
        last_rise = corners[size - 1, _SUM] - corners[size - 2, _SUM]
        if sign * (rise * last_run - last_rise * run) > 0:
            break
        size -= 1
    if size == _CORNERS:
        size //= 2
        for corner in range(size):
            for column in range(3):
                corners[corner, column] = corners[2 * corner, column]
    corners[size, _COUNT], corners[size, _SUM], corners[size, _FIT] = count, total, fit
    return size + 1


@inlined
def _likeliest_split(state: _State, arm: int, count: float, total: float, unsplit: float) -> float:
    best = unsplit
    for side in range(2):
        for number in range(1, state.sizes[arm, side] - 1):
            corner = state.corners[arm, side, number]
            later = _likelihood(count - corner[_COUNT], total - corner[_SUM], state.bounds.bounded)
            best = max(best, corner[_FIT] + later)
    return best


@inlined
def _has_changed(state: _State, arm: int, payoff: float) -> bool:
    bounds, test, count = state.bounds, state.tests[arm], state.bounds.record.pulls[arm]
    if count == 1:
        test[_ORIGIN], test[_TOTAL], test[_CEILING], test[_THRESHOLD] = payoff, 0.0, 0.0, 0.0
        state.sizes[arm, 0] = state.sizes[arm, 1] = 1
    if bounds.bounded:
        total, unsplit = bounds.record.sums[arm], count * bounds.fits[arm]
    else:
        test[_TOTAL] += payoff - test[_ORIGIN]
        total, unsplit = test[_TOTAL], _likelihood(count, test[_TOTAL], False)
        test[_CEILING] += _likelihood(1.0, payoff - test[_ORIGIN], False)
    for side in range(2):
        corners, sign = state.corners[arm, side], 1.0 - 2 * side
        state.sizes[arm, side] = _add_corner(corners, state.sizes[arm, side], sign, count, total, unsplit)
    # No split gains more than a perfect fit to each new pay-off, so most steps need no search.
    if test[_CEILING] - unsplit < test[_THRESHOLD]:
        return False
    test[_CEILING] = _likeliest_split(state, arm, count, total, unsplit)
    test[_THRESHOLD] = bounds.variance * (1.5 * math.log(count) + state.least_threshold)
    return test[_CEILING] - unsplit > test[_THRESHOLD]


@inlined
def _update(state: _State, t: int, arms: Arms, payoffs: Payoffs) -> None:
    for place in range(len(arms)):
        arm, payoff = arms[place], payoffs[place]
        add_to_bounds(state.bounds, arm, payoff)
        if _has_changed(state, arm, payoff):
            state.restarted[0] = True
            first, last = (0, len(state.tests)) if state.restarts_all else (arm, arm + 1)
            for other in range(first, last):
                set_average(state.bounds.record, other, 0.0, 0.0)
                state.tests[other, _BEGUN] = t + 1


class GLRUCB(CompiledAgent):
    """KL-UCB that forgets an arm when a test finds that it has changed.

    After each pull it tests the n pay-offs since that arm's restart, and restarts it if for some s

        s kl(mean of the first s, mean) + (n - s) kl(mean of the rest, mean) > width^2 ln(3 n^1.5 / delta).

    `restart="all"` restarts every arm. A share `alpha` of the steps goes to each arm in turn, and the
    rest to `kl-ucb`, with each arm's time counted from its restart. See Besson, Kaufmann, Maillard
    and Seznec (2022). By default delta = 1 / sqrt(horizon) and alpha = sqrt(ln(horizon) / horizon).
    They force more exploration: their alpha is sqrt(K) times this with K arms, and grows as the root
    of one plus the number of restarts. Their code also leaves the 3 out of the threshold.

    A test costs time in proportion to ln(n) on steady arms. It is exact while at most 64 splits on
    each side could still be the likeliest; past that it keeps every other one, which caps the cost.
    """

    pair = Scorer(_score, _update, _choose)
    gauging = Gauging()
    search_space = {"width": Search(0.04, 4, floor=1e-3), "alpha": Search(0.005, 0.2, ceiling=1)}

    def __init__(
        self, width: float = 1.0, alpha: float | None = None, delta: float | None = None, restart: str = "one"
    ) -> None:
        self.width = real_number("width", width, at_least=1e-3, at_most=1e100)
        self.alpha = None if alpha is None else real_number("alpha", alpha, at_least=0, at_most=1)
        self.delta = None if delta is None else real_number("delta", delta, above=0, at_most=1)
        self.restart = one_of("restart", restart, ("one", "all"))

    def start(self, problem: Problem) -> _State:
        arms, horizon = problem.n_arms, problem.horizon
        self.notes = () if problem.payoff_range else (GAUSSIAN_NOTE,)
        alpha = math.sqrt(math.log(horizon) / horizon) if self.alpha is None else self.alpha
        cycle = int(min(arms / alpha, 2**62)) if alpha else 0
        corners = np.empty((arms, 2, _CORNERS, 3))
        corners[:, :, 0] = 0
        tests, sizes = np.zeros((arms, 5)), np.ones((arms, 2), np.int64)
        least = math.log(3) - math.log(self.delta or horizon**-0.5)
        bounds = new_bounds(problem, self.width)
        return _State(bounds, tests, corners, sizes, np.zeros(1, bool), least, cycle, self.restart == "all")
