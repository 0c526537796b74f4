"""Batches of episodes: their means, their arms' permutations, and their pay-offs a block at a time."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from restless_gym.agents.problem import Problem
from restless_gym.jit.chores import for_items
from restless_gym.jit.compiling import inlined
from restless_gym.jit.noise import (
    DEAL_CHANNEL,
    MEANS_CHANNEL,
    START_CHANNEL,
    Stream,
    episode_keys,
)
from restless_gym.processes.base import Draws
from restless_gym.processes.reactive.moves import Moves
from restless_gym.simulator.scenario import Scenario

# Pay-offs in a block, so that it stays in the processor's cache.
BLOCK_VALUES = 2**15
# The most numbers that noise is made in at a time.
_CHUNK = 128
_BATCH_BYTES = 2**26


class Episodes:
    """One episode for each noise key. Pay-offs keep the process's order: arm i is column `order[lane, i]`."""

    def __init__(self, scenario: Scenario, keys: np.ndarray, spare: np.ndarray | None = None) -> None:
        self.scenario, self.keys, self.time = scenario, keys, 0
        process, shape = scenario.process, (len(keys), scenario.n_arms)
        #: A block's columns. Where arms react it has those that the scorecard asks for, and play fills them.
        self.columns = 0 if scenario.reacts else scenario.n_arms
        self.law_means = np.empty(shape)
        self.law_means[:] = process.means
        if scenario.mean_range is not None:
            low, high = scenario.mean_range
            self.law_means = low + (high - low) * self._draws(1, MEANS_CHANNEL).uniforms(shape[1])[:, 0]
        self.order = np.empty(shape, np.int64)
        if scenario.shuffle:
            for_items(_deal, self.order.size)(self._draws(1, DEAL_CHANNEL).uniforms(shape[1]), self.order)
        else:
            self.order[:] = np.arange(shape[1])
        self.means = process.episode_means(self._draws(1, START_CHANNEL))
        draws = self._draws(1, START_CHANNEL)
        draws.spare = spare
        self.state = process.start(draws)

    @property
    def numbers(self) -> list[int]:
        return self.keys[:, 2].tolist()

    @cached_property
    def moves(self) -> Moves:
        """The arms of these episodes, where they react."""
        return self.scenario.reacting.moves(self.keys)

    def problem(self, lane: int, knows: str) -> Problem:
        """What an agent that knows this much is given for one of the episodes."""
        return self.scenario.problem(knows, self.keys[lane], self.order[lane], self.law_means[lane])

    def next_block(self, steps: int, buffer: np.ndarray | None = None) -> np.ndarray:
        """Up to `steps` more pay-offs as [lane, step, column], in `buffer` if that has just this shape."""
        shape = (len(self.keys), min(steps, self.scenario.horizon - self.time), self.columns)
        block = buffer if buffer is not None and buffer.shape == shape else np.empty(shape)
        self.scenario.process.fill(self.state, self._draws(shape[1], 0), block)
        self.time += shape[1]
        return block

    def blocks(self, steps: int | None = None) -> Iterator[np.ndarray]:
        """The rest of the episodes. Each block may overwrite the one before."""
        steps, block = steps or block_steps(len(self.keys), self.scenario), None
        while self.time < self.scenario.horizon:
            yield (block := self.next_block(steps, block))

    def _draws(self, steps: int, channel: int) -> Draws:
        return Draws(self.keys, self.law_means, self.scenario.horizon, self.time, steps, channel)


def block_steps(lanes: int, scenario: Scenario) -> int:
    """Steps in a block: what fits the cache, but enough to repay a lane's turn, in whole chunks of noise."""
    least = max(_CHUNK * (4 if lanes <= 2048 else 1), min(24 * scenario.n_arms, 1024))
    values = max(BLOCK_VALUES // lanes, least) // _CHUNK * _CHUNK
    # A stretch of noise starts up to three numbers early.
    return min(max((values - 3) // scenario.step_values, 4), scenario.horizon)


def state_bytes(scenario: Scenario) -> int:
    """What one lane's process state takes."""
    return np.asarray(Episodes(scenario, episode_keys(0, Stream.TRAINING, 0)).state).nbytes


def batches(scenario: Scenario, seed: int, stream: Stream, numbers: range) -> Iterator[Episodes]:
    """The numbered episodes in order, in batches whose blocks fit the cache and whose states fit memory."""
    scenario.check_episodes(stream, numbers.stop)
    done, lanes = 0, 1
    while done < len(numbers):
        part = numbers[done : done + lanes]
        episodes = Episodes(scenario, episode_keys(seed, stream, np.arange(part.start, part.stop)))
        done += len(part)
        lane_bytes = max(1, np.asarray(episodes.state).nbytes // len(part))
        lane_bytes += scenario.reacting.episode_bytes if scenario.reacts else 0
        fitting = 4 * BLOCK_VALUES // (scenario.horizon * scenario.step_values)
        lanes = max(1, min(fitting, _BATCH_BYTES // lane_bytes))
        yield episodes


@inlined
def _deal(uniforms: np.ndarray, order: np.ndarray) -> None:
    """Fisher and Yates's shuffle, inside out."""
    for lane in range(len(order)):
        for arm in range(order.shape[1]):
            other = int(uniforms[lane, 0, arm] * (arm + 1))
            order[lane, arm] = order[lane, other]
            order[lane, other] = arm
