"""Sampling smooth paths from a low-rank factor, computed a chunk at a time so that memory stays flat."""

import math
from functools import lru_cache

import numpy as np
from numba import uint64

from restless_gym.jit.compiling import compiled, inlined
from restless_gym.jit.memory import aligned_zeros
from restless_gym.jit.noise import fill_normals
from restless_gym.jit.vectors import REGISTER_BYTES, multiply_add, peek, poke, spread
from restless_gym.processes.base import Draws
from restless_gym.processes.gaussian.curves import GOLDEN, Curves
from restless_gym.processes.gaussian.kernel import Kernel, semivariance_of
from restless_gym.processes.gaussian.path_sampler import PathSampler
from restless_gym.processes.gaussian.tolerance import error_scale, probe_lags

_CHUNK = 256
_STEPS = (0,) * (REGISTER_BYTES // 2)


class Factor(PathSampler):
    """The state of a path is its `width` weights."""

    def __init__(self, kernel: Kernel, horizon: int, max_rank: int) -> None:
        self.curves = Curves(kernel, horizon, max_rank, 1e-7 * semivariance_of(kernel, np.ones(1))[0])
        self.width = self.curves.rank
        self.error = self._worst_error(kernel, horizon) if self.curves.complete else math.inf

    def start(self, state: np.ndarray, draws: Draws, column: int, arms: np.ndarray) -> None:
        _draw_weights(state, column, draws.keys, draws.next_channel(), len(arms), self.width)

    def add(self, state: np.ndarray, draws: Draws, column: int, arms: np.ndarray, out: np.ndarray) -> None:
        done, width = 0, len(_STEPS)
        curves, sums = aligned_zeros((self.width, width), float), np.empty(width)
        while done < out.shape[1]:
            chunk, begin = divmod(draws.time + done, _CHUNK)
            steps = min(width, _CHUNK - begin, out.shape[1] - done)
            curves[:, :steps] = _chunk_of(self.curves, chunk)[:, begin : begin + steps]
            _add_curves(state, column, arms, curves, done, sums[:steps], out)
            done += steps

    def _worst_error(self, kernel: Kernel, horizon: int) -> float:
        """Over pairs of times from both ends and from all over the horizon, candidates for pivots or not."""
        lags = probe_lags(horizon, per_decade=4)
        dense = np.union1d(lags, probe_lags(horizon))
        scale = np.interp(lags, dense, error_scale(semivariance_of(kernel, dense)))
        places = np.append([0, 1], np.arange(1, 31) * GOLDEN % 1)
        starts = (places[:, None] * np.maximum(horizon - 1 - lags, 0)).round()
        early, late = self.curves.at(starts.ravel()), self.curves.at((starts + lags).ravel())
        achieved = ((late - early) ** 2).sum(axis=0).reshape(starts.shape) / 2
        relative = np.abs(achieved - semivariance_of(kernel, lags)) / scale
        return float(np.max([relative.max(), np.abs((late**2).sum(axis=0) - 1).max()]))


@lru_cache(maxsize=512)
def _chunk_of(curves: Curves, chunk: int) -> np.ndarray:
    return curves.at(np.arange(chunk * _CHUNK, (chunk + 1) * _CHUNK, dtype=float))


@compiled
def _draw_weights(
    state: np.ndarray, column: int, keys: np.ndarray, channel: int, paths: int, rank: int
) -> None:
    normals = np.empty(rank * paths, np.float32)
    for lane in range(len(state)):
        fill_normals(keys[lane], channel, 0, normals)
        for path in range(paths):
            # Curve by curve, so that one tiny curve more or less leaves the other weights as they are.
            for curve in range(rank):
                state[lane, column + path * rank + curve] = normals[curve * paths + path]


@inlined
def _add_curves(
    state: np.ndarray,
    column: int,
    arms: np.ndarray,
    curves: np.ndarray,
    first: int,
    sums: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add to the steps from `first` on, as many as `sums` holds. Each of `curves` is a vector of steps."""
    rank = len(curves)
    for lane in range(len(state)):
        for path in range(arms.size):
            weights = state[lane, column + path * rank :]
            # Two sums keep the processor busy while each waits for its last term.
            even = odd = spread(0.0, _STEPS)
            for curve in range(0, rank - 1, 2):
                even = multiply_add(weights[uint64(curve)], peek(curves[uint64(curve)], 0, _STEPS), even)
                odd = multiply_add(
                    weights[uint64(curve + 1)], peek(curves[uint64(curve + 1)], 0, _STEPS), odd
                )
            if rank % 2:
                even = multiply_add(weights[rank - 1], peek(curves[uint64(rank - 1)], 0, _STEPS), even)
            poke(sums, 0, even + odd)
            for step in range(sums.size):
                out[lane, uint64(first + step), uint64(arms[path])] += sums[step]
