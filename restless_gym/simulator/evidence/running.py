"""What every part of the evidence uses."""

import math

import numpy as np
from numpy.typing import DTypeLike

from restless_gym.jit.compiling import inlined

#: Added to whatever decays, since some processors take a hundred times longer over subnormal numbers.
TINY = 1e-250


def aligned_zeros(shape: tuple[int, ...], kind: DTypeLike) -> np.ndarray:
    """Zeros that start on a cache line. A vector that straddles two takes twice as long to load."""
    size = math.prod(shape) * np.dtype(kind).itemsize
    room = np.zeros(size + 64, np.uint8)
    return room[-room.ctypes.data % 64 :][:size].view(kind).reshape(shape)


@inlined
def toward(mean: float, value: float, rate: float) -> float:
    return mean + rate * (value - mean) + TINY


@inlined
def clipped(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
