"""A bank of Kalman filters that looks for a cycle, with one filter for each arm and period.

An arm pays level + a cos(w t) + b sin(w t) + noise, and the level, a and b all drift slowly. So each arm has
its own phase, and a period between two of the bank's is followed by the nearer. A fit by regression stays
right when an arm is played only near its peaks, which a periodogram would not.

`bank` holds the rows that the arms share, and `own` one arm's rows. A row has a cell for each period.
"""

import math

import numpy as np

from restless_gym.jit.compiling import inlined
from restless_gym.jit.intrinsics import lowest_bit
from restless_gym.jit.scanning import bits_of
from restless_gym.jit.vectors import converted, peek
from restless_gym.simulator.evidence.running import toward

# Calendars make whole periods common, and the short ones must be met exactly.
_WHOLE = 31
_N = 128
_GROUP = (0,) * 32
_PERIODS = np.concatenate([np.arange(2, 2 + _WHOLE), np.geomspace(8.2, 500, _N - _WHOLE)])
_ANGLES = 2 * math.pi / _PERIODS
_TURN_COS, _TURN_SIN = np.cos(_ANGLES), np.sin(_ANGLES)
# Variances, with the noise's as 1.
_AMPLITUDE_PRIOR, _LEVEL_PRIOR, _LEVEL_SHOCK = 4.0, 100.0, 3e-3
_AMPLITUDE_SHOCK = 4e-4 + 0.05 * _ANGLES**2 * (np.arange(_N) >= _WHOLE)

_COS, _SIN, _LOSS, BANK_SIZE = range(0, 4 * _N, _N)
# The three coefficients, and their covariances.
_L, _A, _B, _LL, _LA, _LB, _AA, _AB, _BB, OWN_SIZE = range(0, 10 * _N, _N)


def open_bank(bank: np.ndarray) -> None:
    bank[_COS : _COS + _N] = 1.0


@inlined
def start_cycles(own: np.ndarray, payoff: float) -> None:
    """Set an arm's prior. `correct_cycles` must follow."""
    for p in range(_N):
        own[_L + p], own[_LL + p] = payoff, _LEVEL_PRIOR
        own[_AA + p] = own[_BB + p] = _AMPLITUDE_PRIOR


@inlined
def correct_cycles(
    bank: np.ndarray, own: np.ndarray, payoff: float, age: float, rate: float, worst: float
) -> None:
    """Learn from an arm last played `age` steps ago. Each loss moves at `rate`, to an error up to `worst`."""
    for p in range(_N):
        cos, sin, shock = bank[_COS + p], bank[_SIN + p], min(age * _AMPLITUDE_SHOCK[p], _AMPLITUDE_PRIOR)
        ll, aa, bb = own[_LL + p] + age * _LEVEL_SHOCK, own[_AA + p] + shock, own[_BB + p] + shock
        la, lb, ab = own[_LA + p], own[_LB + p], own[_AB + p]
        with_l, with_a, with_b = ll + cos * la + sin * lb, la + cos * aa + sin * ab, lb + cos * ab + sin * bb
        precision = 1 / (1 + with_l + cos * with_a + sin * with_b)
        gain_l, gain_a, gain_b = with_l * precision, with_a * precision, with_b * precision
        error = payoff - (own[_L + p] + cos * own[_A + p] + sin * own[_B + p])
        bank[_LOSS + p] = toward(bank[_LOSS + p], min(abs(error), worst), rate)
        own[_L + p] += gain_l * error
        own[_A + p] = toward(own[_A + p], own[_A + p] + error, gain_a)
        own[_B + p] = toward(own[_B + p], own[_B + p] + error, gain_b)
        own[_LL + p], own[_LA + p] = ll - gain_l * with_l, la - gain_l * with_a
        own[_AA + p], own[_LB + p] = aa - gain_a * with_a, lb - gain_l * with_b
        own[_BB + p], own[_AB + p] = bb - gain_b * with_b, ab - gain_a * with_b


@inlined
def advance_cycles(bank: np.ndarray) -> None:
    for p in range(_N):
        cos, sin = bank[_COS + p], bank[_SIN + p]
        bank[_COS + p] = cos * _TURN_COS[p] - sin * _TURN_SIN[p]
        bank[_SIN + p] = sin * _TURN_COS[p] + cos * _TURN_SIN[p]


@inlined
def best_cycle(bank: np.ndarray) -> tuple[int, float, float]:
    """The number, loss and period of the filter that has done best. Rounding must not break a tie."""
    chosen, least = 0, bank[_LOSS]
    for first in range(0, _N, len(_GROUP)):
        losses = peek(bank, _LOSS + first, _GROUP)
        better = bits_of(losses < least * (1 - 1e-4))
        while better:
            chosen = first + converted(lowest_bit(np.uint64(better)), np.int64)
            least = bank[np.uint64(_LOSS + chosen)]
            better = bits_of(losses < least * (1 - 1e-4))
    return chosen, least, _PERIODS[chosen]


@inlined
def forecast_by_cycle(bank: np.ndarray, own: np.ndarray, p: int, age: float) -> tuple[float, float, float]:
    """By filter `p`: an arm's pay-off, its variance in units of the noise's, and its slope."""
    cos, sin = bank[_COS + p], bank[_SIN + p]
    variance = own[_LL + p] + 2 * (cos * own[_LA + p] + sin * own[_LB + p] + cos * sin * own[_AB + p])
    variance += cos * cos * own[_AA + p] + sin * sin * own[_BB + p]
    variance += age * _LEVEL_SHOCK + min(age * _AMPLITUDE_SHOCK[p], _AMPLITUDE_PRIOR)
    slope = _TURN_SIN[p] * (cos * own[_B + p] - sin * own[_A + p])
    return own[_L + p] + cos * own[_A + p] + sin * own[_B + p], variance, slope
