"""Sampling whole paths by FFT, from a covariance wrapped around a circle (Wood and Chan, 1994)."""

import math
from functools import cached_property

import numpy as np
from numpy import uint64

from restless_gym.jit.compiling import inlined
from restless_gym.jit.intrinsics import prefetch
from restless_gym.jit.memory import aligned_zeros
from restless_gym.jit.noise import fill_normals
from restless_gym.jit.vectors import HALF, WIDE, WIDTH, halved, peek, poke_where, ramp
from restless_gym.processes.base import Draws
from restless_gym.processes.gaussian.fourier import PATHS, fold, plan, set_points, transform
from restless_gym.processes.gaussian.kernel import Kernel, semivariance_of
from restless_gym.processes.gaussian.path_sampler import PathSampler, fill_means
from restless_gym.processes.gaussian.tolerance import TOLERANCE, worst_error

# Below this semivariance at lag 1, the FFT's own rounding comes near the tolerance.
_RESOLUTION = 1e-11
# Up to this half of a circle several paths are transformed at once, in room that would be too large beyond.
_LONGEST_SIDE_BY_SIDE = 2**15
# The frequencies whose normals are made at a time.
_STRETCH = 504
# The steps by which fetching memory runs ahead of writing it.
_AHEAD = 64


class Circulant(PathSampler):
    """The state of a path is the path. The circle is doubled, up to `2 * max_half` points, until it fits."""

    def __init__(self, kernel: Kernel, horizon: int, max_half: int) -> None:
        self.width, self.error = horizon, math.inf
        if semivariance_of(kernel, np.ones(1))[0] < _RESOLUTION:
            return
        half, errors = _fast_length(horizon), [math.inf, math.inf]
        while half <= max_half:
            eigenvalues, error = _embed(kernel, horizon, half)
            self.error = min(self.error, error)
            if error <= TOLERANCE:
                self.amplitudes = np.sqrt(eigenvalues / (4 * half))
                self.amplitudes[[0, -1]] *= math.sqrt(2)
            # Where padding helps at all, it helps fast.
            if error <= TOLERANCE or error > errors[-2] / 2:
                return
            half, errors = 2 * half, [*errors, error]

    def start(self, state: np.ndarray, draws: Draws, column: int, arms: np.ndarray) -> None:
        """The paths are stored as [step, arm]."""
        half, channel = len(self.amplitudes) - 1, draws.next_channel()
        if half <= _LONGEST_SIDE_BY_SIDE:
            normals = aligned_zeros((PATHS, 2 * _STRETCH), np.float32)
            points = aligned_zeros((half + PATHS, WIDTH), float)
            paths = state, column, self.width, len(arms)
            passes, roots, places = self._plan
            _draw_paths(draws.keys, channel, self.amplitudes, passes, roots, places, normals, points, *paths)
            return
        normals = np.empty(2 * half + 2, np.float32)
        for lane, path in np.ndindex(len(state), len(arms)):
            fill_normals(draws.keys[lane], channel, path * normals.size, normals)
            circle = np.fft.irfft(self.amplitudes * normals.view(np.complex64), norm="forward")
            state[lane, column + path :: len(arms)][: self.width] = circle[: self.width]

    def add(self, state: np.ndarray, draws: Draws, column: int, arms: np.ndarray, out: np.ndarray) -> None:
        _add_stored(state, column + draws.time * len(arms), arms, out)

    def fill(self, state: np.ndarray, draws: Draws, out: np.ndarray) -> None:
        fill_means(draws.means, state, draws.time * out.shape[2], out)

    @cached_property
    def _plan(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return plan(len(self.amplitudes) - 1)


def _fast_length(least: int) -> int:
    """The first length from `least` with no prime factor above 5."""
    odd_parts = (3**threes * 5**fives for threes in range(20) for fives in range(14))
    return min(odd << (-(-max(least, 2) // odd) - 1).bit_length() for odd in odd_parts)


def _embed(kernel: Kernel, horizon: int, half: int) -> tuple[np.ndarray, float]:
    """Non-negative eigenvalues for a circle of `2 * half` points, and their worst error at any lag."""
    semivariances = semivariance_of(kernel, np.arange(half + 1.0))
    wanted = semivariances[1 : max(horizon, 2)]
    if half >= 2 * horizon:
        _flatten_tail(semivariances[horizon:])
    eigenvalues = -np.fft.hfft(semivariances)[: half + 1]
    eigenvalues[0] += 2 * half
    # On smooth kernels, clipping alone keeps the positive half of the rounding noise, which is rough.
    for floor in (0.0, -2 * eigenvalues.min()):
        kept = np.where(eigenvalues > floor, eigenvalues, 0.0)
        covariances = np.fft.irfft(kept)[: len(wanted) + 1]
        error = max(worst_error(covariances[0] - covariances[1:], wanted), abs(covariances[0] - 1))
        if error <= TOLERANCE:
            break
    return kept, error


def _flatten_tail(tail: np.ndarray) -> None:
    """Blend the padding smoothly into its last value, so that the circle has no kink where it closes."""
    from scipy.special import erfc

    tail[:] = tail[-1] + (tail - tail[-1]) * erfc(np.linspace(-6, 6, len(tail))) / 2


@inlined
def _draw_paths(
    keys: np.ndarray,
    channel: int,
    amplitudes: np.ndarray,
    passes: np.ndarray,
    roots: np.ndarray,
    places: np.ndarray,
    normals: np.ndarray,
    points: np.ndarray,
    state: np.ndarray,
    column: int,
    horizon: int,
    arms: int,
) -> None:
    for first in range(0, len(keys) * arms, PATHS):
        together = min(PATHS, len(keys) * arms - first)
        for low in range(0, amplitudes.size, _STRETCH):
            count = min(_STRETCH, amplitudes.size - low)
            for path in range(together):
                lane, arm = (first + path) // arms, (first + path) % arms
                fill_normals(
                    keys[lane], channel, 2 * (arm * amplitudes.size + low), normals[path, : 2 * count]
                )
            set_points(normals, points[low : low + count])
        fold(points, amplitudes, roots)
        transform(points, passes, roots)
        path = 0
        while path < together:
            lane, arm = (first + path) // arms, (first + path) % arms
            count = min(arms - arm, together - path)
            _store_paths(points, places, path, count, arms, horizon, state[lane, column + arm :])
            path += count


@inlined
def _store_paths(
    points: np.ndarray, places: np.ndarray, first: int, count: int, arms: int, horizon: int, out: np.ndarray
) -> None:
    """Copy `count` paths, from place `first` of the points on, to the first columns of `out[step, arm]`."""
    inside, paired = ramp(HALF) < count, len(points) % 2 == 0  # See `plan`.
    for time in range(0, horizon, 2):
        prefetch(out.ctypes.data + uint64(8 * arms * (time + _AHEAD)))
        prefetch(out.ctypes.data + uint64(8 * arms * (time + _AHEAD + 1)))
        at = places[uint64(time >> 1)] * WIDTH + first
        point = peek(points, at, WIDE)
        even, odd = halved(point + peek(points, at + WIDTH, WIDE) if paired else point)
        poke_where(out, time * arms, inside, even)
        if time + 1 < horizon:
            poke_where(out, (time + 1) * arms, inside, odd)


@inlined
def _add_stored(state: np.ndarray, first: int, arms: np.ndarray, out: np.ndarray) -> None:
    for lane in range(len(state)):
        for step in range(out.shape[1]):
            for path in range(arms.size):
                out[lane, step, uint64(arms[path])] += state[lane, uint64(first + step * arms.size + path)]
