"""What an RL agent sees. It depends only on what was played and paid.

A lane's memory holds, arm by arm: the last `history` pay-offs, newest first, each with the time it was
seen; then the mean pay-off and the number of pulls. The summary observation has the same layout.
Each of these cells has 32 bits, so that a vector holds many: a count, or the bits of a float32. The memory
ends with the means in full precision, last arm first.

The evidence observation keeps a memory of its own: see evidence/.
"""

from typing import Any

import numpy as np
from gymnasium.spaces import Box
from numpy import float32, int32, uint64

from restless_gym.jit.chores import interpreted
from restless_gym.jit.compiling import inlined
from restless_gym.jit.vectors import (
    WIDE,
    WIDTH,
    converted,
    interleaved,
    parted,
    peek,
    poke,
    poke_where,
    ramp,
    same_bits,
    spread,
    where,
)
from restless_gym.simulator.evidence.features import BOUND, feature_count
from restless_gym.simulator.evidence.record import ROW_SIZE
from restless_gym.simulator.scenario import Scenario

OBSERVATIONS = ("summary", "last", "evidence")
#: An age of a steps is observed as a / (a + AGE_SCALE): 0 when just played, 1 when never played.
AGE_SCALE = 10.0
# So long ago that the age rounds to exactly 1. With MAX_HORIZON added, that age still fits an int32.
_NEVER = -(2**30)
_TWO, _PAIRS = (0, 0), WIDE * 2
_LARGEST = float(np.finfo(np.float32).max)


def observation_space(scenario: Scenario) -> Box:
    """Bounds depend on neither horizon nor law, so that a model loads on any env of the same shape."""
    if scenario.observation == "evidence":
        return Box(-BOUND, BOUND, (feature_count(scenario.n_arms),), np.float32)
    if scenario.observation == "last":
        is_payoff = [False] * scenario.n_arms + [True] * (scenario.n_arms if scenario.budget else 1)
    else:
        is_payoff = [True, False] * (scenario.history + 1) * scenario.n_arms
    high = np.where([*is_payoff, False], _LARGEST, 1).astype(np.float32)
    return Box(np.where(high > 1, -high, np.float32(0)), high)


def evidence_bytes(scenario: Scenario) -> int:
    """What one episode's evidence takes, if that is the observation."""
    return 8 * ROW_SIZE * (scenario.n_arms + 1) if scenario.observation == "evidence" else 0


@inlined
def memory_size(arms: int, history: int) -> int:
    """The cells of a lane's memory, padded to whole vectors."""
    return (arms * (2 * history + 4) + 2 * WIDTH - 1) & (-2 * WIDTH)


def blank_memory(arms: int, history: int) -> np.ndarray:
    """A lane's memory at the start of an episode."""
    width = 2 * history + 2
    memory = np.zeros(interpreted(memory_size)(arms, history), int32)
    memory[: arms * width].reshape(arms, width)[:, 1:-2:2] = _NEVER
    return memory


@inlined
def remember(memory: np.ndarray, history: int, time: float, arm: int, payoff: float) -> None:
    """Note that `arm` paid `payoff` in the step that ended at `time`."""
    first, last = arm * (2 * history + 2), arm * (2 * history + 2) + 2 * history
    for cell in range(last - 2, first, -2):
        poke(memory, cell, peek(memory, cell - 2, _TWO))
    payoff = min(max(payoff, -_LARGEST), _LARGEST)
    memory[uint64(first)], memory[uint64(first + 1)] = same_bits(float32(payoff), int32), time
    memory[uint64(last + 1)] = pulls = memory[uint64(last + 1)] + 1
    mean = same_bits(peek(memory, memory.size - 2 - 2 * arm, _TWO), np.float64)
    mean = mean + (payoff - mean) / pulls
    poke(memory, memory.size - 2 - 2 * arm, same_bits(mean, int32))
    poke(memory, last, same_bits(converted(mean, float32), int32))


@inlined
def write_summary(memory: np.ndarray, cells: int, width: int, time: int, out: np.ndarray) -> None:
    """A time is observed as age / (age + AGE_SCALE), pulls as a share of the time, and the rest as it is.

    Each arm has `width` of the `cells`. As a constant, it would have LLVM remake the masks for each lane.
    """
    now = spread(int32(time), WIDE)
    steps = converted(where(now < 1, 1, now), float32)
    # Each pair of cells is a float and a count. This is where each pair starts within its arm.
    cell, turn = _remainders(2 * ramp(WIDE), width), _remainders(spread(int32(len(_PAIRS)), WIDE), width)
    for at in range(0, cells, len(_PAIRS)):
        floats, counts = parted(peek(memory, at, _PAIRS))
        is_time = cell < width - 2
        above = converted(where(is_time, now - counts, counts), float32)
        seen = interleaved(same_bits(floats, float32), above / where(is_time, above + AGE_SCALE, steps))
        if at + len(_PAIRS) <= cells:
            poke(out, at, seen)
        else:
            poke_where(out, at, ramp(_PAIRS) < out.size - 1 - at, seen)
        cell = cell + where(cell < width - turn, turn, turn - width)


@inlined
def _remainders(counts: Any, divisor: int) -> Any:
    return counts - divisor * converted((converted(counts, float32) + 0.5) / divisor, int32)


@inlined
def write_last(memory: np.ndarray, arms: int, time: int, out: np.ndarray) -> None:
    """Under a budget, `out` has room for a pay-off of each arm. No branch turns on the arm played."""
    bits, each = 0, out.size > arms + 2
    for arm in range(arms):
        just_played = memory[4 * arm + 1] == time
        out[arm] = just_played
        bits = (0 if each else bits) + just_played * memory[4 * arm]
        out[uint64(arms + arm * each)] = same_bits(int32(bits), float32)
