"""Learning the joint filter's variances, by running it over the history forwards and then backwards.

The backward pass is the disturbance smoother (de Jong, 1989). For each variance it gives the disturbances'
energy and their degrees of freedom, whose difference is twice the log-likelihood's slope in the variance's
logarithm. Scaling the variance by their ratio is MacKay's (1992) update, here with a log-normal prior.
"""

import math

import numpy as np

from restless_baselines.adaptive.joint import (
    CLIP,
    COMMON,
    FAST,
    LEVELS,
    OWN,
    STRIDE,
    TRACE,
    WALK,
    product,
    set_basis,
    set_keep,
    set_row,
    teach_joint,
)
from restless_baselines.adaptive.phases import clear_phases
from restless_baselines.adaptive.records import Record
from restless_gym import compiled
from restless_gym.jit.lanes import LANES, lanes, multiply_add, same_lanes, set_lanes, sum_of


def clear_joint(joint: Record, n_arms: int, fitted: Record) -> None:
    joint["arms"], joint["cycles"], joint["pivot"], joint["shocks"] = n_arms, 0, 0, fitted["shocks"]
    joint["calm"], joint["loosening"] = fitted["calm"], fitted["loosening"]
    for name in ("white", "offsets", "wander", "drifts", "sizes", "loudness"):
        joint[name] = 1


@compiled
def _set_variances(joint: Record, survey: Record, fitted: Record, span: int) -> None:
    joint.block = LEVELS + 2 * joint.cycles
    joint.states = (joint.arms + 1) * joint.block + joint.cycles
    move, spread = survey.move**2, survey.spread**2
    for block in range(joint.arms + 1):
        side, start = COMMON if block == joint.arms else OWN, block * joint.block
        size = joint.sizes[block] if side == OWN else 1.0
        for level in range(LEVELS):
            decay = math.exp(-1 / (fitted.fast_time if level == FAST else fitted.medium_time))
            drift = move * size * fitted.drifts[LEVELS * side + level] * joint.drifts[side, level]
            joint.decay[start + level], joint.drift[start + level] = decay, drift
            joint.initial[start + level] = drift / (1 - decay**2)
        joint.decay[start + WALK] = 1.0
        joint.initial[start + WALK] = spread * (fitted.offsets * joint.offsets if side == OWN else 1.0)
        for i in range(LEVELS, joint.block):
            height = spread * fitted.height * joint.heights[(i - LEVELS) // 2, side]
            joint.decay[start + i], joint.initial[start + i] = 1.0, height
            joint.drift[start + i] = height * fitted.wander * joint.wander[side]
    for i in range(joint.states - joint.cycles, joint.states):
        joint.decay[i], joint.drift[i], joint.initial[i] = 1.0, 0.0, 1 / span**2
    for arm in range(joint.arms):
        joint.noise[arm] = move * fitted.white * joint.white * joint.loudness[arm] + 1e-8 * spread


@compiled
def _padded(size: int) -> int:
    return -(-size // LANES) * LANES


@compiled
def run_forwards(
    joint: Record, survey: Record, fitted: Record, pulls: np.ndarray, gains: np.ndarray
) -> float:
    """Start the filter afresh, show it the history, and return the log-likelihood."""
    now = pulls[-1].time
    for cycle in range(joint.cycles):
        joint.phases[cycle] = (joint.phases[cycle] + joint.rates[cycle] * (now - joint.pivot)) % (2 * math.pi)
    joint.pivot, joint.unrest = now, 1.0
    _set_variances(joint, survey, fitted, now - pulls[0].time + 1)
    clear_phases(joint, pulls[0].time)
    width = _padded(joint.states)
    for i in range(width):
        joint.state[i], joint.decay[i] = 0.0, joint.decay[i] * (i < joint.states)
        for j in range(width):
            joint.covariance[i, j] = joint.initial[i] * (i == j < joint.states)
    joint.state[joint.arms * joint.block + WALK] = survey.centre
    for arm in range(joint.arms):
        joint.streak[arm] = 0.0
    fit, ready = 0.0, -1
    for place in range(pulls.size):
        pull = pulls[place]
        if pull.time != ready:
            set_basis(joint, pull.time)
        mean, variance = teach_joint(joint, survey, pull)
        for at in range(0, width, LANES):
            set_lanes(gains, place * width + at, lanes(joint.gain, at))
        fit -= (math.log(variance) + min((pull.value - mean) ** 2 / variance, (CLIP * survey.slack) ** 2)) / 2
        ready = pull.time + pull.closes
    return fit


@compiled
def run_backwards(joint: Record, survey: Record, pulls: np.ndarray, gains: np.ndarray) -> None:
    """Sum each state's and each arm's energy and freedom, per unit of variance, after `run_forwards`."""
    size, r, n, link, keep = joint.states, joint.adjoint, joint.information, joint.link, joint.keep
    width = _padded(size)
    for i in range(width):
        r[i] = joint.energy[i] = joint.freedom[i] = 0.0
        for j in range(width):
            n[i, j] = 0.0
    for arm in range(joint.arms):
        joint.noise_energy[arm] = joint.noise_freedom[arm] = joint.insight[arm] = 0.0
    for place in range(pulls.size - 1, -1, -1):
        pull, smoothed = pulls[place], pulls[place].error * pulls[place].precision
        set_basis(joint, pull.time)
        set_row(joint, pull.arm, pull.time)
        set_keep(joint, pull.closes)
        for at in range(0, size, LANES):
            set_lanes(joint.gain, at, lanes(keep, at) * lanes(gains, place * width + at))
            set_lanes(joint.energy, at, lanes(joint.energy, at) + pull.closes * lanes(r, at) * lanes(r, at))
        for i in range(np.uint64(size * pull.closes)):
            joint.freedom[i] += n[i, i]
        explained = weights = same_lanes(0.0)
        for at in range(0, size, LANES):
            gain, linked = lanes(joint.gain, at), product(n, joint.gain, 0, size, at)
            set_lanes(link, at, linked)
            explained, weights = explained + gain * lanes(r, at), weights + gain * linked
        smoothed, weight = smoothed - sum_of(explained), pull.precision + sum_of(weights)
        for at in range(0, size, LANES):
            set_lanes(r, at, lanes(keep, at) * lanes(r, at) + lanes(joint.row, at) * smoothed + TRACE)
            set_lanes(link, at, lanes(keep, at) * lanes(link, at) - weight / 2 * lanes(joint.row, at))
        for i in range(np.uint64(size)):
            kept, row, linked, start = keep[i], joint.row[i], link[i], int(i) * STRIDE
            for at in range(0, size, LANES):
                added = TRACE - (row * lanes(link, at) + linked * lanes(joint.row, at))
                set_lanes(n, start + at, multiply_add(kept * lanes(keep, at), lanes(n, start + at), added))
        # Wild values count as large ones. Otherwise variances far too small would make all values wild.
        joint.noise_energy[pull.arm] += smoothed**2 + pull.wild * CLIP**2 / joint.noise[pull.arm]
        joint.noise_freedom[pull.arm] += weight
        joint.insight[pull.arm] += pull.precision
    set_basis(joint, pulls[-1].time + 1)


@compiled
def _step(multiple: float, energy: float, freedom: float, firmness: float) -> float:
    """The factor that takes a variance, now at `multiple` times its prior, towards its posterior mode."""
    off = math.log(multiple)
    factor = (energy + firmness * (1 + max(-off, 0.0))) / (max(freedom, 0.0) + firmness * (1 + max(off, 0.0)))
    return min(max(factor, 0.03, 1e-7 / multiple), 30.0, 1e7 / multiple)


@compiled
def _sums(joint: Record, side: int, first: int, last: int, at_start: bool) -> tuple[float, float]:
    """The energy and freedom of states `first` to `last` of a side's blocks, in their drift or start."""
    energy = freedom = 0.0
    for block in range(joint.arms * side, joint.arms + side):
        for i in range(block * joint.block + first, block * joint.block + last + 1):
            variance = joint.initial[i] if at_start else joint.drift[i]
            energy += variance * (joint.adjoint[i] ** 2 if at_start else joint.energy[i])
            freedom += variance * (joint.information[i, i] if at_start else joint.freedom[i])
    return energy, freedom


@compiled
def revise(joint: Record, survey: Record, fitted: Record) -> None:
    """Move every variance towards what `run_backwards` found."""
    energy, freedom = _sums(joint, OWN, WALK, WALK, True)
    joint.offsets *= _step(joint.offsets, energy, freedom, 2.0)
    for side in range(COMMON, -1, -1):
        for cycle in range(joint.cycles):
            energy, freedom = _sums(joint, side, LEVELS + 2 * cycle, LEVELS + 2 * cycle + 1, True)
            more, freer = _sums(joint, side, LEVELS + 2 * cycle, LEVELS + 2 * cycle + 1, False)
            joint.heights[cycle, side] *= _step(
                joint.heights[cycle, side], energy + more, freedom + freer, 0.3
            )
        energy, freedom = _sums(joint, side, LEVELS, joint.block - 1, False)
        joint.wander[side] = min(joint.wander[side] * _step(joint.wander[side], energy, freedom, 0.5), 100.0)
        for level in range(LEVELS):
            energy, freedom = _sums(joint, side, level, level, False)
            joint.drifts[side, level] *= _step(joint.drifts[side, level], energy, freedom, fitted.firmness)
    # The arms' own factors take up what is left when those that all share have moved.
    energy, freedom = _sums(joint, OWN, FAST, WALK, False)
    shared = (energy + 1) / (freedom + 1)
    energy = freedom = 0.0
    for arm in range(joint.arms):
        energy += joint.noise[arm] * joint.noise_energy[arm]
        freedom += joint.noise[arm] * joint.noise_freedom[arm]
    louder = _step(joint.white, energy, freedom, fitted.firmness)
    joint.white *= louder
    for arm in range(joint.arms):
        energy = joint.noise[arm] * joint.noise_energy[arm]
        freedom = joint.noise[arm] * joint.noise_freedom[arm]
        joint.loudness[arm] *= _step(joint.loudness[arm], energy / louder, freedom, fitted.likeness)
        energy = freedom = 0.0
        for i in range(arm * joint.block, arm * joint.block + LEVELS):
            energy += joint.drift[i] * joint.energy[i]
            freedom += joint.drift[i] * joint.freedom[i]
        joint.sizes[arm] *= _step(joint.sizes[arm], energy / shared, freedom, fitted.likeness)
    _set_variances(joint, survey, fitted, joint.pivot + 1)
