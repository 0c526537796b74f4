"""A bank of Kalman filters for how the arms move, each weighed by how well it has foretold the pay-offs.

In every model an arm has a level x and a motion v, and pays its level plus noise:

    x' = x + push * v + (own shock) + (a shock common to all arms),    v' = keep * v + (own shock)

A positive `push` makes v a slope, and a negative one makes it a departure from the arm's own mean. Models
fix only the ratios of their variances: the scale is learnt for each arm. The covariance between arms is
held as one loading for each arm, so a step costs in proportion to the number of arms.

`bank` holds the rows that the arms share, and `own` one arm's rows. A row has a cell for each model.
"""

from typing import Any, NamedTuple

import numpy as np

from restless_gym.jit.compiling import inlined
from restless_gym.jit.scanning import sum_of
from restless_gym.jit.vectors import peek, poke, square_root, where
from restless_gym.simulator.evidence.running import TINY, toward


class _Model(NamedTuple):
    noise: float
    level_shock: float = 0.0
    common_shock: float = 0.0
    push: float = 0.0
    keep: float = 0.0
    motion_shock: float = 0.0
    #: The covariance of the level's and the motion's shocks.
    joint_shock: float = 0.0
    #: 1 if the level may jump when an arm's pay-offs run to one side of the forecast.
    jumps: float = 1.0


def _walk(signal: float, jumps: float = 1.0) -> _Model:
    return _Model(1 / (1 + signal), signal / (1 + signal), jumps=jumps)


def _common(noise: float, own: float) -> _Model:
    return _Model(noise / (1 + noise), own / (1 + noise), 1 / (1 + noise))


def _reverting(steps: float, noise: float) -> _Model:
    keep = 1 - 1 / steps
    shock = 1 / (1 + noise)
    return _Model(noise * shock, shock * (1 + 0.03 / steps), 0.0, keep - 1, keep, shock, shock, jumps=0.0)


def _trending(steps: float, noise: float, walk: float, bend: float) -> _Model:
    return _Model(noise, walk, push=1.0, keep=1 - 1 / steps, motion_shock=bend)


# Each kind has eight models, which is one vector. Every model's one-step error has a variance near 1.
_KIND = 8
_KINDS = (
    [
        _common(noise, own)
        for noise, owns in ((0.01, (3e-4, 0.01, 0.2)), (2, (1e-3, 0.03, 0.3)), (50, (3e-3, 0.1)))
        for own in owns
    ],
    [_walk(1e-6, jumps=0), _walk(1e-5), _walk(3e-4, jumps=0), *map(_walk, (2e-3, 0.015, 0.1, 1, 100))],
    [_reverting(steps, noise) for steps in (2, 8, 30, 120) for noise in (0.01, steps / 2)],
    [
        *(_trending(steps, 1e-3, 1e-3, 1) for steps in (6, 30, 200)),
        _trending(30, 0.3, 0, 0.03),
        _trending(60, 0.7, 0, 1e-3),
        _trending(300, 1, 0, 1e-5),
        _trending(2000, 1, 0, 3e-8),
        _trending(1000, 0.01, 1, 2e-5),
    ],
)
_N = _KIND * len(_KINDS)
_ALL, _ONE_KIND = (0,) * _N, (0,) * _KIND
_NOISE, _LEVEL_SHOCK, _COMMON_SHOCK, _PUSH, _KEEP, _MOTION_SHOCK, _JOINT_SHOCK, _JUMPS = np.array(
    [model for kind in _KINDS for model in kind]
).T.copy()

_WEIGHT, _POOLED_SCALE, _SHIFT, _SHRINK, _HUB_BEFORE, _HUB_AFTER, BANK_SIZE = range(0, 7 * _N, _N)
_LEVEL, _MOTION, _VARIANCE, _COVARIANCE, _MOTION_VARIANCE, _LOADING, _SCALE, OWN_SIZE = range(0, 8 * _N, _N)

# The weight that every step hands back to all models, so that one that fell behind can recover.
_SHARED_OUT = 3e-4


class Scales(NamedTuple):
    """How an arm's scale is estimated."""

    #: The typical move between two pay-offs, which bounds the scale on both sides.
    move: float
    floor: float
    #: The weight of the arm's own errors against those of all arms.
    trust: float


def open_bank(bank: np.ndarray) -> None:
    bank[_WEIGHT : _WEIGHT + _N] = 1 / _N


@inlined
def first_payoff(own: np.ndarray, payoff: float) -> None:
    for m in range(_N):
        own[_LEVEL + m], own[_MOTION + m], own[_LOADING + m] = payoff, 0.0, 0.0
        own[_VARIANCE + m], own[_COVARIANCE + m] = _NOISE[m], 0.0
        own[_MOTION_VARIANCE + m] = _MOTION_SHOCK[m] / (1 - _KEEP[m] * _KEEP[m])


@inlined
def _row(array: np.ndarray, first: int) -> Any:
    """A vector with a cell for each model."""
    return peek(array, first, _ALL)


@inlined
def _at_most(values: Any, highest: Any) -> Any:
    return where(values > highest, highest, values)


@inlined
def _scale(bank: np.ndarray, own: np.ndarray, scales: Scales) -> Any:
    return scales.trust * _row(own, _SCALE) + (1 - scales.trust) * _row(bank, _POOLED_SCALE) + scales.floor


@inlined
def weigh(
    bank: np.ndarray,
    own: np.ndarray,
    payoff: float,
    scales: Scales,
    rates: tuple[float, float],
    repeats: float,
    stayed: bool,
    alarm: float,
) -> None:
    """Score every model's forecast of `payoff`, and learn the arm's and the pooled scale at these `rates`.

    The score is Student's density with five degrees of freedom. Where the arm was also played a step ago it
    counts half, since choices rest on longer forecasts. An `alarm`, from 0 to 1, lets the level jump.
    """
    square_move, loading = scales.move * scales.move, _row(own, _LOADING)
    error, scale = payoff - _row(own, _LEVEL), _scale(bank, own, scales)
    spread = _row(own, _VARIANCE) + loading * loading + _row(_NOISE, 0)
    excess = _at_most(error * error / scale, 1e30)
    ratio = excess / spread
    tail = 1 + 0.2 * ratio
    density = 1 / (square_root(spread * scale) * tail * tail * tail)
    weight = _row(bank, _WEIGHT) * (square_root(density) if stayed else density)
    poke(bank, _WEIGHT, weight * ((1 - _SHARED_OUT) / sum_of(weight)) + _SHARED_OUT / _N)
    sample, widest = _at_most(ratio * scale, 25 * scale + repeats * square_move), 1e4 * square_move
    poke(own, _SCALE, _at_most(toward(_row(own, _SCALE), sample, rates[0]), widest))
    poke(bank, _POOLED_SCALE, _at_most(toward(_row(bank, _POOLED_SCALE), sample, rates[1]), widest))
    poke(own, _VARIANCE, _row(own, _VARIANCE) + alarm * _row(_JUMPS, 0) * _at_most(excess, 1e8))


@inlined
def correct(bank: np.ndarray, own: np.ndarray, payoff: float) -> None:
    """Kalman's update of the arm that was played. Every other arm must then `follow`."""
    error, loading, noise = payoff - _row(own, _LEVEL), _row(own, _LOADING), _row(_NOISE, 0)
    private = _row(own, _VARIANCE) + noise
    precision = 1 / (private + loading * loading)
    shrink, covariance, left = square_root(private * precision), _row(own, _COVARIANCE), noise / private
    poke(bank, _SHIFT, loading * precision * error)
    poke(bank, _SHRINK, shrink)
    poke(own, _LEVEL, payoff - noise * precision * error)
    poke(own, _MOTION, _row(own, _MOTION) + covariance * precision * error)
    poke(own, _MOTION_VARIANCE, _row(own, _MOTION_VARIANCE) - covariance * covariance * precision)
    poke(own, _COVARIANCE, covariance * noise * precision)
    poke(own, _VARIANCE, _row(own, _VARIANCE) * left)
    poke(own, _LOADING, loading * shrink * left)


@inlined
def follow(bank: np.ndarray, own: np.ndarray) -> None:
    """Move an arm that was not played by what the last pay-off said of the common factor."""
    loading = peek(own, _LOADING, _ONE_KIND)
    poke(own, _LEVEL, peek(own, _LEVEL, _ONE_KIND) + loading * peek(bank, _SHIFT, _ONE_KIND))
    poke(own, _LOADING, loading * peek(bank, _SHRINK, _ONE_KIND))


@inlined
def centre_on(bank: np.ndarray, hub: np.ndarray) -> None:
    """One loading cannot hold a new common shock too, so `advance` keeps the covariances with this arm."""
    loading = peek(hub, _LOADING, _ONE_KIND)
    poke(bank, _HUB_BEFORE, loading)
    poke(bank, _HUB_AFTER, 1 / square_root(loading * loading + peek(_COMMON_SHOCK, 0, _ONE_KIND)))


@inlined
def advance(bank: np.ndarray, own: np.ndarray) -> None:
    """Move an arm on by one step."""
    before, shock = peek(own, _LOADING, _ONE_KIND), peek(_COMMON_SHOCK, 0, _ONE_KIND)
    after = (before * peek(bank, _HUB_BEFORE, _ONE_KIND) + shock) * peek(bank, _HUB_AFTER, _ONE_KIND)
    private = before * before + shock - after * after
    poke(own, _LOADING, after)
    poke(own, _VARIANCE, peek(own, _VARIANCE, _ONE_KIND) + where(private < 0, 0.0, private))

    push, keep, motion = _row(_PUSH, 0), _row(_KEEP, 0), _row(own, _MOTION)
    covariance, motion_variance = _row(own, _COVARIANCE), _row(own, _MOTION_VARIANCE)
    widening = push * (2 * covariance + push * motion_variance) + _row(_LEVEL_SHOCK, 0)
    poke(own, _LEVEL, _row(own, _LEVEL) + push * motion)
    poke(own, _MOTION, keep * motion + TINY)
    poke(own, _VARIANCE, _row(own, _VARIANCE) + widening)
    poke(own, _COVARIANCE, keep * (covariance + push * motion_variance) + _row(_JOINT_SHOCK, 0))
    poke(own, _MOTION_VARIANCE, keep * keep * motion_variance + _row(_MOTION_SHOCK, 0))


@inlined
def forecast(bank: np.ndarray, own: np.ndarray, scales: Scales) -> tuple[float, float, float, float]:
    """Over all models: an arm's level, the level's own variance, the variance of the rest, and its slope."""
    weight, levels, loading = _row(bank, _WEIGHT), _row(own, _LEVEL), _row(own, _LOADING)
    scale, level = weight * _scale(bank, own, scales), sum_of(weight * levels)
    variance = sum_of(scale * _row(own, _VARIANCE) + weight * ((levels - level) * (levels - level)))
    rest = sum_of(scale * (_row(_NOISE, 0) + loading * loading))
    return level, variance, rest, sum_of(weight * _row(_PUSH, 0) * _row(own, _MOTION))


@inlined
def beliefs(bank: np.ndarray) -> tuple[float, float, float, float, float]:
    """The weights on a common factor, on reversion and on trends; the share of noise; and the own drift."""
    common, weight = sum_of(peek(bank, _WEIGHT, _ONE_KIND)), _row(bank, _WEIGHT)
    reverting = sum_of(peek(bank, _WEIGHT + 2 * _KIND, _ONE_KIND))
    trending = sum_of(peek(bank, _WEIGHT + 3 * _KIND, _ONE_KIND))
    drift = sum_of(weight * (_row(_LEVEL_SHOCK, 0) + _row(_MOTION_SHOCK, 0)))
    return common, reverting, trending, sum_of(weight * _row(_NOISE, 0)), drift
