"""Sampling Matérn blocks step by step, in constant memory and from one normal a value."""

import math
from functools import reduce
from typing import Any

import numpy as np

from restless_gym.jit.compiling import compiled, inlined
from restless_gym.jit.intrinsics import prefetch
from restless_gym.jit.noise import fill_normals
from restless_gym.jit.vectors import (
    HALF,
    halved,
    joined,
    multiply_add,
    peek,
    peek_where,
    poke,
    poke_where,
    ramp,
    stretch,
)
from restless_gym.processes.base import Draws
from restless_gym.processes.gaussian.blocks import innovation_form, rough_form

# Normals are made about this many at a time, so that they never leave the first-level cache.
_SCRATCH = 2048
# Each step waits for the one before, so a vector holds this many arms, of each of two lanes.
_ARMS = len(HALF)


class Recursion:
    """One block for each arm. Blocks of order 1 and 2 share a loop, with an idle state for order 1.

    `orders` is [arm]. `rates` and `variances` are [episode, arm], with one row if all episodes are alike.
    """

    def __init__(self, orders: np.ndarray, rates: np.ndarray, variances: np.ndarray) -> None:
        self.states = 3 if orders.any() else 1
        self.width = self.states * len(orders)
        if self.states == 1 and len(rates) == 1:
            self.decay, gain, root = _rough_coefficients(rates)
        else:
            self.decay, gain, root = _coefficients(orders, rates, self.states)
        deviations = np.sqrt(variances)[:, :, None]
        self.gain, self.root = deviations * gain, deviations[:, :, None] * root
        self.decay, self.gain = (each.swapaxes(1, 2).copy() for each in (self.decay, self.gain))

    def start(self, state: np.ndarray, draws: Draws, column: int) -> None:
        normals = draws.normals(self.width).reshape(len(state), -1, self.states).T
        # In place of a matrix product, whose rounding depends on the processor.
        drawn = reduce(np.add, (roots * own for roots, own in zip(self.root.T, normals, strict=True)))
        state[:, column : column + self.width] = drawn.reshape(self.width, -1).T

    def advance(self, state: np.ndarray, draws: Draws, column: int, out: np.ndarray, fresh: bool) -> None:
        """Add the next steps to `out` or, if `fresh`, overwrite it with their sum with the means."""
        noise, smooth = (draws.keys, draws.next_channel(), draws.time), self.states > 1 or None
        room = max(min(_SCRATCH, out[0].size), out.shape[2]) + _ARMS
        scratch = np.zeros((2, room), np.float32), np.zeros((2, 0 if fresh else room))
        rows = (array.reshape(len(array), -1) for array in (self.decay, self.gain, out))
        _advance(state, column, *noise, smooth, draws.means, *scratch, *rows)


def _rough_coefficients(rates: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`_coefficients` at order 0, to the bit. Compiling that would be a third of a first step."""
    distinct, places = np.unique(rates, return_inverse=True)
    forms = np.array([rough_form(rate) for rate in distinct.tolist()])
    decays, gains, variances = forms[places.ravel()].T.reshape(3, *rates.shape, 1)
    return decays, gains, (variances / np.sqrt(variances))[..., None]


@compiled
def _coefficients(
    orders: np.ndarray, rates: np.ndarray, states: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The transition's first column, the gain and a root of the stationary covariance, padded to `states`."""
    lanes, n_arms = rates.shape
    decays, gains = np.zeros((lanes, n_arms, states)), np.zeros((lanes, n_arms, states))
    roots = np.zeros((lanes, n_arms, states, states))
    for lane in range(lanes):
        for arm in range(n_arms):
            if arm == 0 or orders[arm] != orders[arm - 1] or rates[lane, arm] != rates[lane, arm - 1]:
                transition, gain, covariance = innovation_form(orders[arm], rates[lane, arm])
                root = _root(covariance)
            idle = states - len(gain)
            for i in range(len(gain)):
                decays[lane, arm, i], gains[lane, arm, idle + i] = transition[i, 0], gain[i]
                for j in range(len(gain)):
                    roots[lane, arm, idle + i, idle + j] = root[i, j]
    return decays, gains, roots


@compiled
def _root(rest: np.ndarray) -> np.ndarray:
    """Cholesky's factor, from the output upwards. LAPACK's would fail on short length scales."""
    size = len(rest)
    root = np.zeros((size, size))
    for state in range(size - 1, -1, -1):
        if rest[state, state] > 1e-12:
            for i in range(size):
                root[i, state] = rest[state, i] / math.sqrt(rest[state, state])
            for i in range(size):
                for j in range(size):
                    rest[i, j] -= root[i, state] * root[j, state]
    return root


@inlined
def _read(rows: np.ndarray, pair: tuple[int, int], at: int, inside: Any) -> Any:
    first, second = pair[0] * rows.shape[1] + at, pair[1] * rows.shape[1] + at
    return joined(peek_where(rows, first, inside), peek_where(rows, second, inside))


@inlined
def _write(rows: np.ndarray, pair: tuple[int, int], at: int, inside: Any, values: Any) -> None:
    first, second = halved(values)
    poke_where(rows, pair[0] * rows.shape[1] + at, inside, first)
    poke_where(rows, pair[1] * rows.shape[1] + at, inside, second)


@inlined
def _advance(
    state: np.ndarray,
    column: int,
    keys: np.ndarray,
    channel: int,
    time: int,
    smooth: bool | None,  # Being an argument, it drops the code for two more states uncompiled.
    means: np.ndarray,
    normals: np.ndarray,
    before: np.ndarray,
    decays: np.ndarray,
    gains: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add to `means`, or if `before` has room to copy them to, to the values in `out`. Rows are flat."""
    (lanes, cells), n_arms, room = out.shape, means.shape[1], normals.shape[1]
    stride = (room - _ARMS) // n_arms * n_arms
    for lane in range(0, lanes, 2):
        # A last lane by itself runs twice over.
        twin = int(lane + 1 < lanes)
        pair = lane, lane + twin
        own_decay, own_gain = pair if len(decays) > 1 else (0, 0), pair if len(gains) > 1 else (0, 0)
        for first in range(0, cells, stride):
            count = min(stride, cells - first)
            for row in range(1 + twin):
                fill_normals(
                    keys[lane + row], channel, time * n_arms + first, stretch(normals, row * room, count)
                )
                # Reading a step of `out` just after writing the one before would stall.
                for at in range(0, count if before.size else 0, _ARMS):
                    values = peek_where(out, (lane + row) * cells + first + at, ramp(HALF) < count - at)
                    poke(before, row * room + at, values)
            for arm in range(0, n_arms, _ARMS):
                inside, home = ramp(HALF) < n_arms - arm, column + arm
                base, x = _read(means, pair, arm, inside), _read(state, pair, home, inside)
                keep, gain_x = _read(decays, own_decay, arm, inside), _read(gains, own_gain, arm, inside)
                if smooth is not None:
                    y, z = (
                        _read(state, pair, home + n_arms, inside),
                        _read(state, pair, home + 2 * n_arms, inside),
                    )
                    one_down = _read(decays, own_decay, arm + n_arms, inside)
                    two_down = _read(decays, own_decay, arm + 2 * n_arms, inside)
                    gain_y = _read(gains, own_gain, arm + n_arms, inside)
                    gain_z = _read(gains, own_gain, arm + 2 * n_arms, inside)
                for at in range(arm, count, n_arms):
                    normal = joined(peek(normals, at, HALF), peek(normals, twin * room + at, HALF))
                    if before.size:
                        base = joined(peek(before, at, HALF), peek(before, twin * room + at, HALF))
                    if smooth is not None:
                        fed = multiply_add(one_down, y, multiply_add(two_down, x, gain_z * normal))
                        z = multiply_add(keep, z, fed)
                        y = multiply_add(keep, y, multiply_add(one_down, x, gain_y * normal))
                    x = multiply_add(keep, x, gain_x * normal)
                    _write(out, pair, first + at, inside, base + (x if smooth is None else z))
                    prefetch(out.ctypes.data + np.uint64(8 * ((lane + 2) * cells + 2 * (first + at))))
                _write(state, pair, home, inside, x)
                if smooth is not None:
                    _write(state, pair, home + n_arms, inside, y)
                    _write(state, pair, home + 2 * n_arms, inside, z)
