"""The dual of the finite-horizon LP with its corners rounded off, and its first two derivatives.

The dual has only one charge for each step, and given those the arms part. max(0, x) is replaced by
(x + sqrt(x^2 + 4 softness^2)) / 2, whose slope is the chance of playing.
"""

import math
from collections.abc import Sized
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64

from restless_gym.jit.compiling import compiled, inlined
from restless_gym.jit.memory import aligned_zeros
from restless_gym.jit.scanning import sum_of
from restless_gym.jit.vectors import HALF, SINGLE, peek, poke, ramp, spread, where
from restless_gym.theory.reactive.elimination import Moves

SPAN = len(HALF)


class Nodes(NamedTuple):
    """Scratch for one kind of arm, by `[step, state]`."""

    reached: np.ndarray
    values: np.ndarray
    chances: np.ndarray
    curvatures: np.ndarray
    masses: np.ndarray
    #: [step, state, later step], in whole vectors, of which those before the step's own stay 0.
    plays: np.ndarray  # The expected plays from here.
    extra: np.ndarray  # What playing here adds to them.


def whole_vectors(steps: int) -> int:
    return steps + -steps % SPAN


def new_nodes(horizon: int, n_states: int) -> Nodes:
    shape = (horizon + 1, n_states)
    plays, extra = aligned_zeros((2, *shape, whole_vectors(horizon)), float)
    values, chances, curvatures, masses = np.zeros((4, *shape))
    return Nodes(np.zeros(shape, bool), values, chances, curvatures, masses, plays, extra)


@compiled
def rounded_dual(
    moves: Moves,
    rewards: np.ndarray,
    counts: np.ndarray,
    budget: float,
    charges: np.ndarray,
    softness: float,
    nodes: Nodes,
    slope: np.ndarray,
    hessian: np.ndarray,
    played: np.ndarray,
) -> float:
    """Its value at `charges[step]`. It fills `slope`, the upper half of `hessian`, and the first plays."""
    total, horizon = 0.0, len(charges)
    for step in range(horizon):
        total += budget * charges[step]
        slope[step] = budget
    hessian.fill(0.0)
    nodes.values[horizon].fill(0.0)
    nodes.plays[horizon].fill(0.0)
    for kind in range(len(counts)):
        total += _add_kind(moves, kind, rewards, counts, charges, softness, nodes, slope, hessian, played)
    return total


@inlined
def _add_kind(
    moves: Moves,
    kind: int,
    rewards: np.ndarray,
    counts: np.ndarray,
    charges: np.ndarray,
    softness: float,
    nodes: Nodes,
    slope: np.ndarray,
    hessian: np.ndarray,
    played: np.ndarray,
) -> float:
    own, total = Moves(moves.row_starts, moves.successors, moves.chances[kind]), 0.0
    _mark_reachable(own, counts[kind], len(charges), nodes)
    _go_back(own, rewards[kind], charges, softness, nodes)
    _go_forward(own, len(charges), nodes, slope, hessian)
    for state in range(counts.shape[1]):
        played[kind, state] = 0.0
        if counts[kind, state]:
            total += counts[kind, state] * nodes.values[0, state]
            played[kind, state] = counts[kind, state] * nodes.chances[0, state]
    return total


@inlined
def _mark_reachable(moves: Moves, counts: np.ndarray, horizon: int, nodes: Nodes) -> None:
    reached, n = nodes.reached, len(counts)
    for state in range(n):
        reached[0, state], nodes.masses[0, state] = counts[state] > 0, counts[state]
    nodes.masses[1 : horizon + 1].fill(0.0)
    for step in range(horizon):
        count, following = 0, reached[step + 1]
        following.fill(False)
        for state in range(n):
            count += reached[step, state]
            for row in (state, n + state):
                entry = moves.row_starts[row]
                while reached[step, state] and entry < moves.row_starts[row + 1]:
                    following[uint64(moves.successors[uint64(entry)])] = True
                    entry += 1
        if count == n:  # It does no harm to count a state as reached.
            reached[step + 1 :].fill(True)
            return


@inlined
def _go_back(moves: Moves, rewards: np.ndarray, charges: np.ndarray, softness: float, nodes: Nodes) -> None:
    reached, values, chances, curvatures, _, plays, extra = nodes
    horizon, n = len(charges), reached.shape[1]
    for step in range(horizon - 1, -1, -1):
        for state in range(n):
            if not reached[step, state]:
                continue
            resting = _expected(moves, state, values[step + 1], 0, 1, SINGLE)
            playing = _expected(moves, n + state, values[step + 1], 0, 1, SINGLE)
            advantage = rewards[n + state] - rewards[state] - charges[step] + sum_of(playing - resting)
            root = math.sqrt(advantage**2 + 4 * softness**2)
            inverse = 1 / root
            values[step, state] = rewards[state] + sum_of(resting) + (advantage + root) / 2
            chances[step, state] = chance = (1 + advantage * inverse) / 2
            curvatures[step, state] = 2 * softness**2 * inverse**3
            for at in range(step & -SPAN, horizon, SPAN):
                rest = _expected(moves, state, plays[step + 1], at, plays.shape[2], HALF)
                more = _expected(moves, n + state, plays[step + 1], at, plays.shape[2], HALF) - rest
                more = where(ramp(HALF) == step - at, 1.0, more)
                poke(extra[step, state], at, more)
                poke(plays[step, state], at, rest + chance * more)


@inlined
def _expected(moves: Moves, row: int, table: np.ndarray, at: int, stride: int, length: Sized) -> Any:
    """The mean of the vector at `table[state, at]` after this row's move."""
    mean, entry, end = spread(0.0, length), moves.row_starts[uint64(row)], moves.row_starts[uint64(row + 1)]
    while True:
        mean = mean + moves.chances[uint64(entry)] * peek(
            table, moves.successors[uint64(entry)] * stride + at, length
        )
        entry += 1
        if entry >= end:
            return mean


@inlined
def _go_forward(moves: Moves, horizon: int, nodes: Nodes, slope: np.ndarray, hessian: np.ndarray) -> None:
    _, _, chances, curvatures, masses, _, extra = nodes
    n = masses.shape[1]
    for step in range(horizon):
        for state in range(n):
            mass = masses[step, state]
            if mass == 0:
                continue
            active = mass * chances[step, state]
            slope[step] -= active
            for row, moving in ((state, mass - active), (n + state, active)):
                entry = moves.row_starts[uint64(row)]
                while entry < moves.row_starts[uint64(row + 1)]:
                    masses[step + 1, uint64(moves.successors[uint64(entry)])] += (
                        moving * moves.chances[uint64(entry)]
                    )
                    entry += 1
            more, weight = extra[step, state], mass * curvatures[step, state]
            for at in range(step & -SPAN, horizon, SPAN):
                part = weight * peek(more, at, HALF)
                for later in range(uint64(step), uint64(min(at + SPAN, horizon))):
                    poke(hessian[later], at, peek(hessian[later], at, HALF) + more[later] * part)
