"""Adapters between each kind of agent and the rollout. Given a block of pay-offs, each chooses the arms."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, Generic, TypeVar

import numpy as np

from restless_gym.agents.base import Agent, BatchAgent, Policy
from restless_gym.agents.pair import CompiledAgent
from restless_gym.agents.randomness import OnDemand, SharedGenerators, fresh_start
from restless_gym.agents.reacting import ReactingAgent
from restless_gym.agents.user_code import is_ours
from restless_gym.checks import arm_number, whole_number
from restless_gym.jit.compiling import inlined
from restless_gym.jit.noise import Stream, episode_keys
from restless_gym.limits import MAX_LANES
from restless_gym.simulator.batch import Simulator
from restless_gym.simulator.episodes import Episodes, batches, block_steps, state_bytes
from restless_gym.simulator.observations import evidence_bytes
from restless_gym.simulator.rules import simulator_for
from restless_gym.simulator.scenario import Scenario

_GROUP_BYTES = 2**28

Kind = TypeVar("Kind", bound=Policy)
#: Episodes to play together, and the part of them that was asked for if that is not all.
Batch = tuple[Episodes, slice | None]


def is_compiled(agent: Policy) -> bool:
    """A subclass that overrides a Python method must be played through it."""
    methods = ("reset", "act", "observe")
    base = ReactingAgent if isinstance(agent, ReactingAgent) else CompiledAgent
    return all(getattr(type(agent), name) is getattr(base, name) for name in methods)


def group_size(agent: Policy, scenario: Scenario) -> int:
    """How many episodes the agent sees at once. Groups begin at multiples of this."""
    if not isinstance(agent, BatchAgent):
        return 1
    size = whole_number("episodes_at_once", agent.episodes_at_once, 1, MAX_LANES)
    if scenario.windows:  # A full batch would only repeat the few runs that there are.
        size = min(size, scenario.episode_limit(Stream.EVALUATION) or size)
    episode_bytes = state_bytes(scenario) + evidence_bytes(scenario) + 4096 * scenario.n_arms
    while size > 1 and size * episode_bytes > _GROUP_BYTES:
        size //= 2
    return size


class Player(ABC, Generic[Kind]):
    def __init__(self, agent: Kind, scenario: Scenario) -> None:
        self.original, self.scenario = agent, scenario
        #: The copy that is playing, and the number of its episode (of several, the first).
        self.agent, self.episode = copy.copy(agent), 0
        self._shared = SharedGenerators(type(agent))

    def _start_afresh(self, keys: np.ndarray) -> OnDemand[np.random.Generator]:
        self.agent, rngs = fresh_start(self.original, keys)
        self._shared.reseed()
        return rngs

    def close(self) -> None:
        self._shared.put_back()

    @abstractmethod
    def batches(self, seed: int, stream: Stream, numbers: range) -> Iterator[Batch]: ...

    def block_steps(self, batch: Episodes) -> int:
        return block_steps(len(batch.keys), self.scenario)

    @abstractmethod
    def play(self, batch: Episodes, block: np.ndarray) -> np.ndarray:
        """The columns of the batch's latest block that the agent plays, laid out as by `_room_for`."""

    def _room_for(self, block: np.ndarray) -> np.ndarray:
        """[episode, step], or under a budget [episode, step, place]."""
        budget = self.scenario.budget
        return np.empty((*block.shape[:2], budget) if budget else block.shape[:2], np.int64)


class _Compiled(Player[CompiledAgent]):
    """Takes a whole block at a time, without entering Python."""

    def batches(self, seed: int, stream: Stream, numbers: range) -> Iterator[Batch]:
        return ((batch, None) for batch in batches(self.scenario, seed, stream, numbers))

    def block_steps(self, batch: Episodes) -> int:
        """Several episodes come in one block, so that one agent can play them one after another."""
        return self.scenario.horizon if len(batch.keys) > 1 else super().block_steps(batch)

    def play(self, batch: Episodes, block: np.ndarray) -> np.ndarray:
        played, trusted = self._room_for(block), is_ours(type(self.original))
        for lane, self.episode in enumerate(batch.numbers):
            if batch.time == block.shape[1]:
                if not trusted:  # Ours keep all in their state, and draw only from the key.
                    self._start_afresh(batch.keys[lane:])
                self.agent.begin(batch.problem(lane, self.agent.knows), batch.keys[lane])
            self._play_lane(batch, lane, block[lane], played[lane])
        return played

    def _play_lane(self, batch: Episodes, lane: int, block: np.ndarray, played: np.ndarray) -> None:
        self.agent.play(block, batch.order[lane], played)


class _CompiledReacting(_Compiled):
    agent: ReactingAgent

    def _play_lane(self, batch: Episodes, lane: int, block: np.ndarray, played: np.ndarray) -> None:
        self.agent.react(batch.moves, lane, block, batch.order[lane], played)


class _Stepwise(Player[Kind]):
    """Shows the agent an observation at every step, as an env would."""

    simulator: Simulator | None = None
    observations: np.ndarray

    def batches(self, seed: int, stream: Stream, numbers: range) -> Iterator[Batch]:
        size = group_size(self.original, self.scenario)
        for first in range(numbers.start - numbers.start % size, numbers.stop, size):
            group = self._group(range(first, min(first + size, numbers.stop)), size, stream)
            wanted = slice(max(numbers.start - first, 0), numbers.stop - first)
            yield Episodes(self.scenario, episode_keys(seed, stream, group)), wanted if size > 1 else None

    def _group(self, numbers: range, size: int, stream: Stream) -> np.ndarray:
        return np.arange(numbers.start, numbers.stop)

    def play(self, batch: Episodes, block: np.ndarray) -> np.ndarray:
        if self.simulator is None or self.simulator.n_lanes != len(block):
            self.simulator = simulator_for(self.scenario.paying_payoffs(), len(block))
            self.simulator.keep_ledger(False)
        self.simulator.feed(batch, block)
        if batch.time == block.shape[1]:
            self.episode, self.observations = batch.numbers[0], self.simulator.observe()
            self._reset(batch, self._start_afresh(batch.keys))
        played, stepping = self._room_for(block), self._priorities if self.scenario.budget else self._actions
        actions = stepping(self.simulator, block.shape[1]).reshape(block.shape[1], len(block), -1)
        _columns_of(actions, batch.order, played.reshape(*block.shape[:2], -1))
        return played

    def _priorities(self, simulator: Any, steps: int) -> np.ndarray:
        """`_actions` under a budget, which returns the arms picked as [step, episode, place]."""
        agent: Any = self.agent
        alone, arms = isinstance(agent, Agent), np.empty((steps, *simulator.arms.shape), np.int64)
        learns = type(agent).observe not in (Agent.observe, BatchAgent.observe)
        for step in range(steps):
            self.observations = (simulator.step_one if alone else simulator.step)(
                agent.act(self.observations)
            )[0]
            arms[step] = simulator.arms
            if learns:
                agent.observe(*(part[0] if alone else part for part in simulator.feedback()))
        return arms

    @abstractmethod
    def _reset(self, batch: Episodes, rngs: OnDemand[np.random.Generator]) -> None: ...

    @abstractmethod
    def _actions(self, simulator: Simulator, steps: int) -> np.ndarray:
        """Play on, and return the actions as [step, episode]."""


class _OneAtATime(_Stepwise[Agent]):
    def _reset(self, batch: Episodes, rngs: OnDemand[np.random.Generator]) -> None:
        self.observations = self.observations[0]
        self.agent.reset(batch.problem(0, self.agent.knows), rngs[0])

    def _actions(self, simulator: Simulator, steps: int) -> np.ndarray:
        act, observe, step, arms = (
            self.agent.act,
            self.agent.observe,
            simulator.step_one,
            self.scenario.n_arms,
        )
        observation, actions = self.observations, []
        for _ in range(steps):
            arm = act(observation)
            if type(arm) is not int or not 0 <= arm < arms:
                arm = arm_number(arm, arms)
            observation, payoff, _ = step(arm)
            observe(arm, payoff)
            actions.append(arm)
        self.observations = observation
        return np.array(actions, np.int64)[:, None]


class _Together(_Stepwise[BatchAgent]):
    def _group(self, numbers: range, size: int, stream: Stream) -> np.ndarray:
        if not self.original.full_batches:
            return super()._group(numbers, size, stream)
        group, limit = numbers.start + np.arange(size), self.scenario.episode_limit(stream)
        return group if limit is None else group % limit

    def _reset(self, batch: Episodes, rngs: OnDemand[np.random.Generator]) -> None:
        knows = self.agent.knows
        self.agent.reset(OnDemand(len(rngs), lambda lane: batch.problem(lane, knows)), rngs)

    def _actions(self, simulator: Simulator, steps: int) -> np.ndarray:
        actions = np.empty((steps, simulator.n_lanes), np.int64)
        for step in range(steps):
            arms = np.asarray(self.agent.act(self.observations))
            self.observations, payoffs, _ = simulator.step(arms)
            actions[step] = arms
            self.agent.observe(arms, payoffs)
        return actions


def player_for(agent: Policy, scenario: Scenario) -> Player:
    if isinstance(agent, BatchAgent):
        return _Together(agent, scenario)
    if isinstance(agent, CompiledAgent) and is_compiled(agent):
        return (_CompiledReacting if scenario.reacts else _Compiled)(agent, scenario)
    assert isinstance(agent, Agent)
    return _OneAtATime(agent, scenario)


@inlined
def _columns_of(actions: np.ndarray, order: np.ndarray, played: np.ndarray) -> None:
    # In the other order, steps that lie a power of two apart would evict each other from the cache.
    for step in range(len(actions)):
        for place in range(played.shape[2]):
            for episode in range(len(played)):
                played[episode, step, place] = order[episode, np.uint64(actions[step, episode, place])]
