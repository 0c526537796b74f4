"""The candidate laws among which `adaptive` chooses.

Under each of them, up to a common scale,

    pay-off = common level + the arm's own offset + signal + white noise

The signal has variance 1 and is the first of three coordinates that move by one upper-triangular
matrix a step. One form for all laws lets one vectorised loop filter them all.
"""

import math
from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

# A gap of any length is bridged by one tabulated matrix for each of its digits in this base.
BASE, DIGITS = 16, 8
# Far above the rounding of variances near 1, so that no predicted variance reaches 0.
_LEAST_NOISE = 1e-11
# With a number that orders them by smoothness.
FAMILIES = {"fast": -3, "exponential": 0, "matern32": 1, "matern52": 3, "rough": -1}


class Signal(NamedTuple):
    step: np.ndarray  # [3, 3] the transition over one step
    covariance: np.ndarray  # [3] of each coordinate with the first, in the stationary law

    def persistence(self) -> float:
        """The correlations' sum over all lags, if positive: for how many steps a look is of use."""
        return max(float(np.linalg.solve(np.eye(3) - self.step, self.step @ self.covariance)[0]), 0.0)


class Model(NamedTuple):
    signal: Signal
    noise: float  # the variance of the white noise
    offsets: float  # the variance of the arms' offsets, over sqrt(1 + noise)
    family: str
    scale: float  # the signal's time scale, in steps

    def traits(self) -> list[float]:
        """What its prior weight is fitted on."""
        offsets = [0.5 < self.offsets < 5, self.offsets > 5]
        noise = [self.noise > 0, math.log1p(self.noise)]
        return [*(self.family == family for family in FAMILIES), math.log(self.scale / 100), *noise, *offsets]


def autoregression(correlations: list[float], shares: list[float]) -> Signal:
    """A sum of up to three AR(1) processes. Coordinate i is the sum of the parts from i on."""
    parts = np.zeros((2, 3))
    parts[:, : len(shares)] = correlations, shares
    sums = np.triu(np.ones((3, 3)))
    return Signal(sums @ np.diag(parts[0]) @ np.linalg.inv(sums), sums @ parts[1] / sum(shares))


def matern(order: int, scale: float) -> Signal:
    """Matern with smoothness order + 1/2: white noise through order + 1 equal low-pass filters."""
    rate = math.sqrt(2 * order + 1) / scale
    step, covariance = np.zeros((3, 3)), np.zeros(3)
    for row in range(order + 1):
        covariance[row] = 2**row * math.comb(2 * order - row, order) / math.comb(2 * order, order)
        for column in range(row, order + 1):
            step[row, column] = math.exp(-rate) * rate ** (column - row) / math.factorial(column - row)
    return Signal(step, covariance)


def rough(scale: float, exponent: float) -> Signal:
    """Close to a process whose semivariance grows as lag ** exponent, from one step to `scale`."""
    scales = np.geomspace(scale, 2.5, 3)
    return autoregression(list(np.exp(-1 / scales)), list(scales**exponent))


# fmt: off
# For the Matern orders 0, 1 and 2: each time scale, and the variances of white noise that it is tried with.
_NOISES: dict[str, dict[int, tuple[float, ...]]] = {
    "exponential": {
        3: (0, 1), 6: (0,), 12: (0, 0.3, 3), 30: (0, 0.1, 0.5, 2, 8), 100: (0, 0.05, 0.3, 1.5, 4, 16),
        300: (0, 0.02, 0.15, 0.7, 3, 12), 1000: (0, 0.005, 0.04, 0.3, 2, 12),
        4000: (0, 0.003, 0.015, 0.08, 0.4), 30_000: (0, 0.001),
    },
    "matern32": {
        3: (0,), 8: (0, 0.1), 20: (0, 0.02, 0.3), 50: (0, 0.01, 0.1, 1), 120: (0, 0.003, 0.03, 0.3),
        300: (0, 0.002, 0.015, 0.1, 0.6), 800: (0, 0.002, 0.01, 0.04, 0.2, 1), 2500: (0, 0.005, 0.025, 0.12),
    },
    "matern52": {
        3: (0,), 6: (0, 0.05), 12: (0, 0.01, 0.3), 25: (0, 0.05), 45: (0, 0.004, 0.2), 70: (0,),
        110: (0, 0.015, 0.1), 180: (0,), 300: (0, 0.004, 0.04), 600: (0,), 1500: (0,),
    },
}
# The laws that are also tried with offsets far larger than the signal, by family, time scale and noise.
_FAR_APART = {
    ("exponential", 12, 0), ("exponential", 30, 0.5), ("exponential", 100, 0.3), ("matern32", 50, 0.1),
    ("matern32", 120, 0.3), ("matern32", 300, 0.1), ("matern52", 25, 0.05), ("matern52", 45, 0),
    ("matern52", 45, 0.2),
}
# fmt: on


def _models() -> Iterator[Model]:
    for correlation in (-0.9, -0.75, -0.55, -0.3, 0, 0.25, 0.5):
        for offsets in (0.03, 0.6, 6) if correlation == 0 else (0.03, 0.6):
            yield Model(autoregression([correlation], [1]), 0, offsets, "fast", 1)
    for order, family in enumerate(_NOISES):
        for scale, noises in _NOISES[family].items():
            for noise in noises:
                for offsets in _offsets(family, scale, noise):
                    yield Model(matern(order, scale), noise, offsets, family, scale)
    for scale, exponent in product((100, 1000, 10_000), (0.2, 0.45, 0.7)):
        yield Model(rough(scale, exponent), 0.3 * scale**-exponent, 0.1, "rough", scale)
    for scale, exponent, noise in (3000, 0.55, 0.002), (10_000, 0.5, 0.001):
        yield Model(rough(scale, exponent), noise, 0.1, "rough", scale)


def _offsets(family: str, scale: float, noise: float) -> Iterator[float]:
    # Over an episode a slow signal can stand in for an offset, so it needs fewer sizes of them.
    yield 0.03 if scale <= 30 else 0.1
    if scale <= 30 and noise in (0, 0.3, 2):
        yield 0.6
    if (family, scale, noise) in _FAR_APART:
        yield 6


MODELS = tuple(_models())
N_MODELS, TRAITS = len(MODELS), len(MODELS[0].traits())
TRANSITIONS = BASE * DIGITS, 6 * N_MODELS

# A model's constants. Like all arrays over models, they lie at `field + model` in a flat array,
# which shows the compiler that no two fields overlap.
COVARIANCE_0, COVARIANCE_1, COVARIANCE_2, OFFSETS, NOISE = range(0, 5 * N_MODELS, N_MODELS)
PERSISTENCE, SMOOTHNESS, PENALTY = range(5 * N_MODELS, 8 * N_MODELS, N_MODELS)


def constants(law_penalty: np.ndarray) -> np.ndarray:
    """A penalty is minus twice the log of the prior weight, and `law_penalty` is that of each trait."""
    fixed, traits = _tables()
    return np.concatenate([fixed, (traits * law_penalty).sum(axis=1)])


@cache
def _tables() -> tuple[np.ndarray, np.ndarray]:
    rows = []
    for model in MODELS:
        variances = model.offsets * math.sqrt(1 + model.noise), model.noise + _LEAST_NOISE
        smoothness = FAMILIES[model.family]
        rows.append((*model.signal.covariance, *variances, model.signal.persistence(), smoothness))
    return np.array(rows).T.ravel(), np.array([model.traits() for model in MODELS])


@cache
def transitions() -> np.ndarray:
    """Row `place * BASE + digit` holds the upper triangles of step ** (digit * BASE ** place)."""
    unit, powers = np.array([model.signal.step for model in MODELS]), []
    rows, columns = np.triu_indices(3)
    for _ in range(DIGITS):
        power = np.broadcast_to(np.eye(3), unit.shape)
        for _ in range(BASE):
            powers.append(power[:, rows, columns].T.ravel())
            power = power @ unit
            power[np.abs(power) < 1e-30] = 0  # Subnormal numbers are slow.
        unit = power
    return np.array(powers)
