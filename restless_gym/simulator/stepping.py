"""The simulator's compiled step, for one lane and for all."""

from collections.abc import Sized
from typing import NamedTuple

import numpy as np
from numpy import uint64

from restless_gym.jit.chores import copy_over
from restless_gym.jit.compiling import inlined
from restless_gym.jit.intrinsics import prefetch
from restless_gym.jit.vectors import stretch
from restless_gym.simulator.batch import ORDER, ROW, TIME
from restless_gym.simulator.evidence.features import write_evidence
from restless_gym.simulator.evidence.record import end_step, note_payoff
from restless_gym.simulator.measures import enter, open_row
from restless_gym.simulator.observations import memory_size, remember, write_last, write_summary


class Lanes(NamedTuple):
    """All that a step reads or writes."""

    block: np.ndarray  # [lane, step, column] pay-offs made ahead
    cursors: np.ndarray  # see batch.py
    ledger: np.ndarray  # see measures.py
    memory: np.ndarray  # see observations.py
    # [lane, row, cell] for the "evidence" observation. Passed as an argument, None drops its code uncompiled.
    evidence: np.ndarray | None
    # These two are True or None, for the same reason.
    sees_last: bool | None  # the "last" observation
    wide: bool | None  # see measures.py
    # These three count by their lengths: see `counter`.
    arms: Sized
    history: Sized  # 0 for the "last" observation
    ledgers: Sized  # 0 or 1
    width: int  # the cells of memory for each arm
    horizon: int
    stop: int  # the step at which episodes end: the horizon, or an earlier time limit
    regret_reward: bool  # needs the ledger
    centre: float
    inverse_spread: float


_TILE, _AHEAD = 128, 16


def counter(count: int, n_lanes: int) -> Sized:
    """Something whose length is `count`.

    A tuple's length is part of its type, so the compiler unrolls the loops and drops the branches that
    depend on it. That costs a compilation for each length, which only a large batch repays.
    """
    return (0,) * count if count <= 12 and n_lanes >= 64 else np.zeros(count)


@inlined
def observe_lanes(
    lanes: Lanes, evidence: np.ndarray | None, sees_last: bool | None, first: int, last: int, out: np.ndarray
) -> None:
    """Lanes mostly keep the same time, so what depends on that alone is worked out once for a run of them."""
    lane, arms, history = uint64(first), len(lanes.arms), len(lanes.history)
    while lane < uint64(last):
        time = lanes.cursors[lane, TIME]
        while lane < uint64(last) and lanes.cursors[lane, TIME] == time:
            if evidence is not None:
                write_evidence(evidence[lane], lanes.horizon - time, out[lane])
            else:
                if sees_last is not None:
                    write_last(lanes.memory[lane], arms, time, out[lane])
                else:
                    write_summary(lanes.memory[lane], arms * (2 * history + 2), lanes.width, time, out[lane])
                out[lane, uint64(out.shape[1] - 1)] = (lanes.horizon - time) * (1 / lanes.horizon)
            lane += uint64(1)


@inlined
def advance_lane(
    lanes: Lanes, evidence: np.ndarray | None, lane: int, time: int, row: int, arm: int
) -> float:
    """Play `arm` and return the reward. `time` and `row` are the lane's own. One that has ended stays so."""
    arms, history = len(lanes.arms), max(len(lanes.history), 1)
    cursor = stretch(lanes.cursors, lane * (ORDER + arms), ORDER + arms)
    if time == lanes.stop:
        return 0.0
    lane_size, column = lanes.block.shape[1] * arms, cursor[uint64(ORDER + arm)]
    payoffs = stretch(lanes.block, lane * lane_size + row * arms, arms)
    # Lanes' rows lie too far apart for the processor to foresee. A wrong guess is harmless, and the start
    # of a short row came with the end of the one before.
    prefetch(payoffs.ctypes.data + uint64(8 * (_AHEAD * lane_size + arms - 1)))
    cursor[TIME], cursor[ROW] = time + 1, row + 1
    missed = enter(lanes.ledger[lane], payoffs, column, arms, lanes.wide) if len(lanes.ledgers) else 0.0
    paid = payoffs[uint64(column)]
    if evidence is not None:
        note_payoff(evidence[lane], arm, paid)
        end_step(evidence[lane])
    else:
        seen, size = (paid - lanes.centre) * lanes.inverse_spread, memory_size(arms, history)
        remember(stretch(lanes.memory, lane * size, size), history, time + 1, arm, seen)
    return 0.0 - missed if len(lanes.ledgers) and lanes.regret_reward else paid


@inlined
def step_first(lanes: Lanes, arm: int, out: np.ndarray) -> float:
    """With no arm, at -1, it only observes, which saves a single env from compiling `observe_all`."""
    time, row = lanes.cursors[0, TIME], lanes.cursors[0, ROW]
    reward = advance_lane(lanes, lanes.evidence, 0, time, row, arm) if arm >= 0 else 0.0
    observe_lanes(lanes, lanes.evidence, lanes.sees_last, 0, 1, out[None])
    return reward


@inlined
def step_all(lanes: Lanes, actions: np.ndarray, out: np.ndarray, rewards: np.ndarray) -> bool:
    """Returns False, having changed nothing, if an action for a running lane names no arm."""
    arms = uint64(len(lanes.arms))
    suspect = False
    for lane in range(actions.size):  # With no early exit, this loop is vectorised.
        suspect |= bool(uint64(actions[lane]) >= arms)
    for lane in range(actions.size if suspect else 0):
        if uint64(actions[lane]) >= arms and lanes.cursors[lane, TIME] < lanes.stop:
            return False
    # Reading a lane's memory just after writing it would stall, so a tile of lanes plays, then observes.
    tile = _TILE if lanes.evidence is None else 1  # Evidence would leave the cache meanwhile.
    for first in range(0, actions.size, tile):
        lane, last = first, min(first + tile, actions.size)
        while lane < last:
            # Lanes of the same time have the same row, so a run of them need not wait for their own.
            time, row = lanes.cursors[lane, TIME], lanes.cursors[lane, ROW]
            while lane < last and lanes.cursors[uint64(lane), TIME] == time:
                arm = actions[uint64(lane)]
                rewards[uint64(lane)] = advance_lane(lanes, lanes.evidence, lane, time, row, arm)
                lane += 1
        observe_lanes(lanes, lanes.evidence, lanes.sees_last, first, last, out)
    return True


@inlined
def observe_all(lanes: Lanes, out: np.ndarray) -> None:
    observe_lanes(lanes, lanes.evidence, lanes.sees_last, 0, len(out), out)


@inlined
def clear_lanes(
    ledger: np.ndarray, memory: np.ndarray, which: np.ndarray, means: np.ndarray, blank: np.ndarray
) -> None:
    for place in range(which.size):
        lane = which[place]
        open_row(ledger[lane], means[lane])
        copy_over(memory[lane], blank, blank.size)
