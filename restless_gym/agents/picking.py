"""From priorities to arms. Simulators and agents share this, and so play the very same arms."""

from typing import Any

import numpy as np
from numpy import int64, uint32, uint64

from restless_gym.jit.compiling import compiled, inlined
from restless_gym.jit.noise import TIES_CHANNEL, draw_below
from restless_gym.jit.scanning import as_bits, bits_of, greatest_of, load, on_stack, ones_in, places_in, store
from restless_gym.jit.step_noise import WORDS, step_words
from restless_gym.jit.vectors import WIDE, WIDTH, converted, peek, poke, ramp, same_bits, spread, where

_INTERPOLATIONS, _GUESSES, _STRIDE = 8, 6, 64
_LONG = (0,) * _STRIDE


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

    Where all of those are wanted, the counts are merely equal. They are -1 if a value is NaN.
    """
    cutoff, tied, wanted = _cutoff_from(values, wanted, values[0])
    if wanted:
        return cutoff, tied, wanted
    least = spread(np.inf, WIDE)
    for first in range(0, values.size, WIDTH):
        some = converted(load(values, first, np.nan), np.float64)
        least = where((some > cutoff) & (some < least), some, least)
    return -greatest_of(0.0 - least), 1, 1


@inlined
def _cutoff_from(values: np.ndarray, wanted: int, guess: float) -> tuple[float, int, int]:
    """Like `cutoff_of`, but where no ties need breaking, any number that parts the values may come.

    A good `guess` makes it quicker. Each pass counts the values above a pivot. The next is interpolated, or
    is the neighbouring value. If that is slow, pivots halve the range's bits, so 140 passes always suffice.
    """
    if values.size <= WIDTH:
        return _cutoff_of_few(values, wanted)
    kind, whole = values.dtype.type, values[: values.size & -_STRIDE]
    rest = load(values, whole.size, spread(kind(np.nan), _LONG))
    if _counts(whole, rest, kind(-np.inf))[1] < values.size:
        return np.nan, -1, -1
    pivot = kind(guess if guess == guess else 0.0)
    # The cutoff is from `low` to `high`. These count the values above that range, and those not below it.
    low, high, over, within, passes = kind(-np.inf), kind(np.inf), 0, values.size, 0
    while True:
        above, reaching = _counts(whole, rest, pivot)
        if above <= wanted <= reaching:
            return pivot, reaching - above, wanted - above
        rises = above > wanted
        sign, stalled = kind(2 * rises - 1), (above == within) | (reaching == over)
        nearby = (
            stalled | (above == wanted + 1) | (reaching == wanted - 1) | (reaching - above > 1 + passes**2)
        )
        low, within = (pivot, above) if rises else (low, within)
        high, over = (high, over) if rises else (pivot, reaching)
        if stalled or (nearby and passes < _INTERPOLATIONS):
            pivot = -sign * _highest(whole, rest, -sign, -sign * pivot)
        else:
            bottom, top = low, high
            if high - low == np.inf:
                pivot = sign * _highest(whole, rest, sign, kind(np.inf))
                bottom, top = (low, pivot) if rises else (pivot, high)
            pivot = top - (top - bottom) * (kind(wanted - over) / kind(within - over))
            if passes >= _INTERPOLATIONS or not low <= pivot <= high:
                pivot = kind(_halfway_in_bits(low, high))
        passes += 1


@inlined
def guess_cutoffs(rows: np.ndarray, size: int, wanted: int, start: float, guesses: np.ndarray) -> None:
    """Guesses at the cutoffs of a vector of rows, which lie one after another.

    A short row's search mostly waits for its own counts and branches. Side by side, rows wait together.
    """
    kind, cut = rows.dtype.type, size & -_STRIDE
    nothing, counts = spread(kind(np.nan), _LONG), on_stack(np.int32, WIDE)
    rest, inside = load(rows[:size], cut, nothing), (1 << (size - cut)) - 1
    low = spread(-_highest(rows[:cut], rest, kind(-1), kind(np.inf)), WIDE)
    high = spread(_highest(rows[:cut], rest, kind(1), kind(np.inf)), WIDE)
    over, within, pivots = spread(kind(0), WIDE), spread(kind(size), WIDE), spread(kind(start), WIDE)
    for _ in range(_GUESSES):
        poke(guesses, 0, pivots)
        for row in range(WIDTH):
            pivot, first = kind(guesses[row]), row * size
            above = ones_in(bits_of(load(rows, first + cut, nothing) > pivot) & inside)
            for at in range(first, first + cut, _STRIDE):
                above += ones_in(bits_of(peek(rows, at, _LONG) > pivot))
            counts[row] = above
        found = converted(peek(counts, 0, WIDE), rows.dtype.type)
        low, within = where(found > wanted, pivots, low), where(found > wanted, found, within)
        high, over = where(found < wanted, pivots, high), where(found < wanted, found, over)
        pivots = where(found == wanted, pivots, high - (high - low) * ((wanted - over) / (within - over)))
    poke(guesses, 0, pivots)


@inlined
def _cutoff_of_few(values: np.ndarray, wanted: int) -> tuple[float, int, int]:
    some, reaching = load(values, 0, np.nan), spread(np.int32(0), WIDE)
    for value in values:
        reaching = where(value >= some, reaching + 1, reaching)
    cutoff = greatest_of(where(reaching < wanted, -np.inf, some))
    if ones_in(bits_of(some == some)) < values.size:
        return np.nan, -1, -1
    return cutoff, ones_in(bits_of(some == cutoff)), wanted - ones_in(bits_of(some > cutoff))


@inlined
def _counts(whole: np.ndarray, rest: Any, pivot: Any) -> tuple[int, int]:
    """How many values are above the pivot, and how many reach it. They are whole strides, and a vector."""
    above, reaching = ones_in(bits_of(rest > pivot)), ones_in(bits_of(rest >= pivot))
    for first in range(0, whole.size, _STRIDE):
        some = peek(whole, first, _LONG)
        above, reaching = above + ones_in(bits_of(some > pivot)), reaching + ones_in(bits_of(some >= pivot))
    return above, reaching


@inlined
def _highest(whole: np.ndarray, rest: Any, sign: Any, limit: Any) -> Any:
    """The highest of `sign` times the values that is below `limit`, or else minus infinity."""
    highest, some, first = spread(whole.dtype.type(-np.inf), _LONG), rest * sign, 0
    while True:
        highest = where(some < limit, where(some > highest, some, highest), highest)
        if first == whole.size:
            return greatest_of(highest)
        some, first = peek(whole, first, _LONG) * sign, first + _STRIDE


@inlined
def _halfway_in_bits(low: float, high: float) -> float:
    first, last = _ordered(same_bits(np.float64(low), int64)), _ordered(same_bits(np.float64(high), int64))
    return same_bits(_ordered((first & last) + ((first ^ last) >> 1)), np.float64)


@inlined
def _ordered(bits: Any) -> Any:
    """From a float's bits to an integer that ranks as the float does, and back."""
    return bits ^ ((bits >> 63) & 0x7FFFFFFFFFFFFFFF)


@compiled
def pick_highest(
    priorities: np.ndarray, key: np.ndarray, step: int, room: np.ndarray, arms: np.ndarray
) -> bool:
    """Fill `arms`, in rising order, with the positions of the highest priorities, in linear time.

    Ties are broken uniformly, by the episode's noise `key` and the `step`. Only the order of the
    priorities counts, so they may be infinite, and float32 or float64. `room` is a float64 vector of
    their length, `arms` holds from one to that many, and all are contiguous. If a priority is NaN it picks
    none, and returns False.
    """
    return mark_highest(priorities, arms.size, key, step, room, arms, None)


@inlined
def mark_highest(
    priorities: np.ndarray,
    budget: int,
    key: np.ndarray,
    step: int,
    room: np.ndarray,
    arms: np.ndarray,
    marks: np.ndarray | None,
) -> bool:
    """`pick_highest`, which is quicker if `arms` has a vector to spare.

    `marks`, of whole vectors, gets 1 for an arm that is picked, and else 0.
    """
    # The last call's cutoff is tried first. Any number will do there.
    cutoff, tied, wanted = _cutoff_from(priorities, budget, room[0])
    if tied < 0:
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
        if marks is not None:
            poke(marks, first, taken)
        store(arms, picked, places_in(taken) + first)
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
        # If that rank is taken, the last is taken instead. In this form no address waits for a load.
        word = bits[rank >> uint64(6)]
        bits[rank >> uint64(6)] = word | one << (rank & uint64(63))
        bits[last >> uint64(6)] |= ((word >> (rank & uint64(63))) & one) << (last & uint64(63))
    flip = uint64(0) - uint64(draws < wanted)
    for word in range((count >> 6) + 1):
        bits[word] ^= flip


@compiled
def grade(scores: np.ndarray, budget: int, priorities: np.ndarray) -> None:
    """Priorities that pick as `scores` do, even after clipping to [-1, 1] or rounding to float32.

    They are 1 for an arm that is certain to be played, 0 for one in a tie for the last places, and -1.
    """
    cutoff, tied, wanted = cutoff_of(scores, budget)
    for arm in range(scores.size):
        priorities[arm] = -1 if scores[arm] < cutoff else scores[arm] > cutoff or tied == wanted
