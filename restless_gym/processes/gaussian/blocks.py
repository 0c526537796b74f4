"""Matérn processes of smoothness p + 1/2 as Markov chains: the blocks that recursions are made of.

The arithmetic is compiled, since a drawn length scale needs it afresh for every episode.
"""

import math
from dataclasses import dataclass

import numpy as np

from restless_gym.jit.chores import for_items, interpreted
from restless_gym.jit.compiling import compiled, inlined

_FACTORIALS = np.array([math.factorial(n) for n in range(40)], dtype=float)
_SERIES_TERMS = 18
# Each round shrinks the distance to the limit at least fivefold.
_RICCATI_ROUNDS = 24


@dataclass(frozen=True)
class Block:
    """White noise passed through `order + 1` equal low-pass filters in a row. The last is the output.

    Each forgets at `rate` a step, which is sqrt(2 * order + 1) / length scale. With x the rate,

        transition[i, j] = exp(-x) x^(i-j) / (i-j)!        for i >= j
        stationary[i, j] ~ binomial(i+j, i) / 2^(i+j)
        noise[i, j]      = stationary[i, j] * gammainc(i+j+1, 2x)

    None of these subtracts, so they keep their precision at any length scale.
    """

    order: int
    rate: float
    variance: float = 1.0

    def transition(self) -> np.ndarray:
        return self._unit_matrices()[0]

    def stationary(self) -> np.ndarray:
        return self.variance * self._unit_matrices()[1]

    def noise(self) -> np.ndarray:
        return self.variance * self._unit_matrices()[2]

    def _unit_matrices(self) -> np.ndarray:
        # Python rounds higher powers in another way than numba, so only order 0 may be left to it.
        return (_matrices if self.order else for_items(_matrices, 1))(self.order, float(self.rate))

    def semivariance(self, lags: np.ndarray) -> np.ndarray:
        shares = np.diff(self.stationary()[-1], prepend=0.0)[::-1].copy()
        scaled = self.rate * np.asarray(lags, dtype=float)
        mixed = _mixed_gammainc if self.order else for_items(_mixed_gammainc, scaled.size)
        return mixed(shares, scaled.ravel()).reshape(scaled.shape)

    def innovation_form(self) -> tuple[np.ndarray, np.ndarray]:
        """A gain and a stationary covariance with which one normal a step gives the same output.

        The state is then the chain's state as estimated from all outputs so far, and
        `state = transition @ state + gain * normal`.
        """
        _, gain, covariance = innovation_form(self.order, float(self.rate))
        return math.sqrt(self.variance) * gain, self.variance * covariance


def white_noise(variance: float) -> Block:
    """A block that forgets everything in one step."""
    return Block(0, 1e3, variance)


@inlined
def _gammainc(n: int, x: float) -> float:
    """The regularised lower incomplete gamma function at whole n."""
    if x >= 1:
        head = 0.0
        for term in range(n):
            head += x**term / _FACTORIALS[term]
        return 1 - math.exp(-x) * head
    series = 1.0
    for term in range(_SERIES_TERMS, 0, -1):
        series = 1 + series * (x / (n + term))
    return math.exp(-x) * series * x**n / _FACTORIALS[n]


@compiled
def _mixed_gammainc(shares: np.ndarray, scaled: np.ndarray) -> np.ndarray:
    total = np.zeros(len(scaled))
    for i in range(len(scaled)):
        for n in range(len(shares)):
            total[i] += shares[n] * _gammainc(n + 1, scaled[i])
    return total


@inlined
def _shape(i: int, j: int) -> float:
    return _FACTORIALS[i + j] / (_FACTORIALS[i] * _FACTORIALS[j] * 2.0 ** (i + j))


@compiled
def _matrices(order: int, rate: float) -> np.ndarray:
    """The transition, the stationary covariance and the noise's, at variance 1."""
    matrices = np.zeros((3, order + 1, order + 1))
    for i in range(order + 1):
        for j in range(i + 1):
            stationary = _shape(i, j) / _shape(order, order)
            matrices[0, i, j] = math.exp(-rate) * rate ** (i - j) / _FACTORIALS[i - j]
            matrices[1, i, j] = matrices[1, j, i] = stationary
            matrices[2, i, j] = matrices[2, j, i] = stationary * _gammainc(i + j + 1, 2 * rate)
    return matrices


def rough_form(rate: float) -> tuple[float, float, float]:
    """`innovation_form` at order 0, where each matrix is a number, without compiling anything."""
    noise = interpreted(_gammainc)(1, 2 * rate)
    gain = noise / math.sqrt(noise)
    return math.exp(-rate), gain, 1 - (noise - gain * gain)


@compiled
def innovation_form(order: int, rate: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The transition, and `Block.innovation_form` at variance 1."""
    size, matrices = order + 1, _matrices(order, rate)
    transition, covariance, noise = matrices[0], matrices[1], matrices[2]
    unknown, moved, gain = np.zeros((size, size)), np.zeros((size, size)), np.zeros(size)
    for _ in range(_RICCATI_ROUNDS if order else 1):
        for i in range(size):
            for j in range(i + 1):
                total = 0.0
                for k in range(i + 1):
                    total += transition[i, k] * unknown[k, j]
                moved[i, j] = total
        for i in range(size):
            for j in range(i + 1):
                total = 0.0
                for k in range(j + 1):
                    total += moved[i, k] * transition[j, k]
                unknown[i, j] = total + noise[i, j]
        deviation = math.sqrt(unknown[order, order])
        for i in range(size):
            gain[i] = unknown[order, i] / deviation
        for i in range(size):
            for j in range(i + 1):
                unknown[i, j] = unknown[j, i] = unknown[i, j] - gain[i] * gain[j]
    for i in range(size):
        for j in range(size):
            covariance[i, j] -= unknown[i, j]
    return transition, gain, covariance
