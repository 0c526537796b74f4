"""From priorities to arms. Simulators and agents share this, and so play the very same arms."""

from typing import Any

import numpy as np
from numpy import int64, uint32, uint64

from restless_gym.jit.compiling import compiled, inlined
from restless_gym.jit.noise import TIES_CHANNEL, draw_below
from restless_gym.jit.scanning import as_bits, bits_of, greatest_of, least_of, load, on_stack, ones_in, store
from restless_gym.jit.step_noise import WORDS, step_words
from restless_gym.jit.vectors import WIDE, WIDTH, converted, peek, ramp, same_bits, spread, where

_INTERPOLATIONS = 8
#: [low or high byte of a mask, its value, :]: the places whose bits are set, and then zeros.
_SET_PLACES = np.array(
    [
        [([first + bit for bit in range(8) if byte >> bit & 1] + [0] * WIDTH)[:WIDTH] for byte in range(256)]
        for first in (0, 8)
    ],
    np.uint8,
)


@inlined
def argmax(values: np.ndarray, noise: np.ndarray) -> int:
    """The position of the largest value, with ties broken uniformly at random."""
    best, top, ties = 0, values[0], 1
    for arm in range(1, values.size):
        if values[arm] > top:
            best, top, ties = arm, values[arm], 1
        elif values[arm] == top:
            ties += 1
    if ties > 1:
        for _ in range(draw_below(noise, ties)):
            best += 1
            while values[best] != top:
                best += 1
    return best


@compiled
def cutoff_of(values: np.ndarray, wanted: int) -> tuple[float, int, int]:
    """The `wanted`-th highest value, and two counts: of that many equal to it, this many are wanted.

    Where all of those are wanted, the counts are merely equal. They are 0 if a value is NaN.
    """
    return _cutoff_from(values, wanted, values[0])


@inlined
def _cutoff_from(values: np.ndarray, wanted: int, guess: float) -> tuple[float, int, int]:
    """`cutoff_of`, which a good `guess` makes quicker. Each pass counts the values around a pivot.

    After a few interpolations the pivots halve the range's bits, so no values need more than 80 passes.
    """
    low, high, ordered = _range_of(values)
    if not ordered:
        return np.nan, 0, 0
    pivot = values.dtype.type(guess if guess == guess else 0.0)
    if values.size <= WIDTH:
        pivot = _cutoff_of_few(values, wanted)
    # The cutoff is from `low` to `high`. These count the values above that range, and those not below it.
    over, within, passes = 0, values.size, 0
    while True:
        above, reaching, higher, lower = _around(values, pivot)
        if above == wanted:
            return higher, 1, 1
        if above < wanted <= reaching:
            return pivot, reaching - above, wanted - above
        rises = above > wanted
        low, within = (higher, above) if rises else (low, within)
        high, over = (high, over) if rises else (lower, reaching)
        following = high - (high - low) * ((wanted - over - 1) / max(within - over - 1, 1))
        if passes == 0 and reaching - above > 1:  # Among few distinct values, a neighbour is likeliest.
            following = low if rises else high
        elif passes >= _INTERPOLATIONS or not low <= following <= high:
            following = min(max(_halfway_in_bits(low, high), low), high)
        pivot, passes = values.dtype.type(following), passes + 1


@inlined
def _range_of(values: np.ndarray) -> tuple[Any, Any, bool]:
    """The least and the greatest value, and whether none is NaN."""
    least = greatest = spread(values[0], WIDE)
    ordered = least == least
    for first in range(0, values.size, WIDTH):
        some = load(values, first, values[0])
        least, greatest = where(some < least, some, least), where(some > greatest, some, greatest)
        ordered = ordered & (some == some)
    return least_of(least), greatest_of(greatest), ones_in(bits_of(ordered)) == WIDTH


@inlined
def _cutoff_of_few(values: np.ndarray, wanted: int) -> Any:
    some, reaching = load(values, 0, -np.inf), spread(np.int32(0), WIDE)
    for value in values:
        reaching = where(value >= some, reaching + 1, reaching)
    return greatest_of(where(reaching < wanted, -np.inf, some))


@inlined
def _around(values: np.ndarray, pivot: Any) -> tuple[int, int, Any, Any]:
    """How many values are above the pivot, how many are not below it, and its neighbour on each side."""
    higher, lower = spread(values.dtype.type(np.inf), WIDE), spread(values.dtype.type(-np.inf), WIDE)
    above, reaching = 0, values.size
    for first in range(0, values.size, WIDTH):
        some = load(values, first, pivot)
        over, under = some > pivot, some < pivot
        above, reaching = above + ones_in(bits_of(over)), reaching - ones_in(bits_of(under))
        higher = where(over, where(some < higher, some, higher), higher)
        lower = where(under, where(some > lower, some, lower), lower)
    return above, reaching, least_of(higher), greatest_of(lower)


@inlined
def _halfway_in_bits(low: float, high: float) -> float:
    first, last = _ordered(same_bits(np.float64(low), int64)), _ordered(same_bits(np.float64(high), int64))
    return same_bits(_ordered((first & last) + ((first ^ last) >> 1)), np.float64)


@inlined
def _ordered(bits: Any) -> Any:
    """From a float's bits to an integer that ranks as the float does, and back."""
    return bits ^ ((bits >> 63) & 0x7FFFFFFFFFFFFFFF)


@inlined
def pick_highest(
    priorities: np.ndarray, key: np.ndarray, step: int, room: np.ndarray, arms: np.ndarray
) -> bool:
    """Fill `arms`, in rising order, with the positions of the highest priorities, in linear time.

    Ties are broken uniformly, by the episode's noise `key` and the `step`. Only the order of the
    priorities counts, so they may be infinite, and float32 or float64. `room` is a float64 vector of
    their length, `arms` holds from one to that many, and all are contiguous. If a priority is NaN it picks
    none, and returns False.
    """
    return mark_highest(priorities, key, step, room, arms, on_stack(np.uint8, WIDE)[:0])


@compiled
def mark_highest(
    priorities: np.ndarray, key: np.ndarray, step: int, room: np.ndarray, arms: np.ndarray, marks: np.ndarray
) -> bool:
    """`pick_highest`, which also fills `marks`, unless that is empty, with 1 for an arm picked and else 0."""
    # The last call's cutoff is tried first. Any number will do there.
    cutoff, tied, wanted = _cutoff_from(priorities, arms.size, room[0])
    if not tied:
        return False
    lucky, picked, passed = as_bits(room), 0, 0
    if wanted < tied:
        _draw_ranks(key, step, tied, wanted, lucky)
    for first in range(0, priorities.size, WIDTH):
        some = load(priorities, first, np.nan)
        taken = some >= cutoff
        if wanted < tied:
            word, bit, equal = uint64(passed >> 6), uint64(passed & 63), some == cutoff
            coming = (lucky[word] >> bit) | (lucky[word + uint64(1)] << uint64(1) << (uint64(63) - bit))
            ranks = ones_in(((1 << ramp(WIDE)) - 1) & bits_of(equal))
            taken, passed = taken ^ (equal & ((coming >> ranks) & 1 == 0)), passed + ones_in(bits_of(equal))
        if marks.size:
            store(marks, first, taken)
        store(arms, picked, converted(_places_in(bits_of(taken)), int64) + first)
        picked += ones_in(bits_of(taken))
    room[0] = cutoff
    return True


@inlined
def _draw_ranks(key: np.ndarray, step: int, count: int, wanted: int, bits: np.ndarray) -> None:
    """Set `wanted` of the first `count` bits, with every choice as likely, by Floyd's sampling."""
    draws, words, one = min(wanted, count - wanted), on_stack(uint32, WIDE), uint64(1)
    for word in range((count >> 6) + 2):
        bits[word] = 0
    for draw in range(draws):
        if draw % WORDS == 0:
            step_words(key, TIES_CHANNEL, step, draw, words)
        last = uint64(count - draws + draw)
        rank = (uint64(words[draw & (WORDS - 1)]) * (last + one)) >> uint64(32)
        rank = last if (bits[rank >> uint64(6)] >> (rank & uint64(63))) & one else rank
        bits[rank >> uint64(6)] |= one << (rank & uint64(63))
    flip = uint64(0) - uint64(draws < wanted)
    for word in range((count >> 6) + 1):
        bits[word] ^= flip


@inlined
def _places_in(mask: int) -> Any:
    """A vector that starts with the places whose bits are set."""
    low, high = mask & 255, 256 + (mask >> 8)
    return peek(_SET_PLACES, WIDTH * low, WIDE) | peek(_SET_PLACES, WIDTH * high - ones_in(low), WIDE)


@compiled
def grade(scores: np.ndarray, budget: int, priorities: np.ndarray) -> None:
    """Priorities that pick as `scores` do, even after clipping to [-1, 1] or rounding to float32.

    They are 1 for an arm that is certain to be played, 0 for one in a tie for the last places, and -1.
    """
    cutoff, tied, wanted = cutoff_of(scores, budget)
    for arm in range(scores.size):
        priorities[arm] = -1 if scores[arm] < cutoff else scores[arm] > cutoff or tied == wanted
