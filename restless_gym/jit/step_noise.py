"""Noise for one step at a time, made where it is used, for work that has no block of steps ahead of it."""

import numpy as np
from numpy import uint32, uint64

from restless_gym.jit.compiling import inlined
from restless_gym.jit.noise import philox_rounds
from restless_gym.jit.vectors import WIDE, WIDTH, converted, poke, ramp, same_bits, spread

WORDS = 4 * WIDTH


@inlined
def step_words(key: np.ndarray, channel: int, step: int, first: int, words: np.ndarray) -> None:
    """Fill `words` with a step's random 32-bit words `first` to `first` + 63. `first` is a multiple of 64."""
    slots = converted(ramp(WIDE), uint64) + ((first >> 2) + (channel << 16))
    time, episode, stream = (
        spread(uint64(step), WIDE),
        spread(uint64(key[2]), WIDE),
        spread(uint64(key[3]), WIDE),
    )
    a, b, c, d = philox_rounds(time, slots, episode, stream, uint64(key[0]), uint64(key[1]))
    poke(words, 0, same_bits((a & 0xFFFFFFFF) | (c << 32), uint32))
    poke(words, 2 * WIDTH, same_bits((b & 0xFFFFFFFF) | (d << 32), uint32))
