"""The forecaster for arms that move together, or in cycles: one Kalman filter for all of them.

    value = the arm's own part + a common part + the arm's own white noise

Each part is the sum of a fast and a medium autoregression, a random walk, and for each known cycle a cosine
and a sine with drifting weights. That makes a block of states for each arm, and one more for the common
part. After the blocks comes a state for each cycle: the error in its frequency, linearised.
"""

import math
from typing import Any

import numpy as np

from restless_baselines.adaptive.phases import LONGEST_PERIOD, teach_phase
from restless_baselines.adaptive.records import Record, layout
from restless_gym import compiled, inlined
from restless_gym.jit.lanes import LANES, lanes, multiply_add, same_lanes, set_lanes, sum_of

# A step's cost is the square of the number of states, so the filter sits out problems with more arms.
MOST_ARMS, MOST_CYCLES, MOST_STATES = 40, 24, 256
FAST, MEDIUM, WALK, LEVELS = range(4)
OWN, COMMON = range(2)
# Errors are clipped at the first number of deviations. Past the second, a value is wild, and is ignored
# unless the arm's last was wild on the same side, which makes it a jump.
CLIP, _WILD = 3.5, 7.0
# Keeps what decays clear of subnormal numbers, which are slow.
TRACE = 1e-60

_BLOCKS, _WIDTH = MOST_ARMS + 1, LEVELS + 2 * MOST_CYCLES
# Rows a power of two apart would crowd into a few sets of the cache.
STRIDE = MOST_STATES + LANES
# These and the matrices' rows are worked on in whole lanes, so they are kept at 0 past the last state.
_VECTORS = "state", "decay", "keep", "drift", "initial", "row", "link", "gain", "adjoint", "energy", "freedom"
JOINT = layout(
    # `block` states for each arm, and `states` in all. Phases are as of the step `pivot`.
    "arms cycles block states pivot period",
    # Learnt variances, as multiples of their priors. So are `drifts`, `wander`, `heights` and the arms' own
    # factors `sizes` and `loudness`.
    "white offsets "
    "unrest calm loosening",  # the latest errors' mean square, in deviations, and two fitted numbers
    drifts=(2, LEVELS),
    wander=2,
    heights=(MOST_CYCLES, 2),
    sizes=MOST_ARMS,
    loudness=MOST_ARMS,
    # Each cycle's radians a step and phase, and each block's weights on it when the filter last started.
    rates=MOST_CYCLES,
    phases=MOST_CYCLES,
    shapes=(_BLOCKS, _WIDTH),
    basis=_WIDTH,
    shocks=2 * LEVELS,  # how a jump is shared among the own and then the common levels
    **dict.fromkeys(("phase_times", "phase_pulls", "phase_errors"), (MOST_ARMS, LONGEST_PERIOD)),
    # For each arm.
    **dict.fromkeys(("noise", "streak", "noise_energy", "noise_freedom", "insight"), MOST_ARMS),
    **dict.fromkeys(_VECTORS, MOST_STATES),
    **dict.fromkeys(("covariance", "information"), (MOST_STATES, STRIDE)),
)


@inlined
def set_basis(joint: Record, t: int) -> None:
    """What the states of a block are multiplied by at step t."""
    for level in range(LEVELS):
        joint.basis[level] = 1.0
    for cycle in range(joint.cycles):
        angle = joint.phases[cycle] + joint.rates[cycle] * (t - joint.pivot)
        joint.basis[LEVELS + 2 * cycle] = math.cos(angle)
        joint.basis[LEVELS + 2 * cycle + 1] = math.sin(angle)


@inlined
def _turning(joint: Record, arm: int, cycle: int, t: int) -> float:
    """How the arm's mean at step t varies with the cycle's rate."""
    i, own, common = LEVELS + 2 * cycle, joint.shapes[arm], joint.shapes[joint.arms]
    slope = (own[i + 1] + common[i + 1]) * joint.basis[i] - (own[i] + common[i]) * joint.basis[i + 1]
    return slope * (t - joint.pivot)


@inlined
def set_row(joint: Record, arm: int, t: int) -> None:
    """What all states are multiplied by in the arm's value at step t, for which the basis must be set."""
    for at in range(0, joint.states, LANES):
        set_lanes(joint.row, at, same_lanes(0.0))
    for i in range(joint.block):
        joint.row[arm * joint.block + i] = joint.row[joint.arms * joint.block + i] = joint.basis[i]
    for cycle in range(joint.cycles):
        joint.row[joint.states - joint.cycles + cycle] = _turning(joint, arm, cycle, t)


@inlined
def product(matrix: np.ndarray, vector: np.ndarray, first: int, last: int, at: int) -> Any:
    """The lanes from `at` of a symmetric matrix times a vector that is 0 outside `range(first, last)`."""
    total = same_lanes(0.0)
    for i in range(np.uint64(first), np.uint64(last)):
        total = multiply_add(vector[i], lanes(matrix, int(i) * STRIDE + at), total)
    return total


@inlined
def set_keep(joint: Record, closes: int) -> None:
    """How much of each state is kept after a pull. Time passes only after a step's last."""
    for at in range(0, joint.states, LANES):
        set_lanes(joint.keep, at, lanes(joint.decay, at) * closes + (1 - closes))


@inlined
def _loosen_cycles(joint: Record, surprise: float) -> None:
    """A run of large errors may mean that rows were left out, after which every cycle has a new phase."""
    joint.unrest += (min(surprise, CLIP**2) - joint.unrest) / 16 + TRACE
    if joint.unrest > joint.calm:
        for block in range(joint.arms + 1):
            for i in range(block * joint.block + LEVELS, (block + 1) * joint.block):
                joint.covariance[i, i] += joint.loosening * (joint.unrest - joint.calm) * joint.initial[i]


@compiled
def teach_joint(joint: Record, survey: Record, pull: Record) -> tuple[float, float]:
    """Take in a value, and return the mean and variance that were foreseen. It moves the basis on a step."""
    size, arm, covariance, link = joint.states, pull.arm, joint.covariance, joint.link
    set_row(joint, arm, pull.time)
    own, common, row = arm * joint.block, joint.arms * joint.block, joint.row
    means = variances = same_lanes(0.0)
    for at in range(0, size, LANES):
        both = product(covariance, row, own, own + joint.block, at) + product(
            covariance, row, common, size, at
        )
        set_lanes(link, at, both)
        means, variances = means + lanes(row, at) * lanes(joint.state, at), variances + lanes(row, at) * both
    mean, variance, gross = sum_of(means), sum_of(variances), 0.0
    for i in range(np.uint64(size)):
        gross += row[i] ** 2 * covariance[i, i]
    # A value taken to be far more exact than the states would let rounding make the covariance indefinite.
    foreseen = variance = max(max(variance, 0.0) + joint.noise[arm], 1e-6 * gross)
    error, deviation = pull.value - mean, survey.slack * math.sqrt(variance)
    side = (error > _WILD * deviation) - (error < -_WILD * deviation)
    joint.streak[arm] = streak = joint.streak[arm] + side if joint.streak[arm] * side > 0 else side
    if abs(streak) > 1:
        # One arm cannot show whether it alone has jumped or all have, nor whether the jump will last.
        jump = min(abs(error), _WILD * deviation + survey.spread * (1 << int(min(abs(streak) - 2, 40)))) ** 2
        for place in range(2 * LEVELS):
            i = (arm if place < LEVELS else joint.arms) * joint.block + place % LEVELS
            share = joint.shocks[place]
            covariance[i, i] += share * jump
            link[i], variance = link[i] + share * jump, variance + share * jump
    limit = math.sqrt(variance) * (1.0 if side else CLIP * survey.slack)
    pull.error, pull.wild = min(max(error, -limit), limit), abs(side)
    pull.precision = (abs(streak) != 1) / variance
    if joint.period:
        teach_phase(joint, pull)
    set_keep(joint, pull.closes)
    for at in range(0, size, LANES):
        keep, gain = lanes(joint.keep, at), lanes(link, at) * pull.precision
        set_lanes(joint.gain, at, gain)
        set_lanes(joint.state, at, keep * (lanes(joint.state, at) + gain * pull.error) + TRACE)
        set_lanes(link, at, lanes(link, at) * keep * math.sqrt(pull.precision))
    for i in range(np.uint64(size)):
        kept, shared, start = joint.keep[i], -link[i], int(i) * STRIDE
        for at in range(0, size, LANES):
            keep, learnt = kept * lanes(joint.keep, at), multiply_add(shared, lanes(link, at), TRACE)
            set_lanes(covariance, start + at, multiply_add(keep, lanes(covariance, start + at), learnt))
    if pull.closes:
        for i in range(np.uint64(size)):
            covariance[i, i] += joint.drift[i]
        _loosen_cycles(joint, (error / deviation) ** 2)
        set_basis(joint, pull.time + 1)
    return mean, foreseen


@inlined
def forecast_joint(joint: Record, fitted: Record, arm: int, rival: int, t: int) -> tuple[float, float]:
    """The arm's mean at step t, for which the basis must be set, and how little is known of it.

    That is the covariance of its value with its lead over the rival, from which what they share drops out.
    """
    own, other, common = arm * joint.block, rival * joint.block, joint.arms * joint.block
    mean, variance, p = 0.0, 0.0, joint.covariance
    for i in range(joint.block):
        inner = 0.0
        for j in range(joint.block):
            ours = p[own + i, own + j] + p[own + i, common + j]
            theirs = p[other + i, own + j] + p[other + i, common + j]
            inner += joint.basis[j] * (ours - theirs)
        variance += inner * joint.basis[i] * (fitted.fast_share if i == FAST else 1.0)
        mean += joint.basis[i] * (joint.state[own + i] + joint.state[common + i])
    for cycle in range(joint.cycles):
        mean += _turning(joint, arm, cycle, t) * joint.state[joint.states - joint.cycles + cycle]
    return mean, max(variance, 0.0)
