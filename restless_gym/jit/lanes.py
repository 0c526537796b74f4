"""Arithmetic on eight numbers at once, for compiled agents' loops that the compiler leaves slow.

Lanes take `+`, `-`, `*` and `/`, with one another and with numbers. No bit depends on the processor.
"""

from typing import Any

import numpy as np

from restless_gym.jit.compiling import inlined
from restless_gym.jit.scanning import sum_of
from restless_gym.jit.vectors import HALF, multiply_add, peek, poke, spread

__all__ = ["LANES", "lanes", "multiply_add", "same_lanes", "set_lanes", "sum_of"]

LANES = len(HALF)


@inlined
def lanes(array: np.ndarray, at: int) -> Any:
    """The numbers from `at` on, which must all lie within the array. It is contiguous, and read as flat."""
    return peek(array, at, HALF)


@inlined
def same_lanes(number: float) -> Any:
    """Lanes that all hold `number`."""
    return spread(number, HALF)


@inlined
def set_lanes(array: np.ndarray, at: int, numbers: Any) -> None:
    """Write lanes where `lanes` would read them."""
    poke(array, at, numbers)
