"""Arms that are bounded and mixing, but not Markov."""

import copy
import math
from typing import Any

import numpy as np

from restless_gym.checks import real_array, whole_number
from restless_gym.errors import InputError
from restless_gym.jit.compiling import compiled
from restless_gym.jit.noise import fill_uniforms
from restless_gym.limits import MAX_VALUES, MAX_WINDOW, check_memory
from restless_gym.processes.base import EXACT, Draws, Process, on_whole_arrays, probabilities


class MovingAverageArms(Process):
    """Arm i pays the mean of its last `window` flips of a coin that shows 1 with chance `means[i]`."""

    payoff_range = (0.0, 1.0)

    def __init__(self, means: Any, window: int = 5) -> None:
        self.means = probabilities("means", real_array("means", means, 1))
        self.window = whole_number("window", window, 1, MAX_WINDOW)
        if self.n_arms * self.window > MAX_VALUES:
            raise InputError(f"n_arms times window is past the limit of {MAX_VALUES:,}; lower either")

    def start(self, draws: Draws) -> np.ndarray:
        """Each arm's last flips in a ring indexed by time, then their sum: [episode, arm, window + 1]."""
        longest = int(np.max(self.window))
        size = 4 * draws.means.size * (longest + 1)
        check_memory(
            f"windows of up to {longest:,} flips", size, "use fewer envs or arms, or shorter windows"
        )
        state = np.zeros((*draws.means.shape, longest + 1), np.int32)
        _first_flips(draws.keys, draws.next_channel(), np.full(len(state), self.window), draws.means, state)
        return state

    @on_whole_arrays
    def fill(self, state: np.ndarray, draws: Draws, out: np.ndarray) -> None:
        windows = np.full(len(state), self.window)
        _slide(draws.keys, draws.next_channel(), draws.time, windows, draws.means, state, out)

    def varying(self) -> tuple[str, ...]:
        return "means", "window"

    def dealt(self, order: np.ndarray, means: np.ndarray) -> "MovingAverageArms":
        dealt = copy.copy(self)
        dealt.means = means
        return dealt

    def in_words(self) -> str:
        return f"each arm pays the mean of the last {self.window:,} flips of its own coin"

    def hindsight_value(self) -> float:
        from scipy.special import bdtr

        heads = np.arange(self.window)
        all_at_most = np.ones(self.window)
        for mean in self.means:
            all_at_most *= bdtr(heads, self.window, mean)
        return float(1 - all_at_most.mean())

    def joint_phi(self, lags: np.ndarray) -> tuple[np.ndarray, str]:
        return _joint_phi(self.means, self.window, lags), EXACT

    def phi_sum(self) -> tuple[float, str]:
        return float(_joint_phi(self.means, self.window, np.arange(1, self.window)).sum()), EXACT


def _joint_phi(means: np.ndarray, window: int, lags: np.ndarray) -> np.ndarray:
    """Past and future each fix the j flips that they share on every arm, so phi = 1 - rarest^j."""
    chances = np.minimum(means, 1 - means)
    rarest = math.prod(sorted(chances[chances > 0].tolist()))
    return 1 - float(rarest) ** np.maximum(window - lags, 0)


@compiled
def _first_flips(
    keys: np.ndarray, channel: int, windows: np.ndarray, means: np.ndarray, state: np.ndarray
) -> None:
    lanes, arms, room = state.shape
    uniforms = np.empty(arms * room)
    for lane in range(lanes):
        window = windows[lane]
        fill_uniforms(keys[lane], channel, 0, uniforms[: arms * window])
        for arm in range(arms):
            for slot in range(window):
                state[lane, arm, slot] = uniforms[arm * window + slot] < means[lane, arm]
                state[lane, arm, window] += state[lane, arm, slot]


@compiled
def _slide(
    keys: np.ndarray,
    channel: int,
    time: int,
    windows: np.ndarray,
    means: np.ndarray,
    state: np.ndarray,
    out: np.ndarray,
) -> None:
    lanes, steps, arms = out.shape
    for lane in range(lanes):
        fill_uniforms(keys[lane], channel, time * arms, out[lane].ravel())
        window = windows[lane]
        oldest = time % window
        for arm in range(arms):
            mean, heads, slot = means[lane, arm], state[lane, arm, window], np.uint64(oldest)
            for step in range(steps):
                flip = np.int32(out[lane, step, arm] < mean)
                heads += flip - state[lane, arm, slot]
                state[lane, arm, slot] = flip
                slot = slot + np.uint64(1) if slot + np.uint64(1) < np.uint64(window) else np.uint64(0)
                out[lane, step, arm] = heads / window
            state[lane, arm, window] = heads
