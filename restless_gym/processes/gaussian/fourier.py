"""The inverse real FFT of several random spectra side by side.

NumPy's takes one row at a time, which leaves most of each register idle.
Here a *point* is a vector with one complex number of each path: the real parts, and then the imaginary ones.
No path's result depends on those beside it.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy import float64, uint64

from restless_gym.jit.compiling import inlined
from restless_gym.jit.vectors import (
    HALF,
    WIDE,
    WIDTH,
    converted,
    halved,
    interleaved,
    joined,
    multiply_add,
    peek,
    poke,
    ramp,
    spread,
)

PATHS = WIDTH // 2
_CACHED = 4096
_COS_72, _COS_144 = (5**0.5 - 1) / 4, -(5**0.5 + 1) / 4
_SIN_60, _SIN_72, _SIN_144 = 0.75**0.5, (1 - _COS_72**2) ** 0.5, (1 - _COS_144**2) ** 0.5


def plan(half: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For a circle of `2 * half` times: the passes, the roots of unity, and where each result ends up.

    Only the first half of the times is wanted. So where `half` is even, a last pass of radix 2 would only add
    the next point to each of these places, and that is left to whoever reads them.
    """
    pairs = 2 - half % 2
    radices, rest = [], half // pairs
    for radix in (5, 3, 4, 2):
        while rest % radix == 0:
            radices.append(radix)
            rest //= radix
    angles = np.arange(2 * half) * (np.pi / half)
    places = np.arange(0, half, pairs).reshape(radices).T.ravel()
    return (
        np.array(list(_passes(radices, 0, half * WIDTH, 2)), np.int64).reshape(-1, 5),
        np.stack([np.cos(angles), np.sin(angles)], axis=1),
        places,
    )


def _passes(radices: list[int], first: int, size: int, pace: int) -> Iterator[tuple[int, ...]]:
    """A stretch that fits the first-level cache goes through all its passes before the next is begun."""
    span = size
    for done, radix in enumerate(radices, 1):
        yield radix, first, first + size, span, pace
        span, pace = span // radix, pace * radix
        if size > _CACHED:
            for part in range(first, first + size, span):
                yield from _passes(radices[done:], part, span, pace)
            return


@inlined
def _plus_i(point: Any, size: float, other: Any) -> Any:
    """point + i size other"""
    real, imaginary = halved(other)
    return multiply_add(joined(imaginary, real), joined(spread(-size, HALF), spread(size, HALF)), point)


@inlined
def _turned(point: Any, roots: np.ndarray, root: int) -> Any:
    return _plus_i(point * roots[uint64(root), 0], roots[uint64(root), 1], point)


@inlined
def _woven(normals: np.ndarray, path: int, at: int) -> Any:
    return interleaved(peek(normals[path], at, WIDE), peek(normals[path + 4], at, WIDE))


@inlined
def set_points(normals: np.ndarray, points: np.ndarray) -> None:
    """Each point takes the next two of `normals[path]`. They are written eight at a time."""
    for point in range(0, len(points), PATHS):
        even = interleaved(_woven(normals, 0, 2 * point), _woven(normals, 2, 2 * point))
        odd = interleaved(_woven(normals, 1, 2 * point), _woven(normals, 3, 2 * point))
        poke(points, point * WIDTH, interleaved(even, odd))


@inlined
def fold(points: np.ndarray, amplitudes: np.ndarray, roots: np.ndarray) -> None:
    """Weigh a spectrum's points, and turn all but the last into those of a complex transform.

    Its real parts are the even times, and its imaginary parts the odd ones.
    """
    half, imaginary = len(amplitudes) - 1, converted(ramp(WIDE) >= PATHS, float64)
    conjugate = 1 - 2 * imaginary
    for low in range(half // 2 + 1):
        high = half - low
        a = amplitudes[uint64(low)] * peek(points, low * WIDTH, WIDE)
        b = amplitudes[uint64(high)] * peek(points, high * WIDTH, WIDE) * conjugate
        if low == 0:
            a, b = a * (1 - imaginary), b * (1 - imaginary)
        odd = _plus_i((b - a) * roots[uint64(low), 1], roots[uint64(low), 0], a - b)
        poke(points, low * WIDTH, a + b + odd)
        poke(points, high * WIDTH, (a + b - odd) * conjugate)


@inlined
def transform(points: np.ndarray, passes: np.ndarray, roots: np.ndarray) -> None:
    """Cooley and Tukey's passes, in place, by decimation in frequency."""
    for number in range(len(passes)):
        radix, span, pace = passes[number, 0], passes[number, 3], passes[number, 4]
        gap = span // radix
        for first in range(passes[number, 1], passes[number, 2], span):
            root = 0
            for at in range(first, first + gap, WIDTH):
                a, b = peek(points, at, WIDE), peek(points, at + gap, WIDE)
                c = d = e = a
                if radix == 2:
                    a, b = a + b, a - b
                elif radix == 3:
                    c = peek(points, at + 2 * gap, WIDE)
                    mid = multiply_add(b + c, -0.5, a)
                    a, b, c = a + (b + c), _plus_i(mid, _SIN_60, b - c), _plus_i(mid, -_SIN_60, b - c)
                elif radix == 4:
                    c, d = peek(points, at + 2 * gap, WIDE), peek(points, at + 3 * gap, WIDE)
                    ahead, behind = _plus_i(a - c, 1.0, b - d), _plus_i(a - c, -1.0, b - d)
                    a, b, c, d = (a + c) + (b + d), ahead, (a + c) - (b + d), behind
                else:
                    c, d = peek(points, at + 2 * gap, WIDE), peek(points, at + 3 * gap, WIDE)
                    e = peek(points, at + 4 * gap, WIDE)
                    near = multiply_add(b + e, _COS_72, multiply_add(c + d, _COS_144, a))
                    far = multiply_add(b + e, _COS_144, multiply_add(c + d, _COS_72, a))
                    near_side = multiply_add(c - d, _SIN_144 / _SIN_72, b - e)
                    far_side = multiply_add(c - d, -_SIN_72 / _SIN_144, b - e)
                    a = a + (b + e) + (c + d)
                    b, e = _plus_i(near, _SIN_72, near_side), _plus_i(near, -_SIN_72, near_side)
                    c, d = _plus_i(far, _SIN_144, far_side), _plus_i(far, -_SIN_144, far_side)
                poke(points, at, a)
                poke(points, at + gap, _turned(b, roots, root) if root else b)
                if radix > 2:
                    poke(points, at + 2 * gap, _turned(c, roots, 2 * root) if root else c)
                if radix > 3:
                    poke(points, at + 3 * gap, _turned(d, roots, 3 * root) if root else d)
                if radix > 4:
                    poke(points, at + 4 * gap, _turned(e, roots, 4 * root) if root else e)
                root += pace
