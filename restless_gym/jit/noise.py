"""Counter-based noise: every number is a pure function of its address.

The generator is Philox 4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). A *key* is four 32-bit words
that name one episode: the seed's two halves, the episode, and the stream. Within an episode, each
*channel* is an endless sequence, and any stretch of it can be made without making what comes before.

No operation is fused or reordered, and no library logarithm or sine is called, so the bits do not depend
on the processor.
"""

import math
from enum import IntEnum
from typing import Any

import numpy as np
from numba import types
from numpy import float32, int32, uint32, uint64

from restless_gym.jit.compiling import compiled, inlined
from restless_gym.jit.intrinsics import intrinsic
from restless_gym.jit.vectors import (
    REGISTER_BYTES,
    converted,
    interleaved,
    peek,
    peek_where,
    poke,
    poke_where,
    ramp,
    same_bits,
    spread,
    square_root,
)


class Stream(IntEnum):
    """Who plays an episode. Two streams never share noise."""

    TRAINING = 0
    EVALUATION = 1
    TUNING = 2


STREAM_BITS = 4
# Processes own channels from 0. The last few are the simulator's and the agents'.
START_CHANNEL = 0x8000
TIES_CHANNEL = 0xFFF0
AGENT_UNIFORMS_CHANNEL = 0xFFFB
AGENT_NORMALS_CHANNEL = 0xFFFC
DEAL_CHANNEL = 0xFFFD
MEANS_CHANNEL = 0xFFFE
AGENT_CHANNEL = 0xFFFF
# Numbers are made a chunk at a time, even where fewer are wanted. Philox's rounds wait for one another, so
# it takes four registers of counters to keep the processor busy.
_CHUNK = 2 * REGISTER_BYTES
_WORDS, _QUADS, _QUAD = (0,) * _CHUNK, (0,) * (_CHUNK // 4), (0,) * 4
_LOW = uint64(0xFFFFFFFF)


def episode_keys(seeds: Any, stream: Any, episodes: Any, branch: Any = 0) -> np.ndarray:
    """Keys as [episode, word]; the arguments broadcast. Each `branch` is a stream of its own."""
    seeds = np.asarray(seeds, uint64)
    keys = np.empty((np.broadcast(seeds, stream, episodes, branch).size, 4), uint32)
    keys.view("<u8")[:, 0] = seeds
    keys[:, 2] = episodes
    keys[:, 3] = stream + (branch << STREAM_BITS)
    return keys


@inlined
def _round(c0: Any, c1: Any, c2: Any, c3: Any, k0: Any, k1: Any) -> tuple[Any, ...]:
    left, right = (c0 & _LOW) * uint64(0xD2511F53), (c2 & _LOW) * uint64(0xCD9E8D57)
    c0, c2 = (right >> uint64(32)) ^ (c1 ^ k0), (left >> uint64(32)) ^ (c3 ^ k1)
    return c0, right, c2, left, k0 + uint64(0x9E3779B9), k1 + uint64(0xBB67AE85)


@inlined
def philox_rounds(c0: Any, c1: Any, c2: Any, c3: Any, k0: Any, k1: Any) -> tuple[Any, ...]:
    """Philox on the low halves of uint64 numbers or vectors. Junk is left in the high halves."""
    # The compiler would not unroll a loop over such long vectors.
    half = _round(*_round(*_round(*_round(*_round(c0, c1, c2, c3, k0, k1)))))
    return _round(*_round(*_round(*_round(*_round(*half)))))[:4]


@inlined
def _words(key: tuple[Any, ...], channel: int, quads: Any) -> tuple[Any, Any]:
    """The even and the odd words of a vector of quads. The key's words may be vectors too."""
    high, zeros = (quads >> 32) | (channel << 16), quads & 0
    k0, k1 = converted(key[0], uint64), converted(key[1], uint64)
    a, b, c, d = philox_rounds(quads, high, zeros + key[2], zeros + key[3], k0, k1)
    return same_bits((a & _LOW) | (c << 32), int32), same_bits((b & _LOW) | (d << 32), int32)


@inlined
def _word(key: np.ndarray, channel: int, place: int) -> int32:
    """One word of a channel, for which a whole chunk would be a waste."""
    quad = place >> 2
    counter = uint64(quad), uint64((quad >> 32) | (channel << 16)), uint64(key[2]), uint64(key[3])
    return int32(philox_rounds(*counter, uint64(key[0]), uint64(key[1]))[place & 3])


@inlined
def logarithm(x: Any) -> Any:
    """ln x = e ln 2 + 2 artanh((m - 1) / (m + 1)), for float32 x = m 2^e with m within sqrt(2) of 1."""
    bits = same_bits(x, int32)
    exponent = converted(bits - 0x3F3504F3, int32) >> 23
    mantissa = same_bits(converted(bits - (exponent << 23), int32), float32)
    ratio = (mantissa - float32(1)) / (mantissa + float32(1))
    square = ratio * ratio
    series = float32(2 / 5) + square * (float32(2 / 7) + square * float32(2 / 9))
    series = float32(2) + square * (float32(2 / 3) + square * series)
    return converted(exponent, float32) * float32(math.log(2)) + ratio * series


@inlined
def _radii(words: Any) -> Any:
    return square_root(-1 * logarithm((converted((words >> 1) & 0x7FFFFFFF, float32) + 0.5) * 2.0**-31))


@inlined
def _normals(radius: Any, angular: Any) -> Any:
    """Box and Muller's transform. The angle lies in a quarter turn, and two spare bits give signs."""
    x = converted(angular | 3, float32) * (math.pi / 4 * 2.0**-31)
    square = x * x
    sine = x + x * square * (-1 / 6 + square * (1 / 120 + square * (-1 / 5040 + square * (1 / 362880))))
    cosine = 1 + square * (-1 / 2 + square * (1 / 24 + square * (-1 / 720 + square * (1 / 40320))))
    # Turning by an eighth of a circle supplies the sqrt(2) that the radius lacks.
    first = same_bits(radius * (cosine + sine), int32) ^ (angular << 31)
    second = same_bits(radius * (cosine - sine), int32) ^ (angular >> 1 << 31)
    return same_bits(interleaved(first, second), float32)


@inlined
def _uniform(word: Any) -> Any:
    return (converted(word, np.float64) + (2.0**31 + 0.5)) * 2.0**-32


@inlined
def _inside(at: int, size: int) -> Any:
    """Which places of the chunk that starts at `at` lie within an array of this size."""
    low = max(-at, 0)
    return converted(ramp(_WORDS), np.uint8) - low < min(size - at, _CHUNK) - low


@compiled
def fill_normals(key: np.ndarray, channel: int, first: int, out: np.ndarray) -> None:
    """Standard normals `first`, `first` + 1, ... of a channel, into a contiguous float32 array."""
    held = key[0], key[1], key[2], key[3]
    even = odd = same_bits(spread(0, _QUADS), int32)
    radii, start = same_bits(even, float32), -(first & 3)
    # The next chunk's words are made while this one waits for its logarithms and roots.
    for at in range(start - _CHUNK, out.size, _CHUNK):
        if at >= start:
            radii = _radii(even)
        angular = odd
        if at + _CHUNK < out.size:
            even, odd = _words(held, channel, converted(ramp(_QUADS), uint64) + ((first + at + _CHUNK) >> 2))
        if at >= start:
            poke_where(out, at, _inside(at, out.size), _normals(radii, angular))


@compiled
def fill_uniforms(key: np.ndarray, channel: int, first: int, out: np.ndarray) -> None:
    """As `fill_normals`, for uniforms strictly between 0 and 1, into a float64 array."""
    held = key[0], key[1], key[2], key[3]
    for at in range(-(first & 3), out.size, _CHUNK):
        even, odd = _words(held, channel, converted(ramp(_QUADS), uint64) + ((first + at) >> 2))
        poke_where(out, at, _inside(at, out.size), _uniform(interleaved(even, odd)))


@inlined
def uniform_at(key: np.ndarray, channel: int, place: int) -> float:
    """The one uniform that `fill_uniforms` would give for this place."""
    return _uniform(_word(key, channel, place))


def lane_normals(keys: np.ndarray, channel: int, first: int, out: np.ndarray) -> None:
    """`fill_normals` for each key and row of `out`."""
    if _suits_columns(out):
        _fill_columns(keys.T.copy(), channel, first, True, np.empty(_CHUNK, float32), out)
    else:
        _normal_rows(keys, channel, first, out)


def lane_uniforms(keys: np.ndarray, channel: int, first: int, out: np.ndarray) -> None:
    """`fill_uniforms` for each key and row of `out`."""
    if _suits_columns(out):
        _fill_columns(keys.T.copy(), channel, first, None, np.empty(_CHUNK), out)
    else:
        _uniform_rows(keys, channel, first, out)


def _suits_columns(out: np.ndarray) -> bool:
    """Whether rows would waste most of each chunk, and are so many as to repay compiling another loop."""
    return len(out) >= 64 and out.shape[1] <= _CHUNK // 4


@inlined
def _normal_rows(keys: np.ndarray, channel: int, first: int, out: np.ndarray) -> None:
    for lane in range(len(keys)):
        fill_normals(keys[lane], channel, first, out[lane])


@inlined
def _uniform_rows(keys: np.ndarray, channel: int, first: int, out: np.ndarray) -> None:
    for lane in range(len(keys)):
        fill_uniforms(keys[lane], channel, first, out[lane])


@inlined
def _fill_columns(
    keys: np.ndarray, channel: int, first: int, normal: bool | None, chunk: np.ndarray, out: np.ndarray
) -> None:
    """Here a chunk is the same quad of many rows, and `keys` is [word, row]."""
    rows, columns = out.shape
    for top in range(0, rows, len(_QUADS)):
        inside = ramp(_QUADS) < rows - top
        seed = peek_where(keys[0], top, inside), peek_where(keys[1], top, inside)
        key = (*seed, peek_where(keys[2], top, inside), peek_where(keys[3], top, inside))
        for left in range(-(first & 3), columns, 4):
            even, odd = _words(key, channel, spread(uint64((first + left) >> 2), _QUADS))
            if normal is None:
                poke(chunk, 0, _uniform(interleaved(even, odd)))
            else:
                poke(chunk, 0, _normals(_radii(even), odd))
            wanted = converted(ramp(_QUAD) + left, uint32) < columns
            for row in range(min(len(_QUADS), rows - top)):
                poke_where(out, (top + row) * columns + left, wanted, peek(chunk, 4 * row, _QUAD))


# An agent's noise, in 32-bit words: the key, three 64-bit counts of draws, then two pools.
_POOL = 256
_UNIFORMS = 16
_NORMALS = _UNIFORMS + 2 * _POOL


def agent_noise(key: np.ndarray) -> np.ndarray:
    """An agent's own randomness. Uniforms and normals are made a pool at a time, which is far faster."""
    noise = np.zeros(_NORMALS + _POOL, uint32)
    noise[:4] = key
    return noise


@intrinsic
def _read_as(context: Any, array: Any, kind: Any) -> Any:
    """The start of a vector's memory as _POOL numbers of another kind. `view` would count references."""
    result = types.Array(kind.instance_type, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        view = context.make_array(result)(context, builder)
        data = builder.bitcast(context.make_array(array)(context, builder, arguments[0]).data, view.data.type)
        pool, size = (context.get_constant(types.intp, n) for n in (_POOL, result.dtype.bitwidth // 8))
        context.populate_array(view, data=data, shape=[pool], strides=[size], itemsize=size, meminfo=None)
        return view._getvalue()

    return result(array, kind), generate


@inlined
def _count_draw(noise: np.ndarray, kind: int) -> int:
    counts = _read_as(noise[4:], np.int64)
    counts[kind] += 1
    return counts[kind] - 1


@inlined
def draw_uniform(noise: np.ndarray) -> float:
    """An agent's next uniform, strictly between 0 and 1."""
    count, pool = _count_draw(noise, 1), _read_as(noise[_UNIFORMS:], np.float64)
    if count % _POOL == 0:
        fill_uniforms(noise, AGENT_UNIFORMS_CHANNEL, count, pool)
    return pool[count & (_POOL - 1)]


@inlined
def draw_normal(noise: np.ndarray) -> float:
    """An agent's next standard normal."""
    count, pool = _count_draw(noise, 2), _read_as(noise[_NORMALS:], float32)
    if count % _POOL == 0:
        fill_normals(noise, AGENT_NORMALS_CHANNEL, count, pool)
    return np.float64(pool[count & (_POOL - 1)])


@inlined
def draw_below(noise: np.ndarray, count: int) -> int:
    """An agent's next integer from 0 to `count` - 1."""
    # Every agent breaks ties with this, and a pool would double the time that each takes to compile.
    return int(uniform_at(noise, AGENT_CHANNEL, 4 * _count_draw(noise, 0)) * count)
