"""KL-UCB, and the divergence bounds that `glr-ucb` shares."""

import math
from typing import NamedTuple

import numpy as np

from restless_baselines.classic.records import (
    Arms,
    Averages,
    Payoffs,
    add_payoff,
    clip_to_unit,
    new_averages,
    upper_bound,
)
from restless_gym import CompiledAgent, Gauging, Problem, Scorer, Search, inlined, real_number

# Newton's method doubles its digits, so a step this small, relative to the bonus, leaves 1e-10 of it.
_SETTLED = 1e-5
# Rounding must not hide an arm that ties with the best.
_SLACK = 1 + 1e-8
# exp(-40) is lost in 1 - exp(-40).
_CERTAIN = 40.0

GAUSSIAN_NOTE = "these pay-offs have no range, so it uses the Gaussian divergence"


class Bounds(NamedTuple):
    record: Averages
    fits: np.ndarray  # `best_fit` of each arm's mean
    levels: np.ndarray  # the most that pulls * divergence may be
    guesses: np.ndarray  # each arm's last bound q, as -ln(1 - q)
    leader: np.ndarray  # the arm last played
    variance: float  # width^2
    bounded: bool
    best_only: bool  # whether only the highest bound matters


def new_bounds(problem: Problem, width: float) -> Bounds:
    table, bounded = np.zeros((3, problem.n_arms)), problem.payoff_range is not None
    leader = np.zeros(1, np.uint32)
    return Bounds(
        new_averages(problem.n_arms),
        table[0],
        table[1],
        table[2],
        leader,
        width**2,
        bounded,
        not problem.budget,
    )


@inlined
def best_fit(mean: float) -> float:
    """The greatest log-likelihood, for each pay-off, of 0/1 pay-offs with this mean."""
    return mean * math.log(mean) + (1 - mean) * math.log(1 - mean) if 0 < mean < 1 else 0.0


@inlined
def add_to_bounds(bounds: Bounds, arm: int, payoff: float) -> None:
    add_payoff(bounds.record, arm, clip_to_unit(payoff) if bounds.bounded else payoff)
    if bounds.bounded:
        bounds.fits[arm], bounds.leader[0] = best_fit(bounds.record.means[arm]), arm


@inlined
def _solve(mean: float, fit: float, room: float, guess: float) -> tuple[float, float]:
    """The q above `mean` with kl(mean, q) = room, and u = -ln(1 - q), in which kl is convex."""
    if mean == 1 or room == 0:
        return mean, 0.0
    u, highest = guess, (room - fit) / (1 - mean)
    rest = math.exp(-u)
    if 1 - rest <= mean:
        # Two upper bounds: one leaves out -mean ln q, and one has kl >= (q - mean)^2 / 2q.
        q = mean + room + math.sqrt(room * (room + 2 * mean))
        u = min(highest, -math.log1p(-q)) if q < 1 else highest
        rest = math.exp(-u)
    for _ in range(50):
        q = 1 - rest
        if q <= mean:
            return mean, 0.0
        step = (fit - mean * math.log(q) + (1 - mean) * u - room) * q / (q - mean)
        step = max(step, u - highest)
        u -= step
        if abs(step) <= _SETTLED * (q - mean):
            return q - rest * step * (1 + step / 2), u
        rest = math.exp(-u)
    return 1 - rest, u


@inlined
def _bernoulli_bounds(bounds: Bounds, indices: np.ndarray) -> None:
    """Solve for the leader's bound, then for only those arms that a cheap test shows can reach it."""
    means, pulls = bounds.record.means, bounds.record.pulls
    best, top, log_top, log_rest, arm = 0, -1.0, 0.0, 0.0, int(bounds.leader[0])
    for _ in range(means.size):
        mean, level = means[arm], bounds.levels[arm]
        divergence = bounds.fits[arm] - mean * log_top - (1 - mean) * log_rest
        if bounds.best_only and mean < top and divergence * pulls[arm] > level * _SLACK:
            indices[arm] = 0.0
        elif pulls[arm] == 0:
            indices[arm] = math.inf
        elif top >= 0 and mean == means[best] and pulls[arm] == pulls[best] and level == bounds.levels[best]:
            indices[arm] = top
        else:
            q, u = _solve(mean, bounds.fits[arm], level / pulls[arm], bounds.guesses[arm])
            indices[arm], bounds.guesses[arm] = q, u
            if q > top:
                best, top, log_top, log_rest = arm, q, math.log(q), -min(u, _CERTAIN) if u else math.log1p(-q)
        arm = arm + 1 if arm + 1 < means.size else 0


@inlined
def score_by_bounds(bounds: Bounds, scores: np.ndarray) -> None:
    if bounds.bounded:
        _bernoulli_bounds(bounds, scores)
    else:
        for arm in range(scores.size):
            scores[arm] = upper_bound(bounds.record, arm, math.sqrt(2 * bounds.levels[arm]))


@inlined
def share_level(bounds: Bounds, t: int) -> None:
    """Give every arm the level for `t` steps."""
    level = bounds.variance * math.log(max(t, 1))
    for arm in range(bounds.levels.size):
        bounds.levels[arm] = level


@inlined
def _score(bounds: Bounds, t: int, noise: np.ndarray, scores: np.ndarray) -> None:
    share_level(bounds, t)
    score_by_bounds(bounds, scores)


@inlined
def _update(bounds: Bounds, t: int, arms: Arms, payoffs: Payoffs) -> None:
    for place in range(len(arms)):
        add_to_bounds(bounds, arms[place], payoffs[place])


class KLUCB(CompiledAgent):
    """UCB with a tighter bound for bounded, independent pay-offs.

    Plays every arm once, then after t steps the arm with the largest q such that

        pulls[k] * kl(mean[k], q) <= width^2 * ln(t).

    kl is the divergence between two coins, or (mean - q)^2 / 2 if pay-offs have no range.
    See Garivier and Cappé (2011), whose width is 1.
    """

    pair = Scorer(_score, _update)
    gauging = Gauging()
    search_space = {"width": Search(0.1, 3, floor=1e-3)}

    def __init__(self, width: float = 1.0) -> None:
        self.width = real_number("width", width, at_least=1e-3, at_most=1e100)

    def start(self, problem: Problem) -> Bounds:
        self.notes = () if problem.payoff_range else (GAUSSIAN_NOTE,)
        return new_bounds(problem, self.width)
