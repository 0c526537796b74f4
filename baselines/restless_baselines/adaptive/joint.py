"""The forecaster for arms that move together, or in cycles: one Kalman filter for all of them.

    value = the arm's own part + a common part + the arm's own white noise

Each part is the sum of a fast and a medium autoregression, a random walk, and for each known cycle a cosine
and a sine with drifting weights. That makes a block of states for each arm, and one more for the common
part. After the blocks comes a state for each cycle: the error in its frequency, linearised.
"""

import math

import numpy as np

from restless_baselines.adaptive.records import Record, layout
from restless_gym import compiled, inlined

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
_VECTORS = "state", "decay", "keep", "drift", "initial", "row", "link", "gain", "adjoint", "energy", "freedom"
JOINT = layout(
    # `block` states for each arm, and `states` in all. Phases are as of the step `pivot`.
    "arms cycles block states pivot",
    # Learnt variances, as multiples of their priors. So are `drifts`, `wander`, `heights` and the arms' own
    # factors `sizes` and `loudness`.
    "white offsets",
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
    # For each arm.
    **dict.fromkeys(("noise", "streak", "noise_energy", "noise_freedom", "insight"), MOST_ARMS),
    **dict.fromkeys(_VECTORS, MOST_STATES),
    # Rows a power of two apart would crowd into a few sets of the cache.
    **dict.fromkeys(("covariance", "information"), (MOST_STATES, MOST_STATES + 8)),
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
    for i in range(joint.states):
        joint.row[i] = 0.0
    for i in range(joint.block):
        joint.row[arm * joint.block + i] = joint.row[joint.arms * joint.block + i] = joint.basis[i]
    for cycle in range(joint.cycles):
        joint.row[joint.states - joint.cycles + cycle] = _turning(joint, arm, cycle, t)


@inlined
def multiply(matrix: np.ndarray, vector: np.ndarray, size: int, out: np.ndarray) -> None:
    """A symmetric matrix times a vector, row by row, which vectorises and skips zeros."""
    for j in range(size):
        out[j] = 0.0
    for i in range(size):
        weight = vector[i]
        if weight != 0:
            for j in range(size):
                out[j] += weight * matrix[i, j]


@compiled
def teach_joint(joint: Record, survey: Record, pull: Record) -> tuple[float, float]:
    """Take in a value, and return the mean and variance that were foreseen. It moves the basis on a step."""
    size, arm, covariance, link = joint.states, pull.arm, joint.covariance, joint.link
    set_row(joint, arm, pull.time)
    multiply(covariance, joint.row, size, link)
    mean = variance = gross = 0.0
    for i in range(size):
        mean += joint.row[i] * joint.state[i]
        variance += joint.row[i] * link[i]
        gross += joint.row[i] ** 2 * covariance[i, i]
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
    decay, root = joint.keep, math.sqrt(pull.precision)
    for i in range(size):
        decay[i], joint.gain[i] = joint.decay[i] if pull.closes else 1.0, link[i] * pull.precision
        joint.state[i] = decay[i] * (joint.state[i] + joint.gain[i] * pull.error) + TRACE
        link[i] *= decay[i] * root
    for i in range(size):
        keep, shared = decay[i], link[i]
        for j in range(size):
            covariance[i, j] = keep * decay[j] * covariance[i, j] - shared * link[j] + TRACE
    if pull.closes:
        for i in range(size):
            covariance[i, i] += joint.drift[i]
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
