"""The inverse real FFT of several random spectra side by side.

NumPy's takes one row at a time, which leaves most of each register idle.
Here a *point* is a vector with one complex number of each path, real part first. No path's result depends on
those beside it.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy import float64, uint64

from restless_gym.jit.compiling import inlined
from restless_gym.jit.vectors import (
    WIDE,
    WIDTH,
    converted,
    interleaved,
    multiply_add,
    peek,
    poke,
    ramp,
    same_bits,
    swapped,
)

PATHS = WIDTH // 2
_CACHED = 4096
_COS_72, _COS_144 = (5**0.5 - 1) / 4, -(5**0.5 + 1) / 4
_SIN_60, _SIN_72, _SIN_144 = 0.75**0.5, (1 - _COS_72**2) ** 0.5, (1 - _COS_144**2) ** 0.5


def plan(half: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For a circle of `2 * half` times: the passes, the roots of unity, and where each result ends up."""
    radices, rest = [], half
    for radix in (5, 3, 4, 2):
        while rest % radix == 0:
            radices.append(radix)
            rest //= radix
    angles = np.arange(2 * half) * (np.pi / half)
    places = np.arange(half).reshape(radices).T.ravel()
    return (
        np.array(list(_passes(radices, 0, half * WIDTH, 2))),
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
def _times_i(point: Any, size: float) -> Any:
    return swapped(point) * (converted((ramp(WIDE) & 1) * 2 - 1, float64) * size)


@inlined
def _turned(point: Any, roots: np.ndarray, root: int) -> Any:
    return multiply_add(point, roots[uint64(root), 0], _times_i(point, roots[uint64(root), 1]))


@inlined
def _woven(normals: np.ndarray, path: int, at: int) -> Any:
    first, second = peek(normals[path], at, WIDE), peek(normals[path + 4], at, WIDE)
    return interleaved(same_bits(first, uint64), same_bits(second, uint64))


@inlined
def set_points(normals: np.ndarray, points: np.ndarray) -> None:
    """Each point takes the next two of `normals[path]`. They are written eight at a time."""
    for point in range(0, len(points), PATHS):
        even = interleaved(_woven(normals, 0, 2 * point), _woven(normals, 2, 2 * point))
        odd = interleaved(_woven(normals, 1, 2 * point), _woven(normals, 3, 2 * point))
        poke(points, point * WIDTH, same_bits(interleaved(even, odd), np.float32))


@inlined
def fold(points: np.ndarray, amplitudes: np.ndarray, roots: np.ndarray) -> None:
    """Weigh a spectrum's points, and turn all but the last into those of a complex transform.

    Its real parts are the even times, and its imaginary parts the odd ones.
    """
    half, imaginary = len(amplitudes) - 1, converted(ramp(WIDE) & 1, float64)
    conjugate = 1 - 2 * imaginary
    for low in range(half // 2 + 1):
        high = half - low
        a = amplitudes[uint64(low)] * peek(points, low * WIDTH, WIDE)
        b = amplitudes[uint64(high)] * peek(points, high * WIDTH, WIDE) * conjugate
        if low == 0:
            a, b = a * (1 - imaginary), b * (1 - imaginary)
        odd = multiply_add(b - a, roots[uint64(low), 1], _times_i(a - b, roots[uint64(low), 0]))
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
                    real, turned = multiply_add(b + c, -0.5, a), _times_i(b - c, _SIN_60)
                    a, b, c = a + (b + c), real + turned, real - turned
                elif radix == 4:
                    c, d = peek(points, at + 2 * gap, WIDE), peek(points, at + 3 * gap, WIDE)
                    turned = _times_i(b - d, 1.0)
                    a, b, c, d = (a + c) + (b + d), (a - c) + turned, (a + c) - (b + d), (a - c) - turned
                else:
                    c, d = peek(points, at + 2 * gap, WIDE), peek(points, at + 3 * gap, WIDE)
                    e = peek(points, at + 4 * gap, WIDE)
                    near = multiply_add(b + e, _COS_72, multiply_add(c + d, _COS_144, a))
                    far = multiply_add(b + e, _COS_144, multiply_add(c + d, _COS_72, a))
                    turned = _times_i(multiply_add(c - d, _SIN_144 / _SIN_72, b - e), _SIN_72)
                    other = _times_i(multiply_add(c - d, -_SIN_72 / _SIN_144, b - e), _SIN_144)
                    a, b, c, d, e = (
                        a + (b + e) + (c + d),
                        near + turned,
                        far + other,
                        far - other,
                        near - turned,
                    )
                poke(points, at, a)
                poke(points, at + gap, _turned(b, roots, root) if root else b)
                if radix > 2:
                    poke(points, at + 2 * gap, _turned(c, roots, 2 * root) if root else c)
                if radix > 3:
                    poke(points, at + 3 * gap, _turned(d, roots, 3 * root) if root else d)
                if radix > 4:
                    poke(points, at + 4 * gap, _turned(e, roots, 4 * root) if root else e)
                root += pace
