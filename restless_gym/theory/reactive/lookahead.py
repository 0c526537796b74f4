"""The first step of the finite-horizon LP, fast enough to solve afresh at every step.

Newton's method follows the least point of the rounded dual as its softness falls.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import ArrayLike

from restless_gym.checks import whole_number
from restless_gym.jit.compiling import compiled, inlined
from restless_gym.jit.memory import aligned_zeros
from restless_gym.jit.vectors import HALF, peek, poke
from restless_gym.limits import check_memory
from restless_gym.processes.reactive.arms import checked_arms, checked_budget, checked_states
from restless_gym.theory.reactive.elimination import Moves
from restless_gym.theory.reactive.rounded import SPAN, Nodes, new_nodes, rounded_dual, whole_vectors

MAX_LOOKAHEAD = 200
# The softness, as a share of the range of the rewards, starts here and shrinks from level to level.
SOFTEST, SHRINK, LEVELS = 0.1, 0.2, 7
# Like arms come back to the same counts, so solutions are kept, in this many numbers.
KEPT_VALUES = 2**20
CHARGES, TRIED, EARLIER, STEP, SLOPE = range(5)


class LookaheadWorkspace(NamedTuple):
    """The LP, and room to solve it. What has been solved before changes no result."""

    moves: Moves
    rewards: np.ndarray
    budget: float
    counts: np.ndarray  # [kind, state]
    played: np.ndarray  # [kind, state]
    nodes: Nodes
    vectors: np.ndarray  # [CHARGES to SLOPE, step]
    hessian: np.ndarray
    #: [slot]: a horizon, then counts, then what they play. Unlike arms have no slots.
    kept: np.ndarray


class Lookahead:
    """The LP of `lp_bound`, with exactly `budget` plays a step, checked once and solved from any states."""

    def __init__(
        self, transitions: ArrayLike, rewards: ArrayLike, budget: float, n_arms: int | None = None
    ) -> None:
        self._arms = checked_arms(transitions, rewards, n_arms)
        self._budget = checked_budget(budget, self._arms.n_arms)
        self._workspace: LookaheadWorkspace | None = None

    def first_step(self, states: ArrayLike, horizon: int = 20) -> np.ndarray:
        """`shares[arm]`, from 0 to 1: how much of each arm the LP over `horizon` steps plays now.

        Like arms in one state are filled one after another, so playing the highest rounds the LP's counts.
        """
        horizon, shares = whole_number("horizon", horizon, 1, MAX_LOOKAHEAD), np.empty(self._arms.n_arms)
        if self._workspace is None or len(self._workspace.hessian) < horizon:
            self._workspace = self.workspace(horizon)
        compiled_first_step(self._workspace, checked_states("states", states, self._arms), horizon, shares)
        return shares

    def workspace(self, horizon: int = 20) -> LookaheadWorkspace:
        """What `compiled_first_step` needs, for horizons up to this one."""
        arms, moves, n = self._arms, self._arms.transitions, self._arms.n_states
        horizon = whole_number("horizon", horizon, 1, MAX_LOOKAHEAD)
        check_memory("looking ahead", 16 * (horizon + 1) * n * horizon, "shorten the horizon")
        centred = arms.rewards - arms.rewards.mean(axis=(1, 2), keepdims=True)
        return LookaheadWorkspace(
            Moves(moves.row_starts, moves.successors, moves.chances),
            centred.reshape(arms.n_kinds, -1) / (np.ptp(centred) or 1.0),
            self._budget,
            np.zeros((arms.n_kinds, n)),
            np.zeros((arms.n_kinds, n)),
            new_nodes(horizon, n),
            np.zeros((5, horizon)),
            aligned_zeros((horizon, whole_vectors(horizon)), float),
            np.zeros((KEPT_VALUES // (1 + 2 * n) * (arms.n_kinds == 1), 1 + 2 * n)),
        )


@compiled
def compiled_first_step(
    work: LookaheadWorkspace, states: np.ndarray, horizon: int, shares: np.ndarray
) -> None:
    """`Lookahead.first_step` into `shares`, from compiled code. It checks and allocates nothing."""
    counts, played, per_arm = work.counts, work.played, len(work.counts) > 1
    if work.budget == 0 or work.budget == len(states):
        shares.fill(work.budget / len(states))
        return
    counts.fill(0.0)
    for arm in range(len(states)):
        counts[arm * per_arm, states[arm]] += 1
    if per_arm:
        _solve(work, horizon, len(states))
    else:
        _recall_or_solve(work, horizon, len(states))
    for arm in range(len(states)):
        shares[arm] = min(max(played[arm * per_arm, states[arm]], 0.0), 1.0)
        played[arm * per_arm, states[arm]] -= 1


@inlined
def _recall_or_solve(work: LookaheadWorkspace, horizon: int, n_arms: int) -> None:
    counts, played, digest = work.counts[0], work.played[0], uint64(horizon)
    for count in counts:
        digest = (digest + uint64(count)) * uint64(0x9E3779B97F4A7C15)
        digest ^= digest >> uint64(32)
    slot, n = work.kept[digest % uint64(len(work.kept))], len(counts)
    known = slot[0] == horizon
    for state in range(n):
        known &= slot[1 + state] == counts[state]
    if not known:
        _solve(work, horizon, n_arms)
        slot[0] = horizon
        for state in range(n):
            slot[1 + state], slot[1 + n + state] = counts[state], played[state]
    for state in range(n):
        played[state] = slot[1 + n + state]


@compiled
def _solve(work: LookaheadWorkspace, horizon: int, n_arms: int) -> None:
    """Fill `work.played` from `work.counts`."""
    vectors, softness = work.vectors, SOFTEST
    vectors.fill(0.0)
    for level in range(LEVELS):
        for step in range(horizon):
            # Near its end the path is straight.
            change = (vectors[CHARGES, step] - vectors[EARLIER, step]) * SHRINK * (level > 1)
            vectors[EARLIER, step] = vectors[CHARGES, step]
            vectors[CHARGES, step] += change
        _descend(work, horizon, softness, softness * n_arms * (1e-7 if level == LEVELS - 1 else 1e-2))
        softness *= SHRINK


@inlined
def _descend(work: LookaheadWorkspace, horizon: int, softness: float, enough: float) -> None:
    """Take Newton's steps until one promises to gain no more than `enough`."""
    vectors, reach = work.vectors, 10 * softness
    value = _value_along(work, horizon, softness, 0.0)
    for _ in range(200):
        promised = _newton_step(work.hessian, vectors[SLOPE], horizon, reach, vectors[STEP])
        if promised <= enough:
            return
        length, tried = 1.0, _value_along(work, horizon, softness, 1.0)
        while tried > value - length * promised / 10 and length * promised > enough:
            length *= 0.3
            tried = _value_along(work, horizon, softness, length)
        for step in range(horizon):
            vectors[CHARGES, step] = vectors[TRIED, step]
        value, reach = tried, reach * (4 if length == 1 else length)


@inlined
def _value_along(work: LookaheadWorkspace, horizon: int, softness: float, length: float) -> float:
    moves, rewards, budget, counts, played, nodes, vectors, hessian, _ = work
    tried = vectors[TRIED, :horizon]
    for step in range(horizon):
        tried[step] = vectors[CHARGES, step] - length * vectors[STEP, step]
    return rounded_dual(
        moves, rewards, counts, budget, tried, softness, nodes, vectors[SLOPE], hessian, played
    )


@inlined
def _newton_step(hessian: np.ndarray, slope: np.ndarray, size: int, reach: float, step: np.ndarray) -> float:
    """Solve for `step` by elimination in the upper half of `hessian`, and return `step @ slope`."""
    steepest = promised = 0.0
    for row in range(size):
        step[row], steepest = slope[row], max(steepest, abs(slope[row]))
    # Far from a corner the dual is flat, so the step is damped to about `reach`.
    damping = (steepest + 1e-12) / reach
    for row in range(size):
        hessian[row, row] = max(hessian[row, row], 0.0) + damping
        inverse = 1 / hessian[row, row]
        for below in range(uint64(row + 1), uint64(size)):
            step[below] -= hessian[row, below] * inverse * step[row]
        for at in range((row + 1) & -SPAN, size, SPAN):
            part = inverse * peek(hessian[row], at, HALF)
            for below in range(uint64(row + 1), uint64(min(at + SPAN, size))):
                poke(hessian[below], at, peek(hessian[below], at, HALF) - hessian[row, below] * part)
    for row in range(size - 1, -1, -1):
        for column in range(row + 1, size):
            step[row] -= hessian[row, column] * step[column]
        step[row] /= hessian[row, row]
        promised += step[row] * slope[row]
    return promised
