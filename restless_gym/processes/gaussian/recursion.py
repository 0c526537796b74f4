"""Sampling Matérn blocks step by step, in constant memory and from one normal a value."""

import math

import numpy as np

from restless_gym.jit.compiling import compiled, inlined
from restless_gym.jit.noise import fill_normals
from restless_gym.jit.vectors import HALF, multiply_add, peek, peek_where, poke, poke_where, ramp
from restless_gym.processes.base import Draws
from restless_gym.processes.gaussian.blocks import innovation_form, rough_form

# Normals are made about this many at a time, so that they never leave the first-level cache.
_SCRATCH = 2048
# Each step waits for the one before, so a vector holds this many arms side by side.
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
        if self.states > 1:
            _start(state, column, draws.keys, draws.next_channel(), self.root)
            return
        # With one state, the stationary draw is a step from 0 whose gain is the root.
        state[:, column : column + self.width] = 0
        unread = np.empty((len(state), 1, self.width))
        self._run(state, draws, column, 0, self.root.reshape(self.gain.shape), unread, True)

    def advance(self, state: np.ndarray, draws: Draws, column: int, out: np.ndarray, fresh: bool) -> None:
        """Add the next steps to `out` or, if `fresh`, overwrite it with their sum with the means."""
        self._run(state, draws, column, draws.time, self.gain, out, fresh)

    def _run(
        self,
        state: np.ndarray,
        draws: Draws,
        column: int,
        time: int,
        gain: np.ndarray,
        out: np.ndarray,
        fresh: bool,
    ) -> None:
        noise = (draws.keys, draws.next_channel(), time)
        room = max(min(_SCRATCH, out[0].size), out.shape[2]) + _ARMS
        scratch = np.zeros(room, np.float32), np.zeros(0 if fresh else room)
        means, smooth = np.ascontiguousarray(draws.means), self.states > 1 or None
        _advance(state, column, *noise, self.decay, gain, smooth, means, *scratch, out)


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


@compiled
def _start(state: np.ndarray, column: int, keys: np.ndarray, channel: int, roots: np.ndarray) -> None:
    _, n_arms, states, _ = roots.shape
    normals = np.empty(n_arms * states, np.float32)
    for lane in range(len(state)):
        fill_normals(keys[lane], channel, 0, normals)
        root = roots[min(lane, len(roots) - 1)]
        for arm in range(n_arms):
            for i in range(states):
                total = 0.0
                for j in range(states):
                    total += root[arm, i, j] * normals[arm * states + j]
                state[lane, column + i * n_arms + arm] = total


@inlined
def _advance(
    state: np.ndarray,
    column: int,
    keys: np.ndarray,
    channel: int,
    time: int,
    decays: np.ndarray,
    gains: np.ndarray,
    smooth: bool | None,  # Being an argument, it drops one of the two loops uncompiled.
    means: np.ndarray,
    normals: np.ndarray,
    before: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add to `means`, or if `before` has room to copy them to, to the values in `out`."""
    lanes, steps, n_arms = out.shape
    stride = (normals.size - _ARMS) // n_arms * n_arms
    for lane in range(lanes):
        own, cells = state[lane], out[lane]
        decay, gain = decays[min(lane, len(decays) - 1)], gains[min(lane, len(gains) - 1)]
        for first in range(0, steps * n_arms, stride):
            count = min(stride, steps * n_arms - first)
            fill_normals(keys[lane], channel, time * n_arms + first, normals[:count])
            # Reading a row of `out` just after writing the row before would stall.
            for at in range(0, count if before.size else 0, _ARMS):
                poke(before, at, peek_where(cells, first + at, ramp(HALF) < count - at))
            for arm in range(0, n_arms, _ARMS):
                inside, home = ramp(HALF) < n_arms - arm, column + arm
                base, x = peek_where(means[lane], arm, inside), peek_where(own, home, inside)
                keep, gain_x = peek_where(decay, arm, inside), peek_where(gain, arm, inside)
                if smooth is None:
                    for at in range(arm, count, n_arms):
                        x = multiply_add(keep, x, gain_x * peek(normals, at, HALF))
                        poke_where(
                            cells, first + at, inside, (peek(before, at, HALF) if before.size else base) + x
                        )
                else:
                    y, z = peek_where(own, home + n_arms, inside), peek_where(own, home + 2 * n_arms, inside)
                    one_down, two_down = peek_where(decay[1], arm, inside), peek_where(decay[2], arm, inside)
                    gain_y, gain_z = peek_where(gain[1], arm, inside), peek_where(gain[2], arm, inside)
                    for at in range(arm, count, n_arms):
                        normal = peek(normals, at, HALF)
                        z = multiply_add(
                            keep, z, multiply_add(one_down, y, multiply_add(two_down, x, gain_z * normal))
                        )
                        y = multiply_add(keep, y, multiply_add(one_down, x, gain_y * normal))
                        x = multiply_add(keep, x, gain_x * normal)
                        poke_where(
                            cells, first + at, inside, (peek(before, at, HALF) if before.size else base) + z
                        )
                    poke_where(own, home + n_arms, inside, y)
                    poke_where(own, home + 2 * n_arms, inside, z)
                poke_where(own, home, inside, x)
