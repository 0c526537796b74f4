"""The Gymnasium env: one lane of the simulator."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded

from restless_gym.agents.problem import Problem
from restless_gym.checks import arm_number, known_keywords, whole_number
from restless_gym.envs.making import make_scenario
from restless_gym.envs.rendering import RENDER_METADATA, Trail, trail_for
from restless_gym.jit.noise import Stream, episode_keys
from restless_gym.limits import MAX_EPISODES, MAX_SEED
from restless_gym.simulator.episodes import BLOCK_VALUES, Episodes
from restless_gym.simulator.rules import simulator_for
from restless_gym.simulator.scenario import Scenario

Step = tuple[np.ndarray, float, bool, bool, dict[str, Any]]


class RestlessEnv(gym.Env):
    """A restless bandit. Make one with `gym.make`; docs/environments.md lists the keywords.

    `reset(seed=s)` starts training episode 0 of seed s, and each plain `reset()` the next one.
    `options={"eval_episode": n}` instead replays episode n of `compare` with that seed.
    """

    metadata = RENDER_METADATA

    def __init__(self, family: str = "Restless-v0", render_mode: str | None = None, **settings: Any) -> None:
        self.scenario = make_scenario(family, **settings)
        self.simulator = simulator_for(self.scenario, 1)
        self.observation_space = self.simulator.observation_space
        self.action_space = self.simulator.action_space
        self.render_mode = render_mode
        self._trail: Trail | None = trail_for(self.simulator, render_mode)
        self._n_arms, self._truncates = self.scenario.n_arms, self.scenario.ending == "truncate"
        self._by_priority = self.scenario.budget is not None
        self._seeded_by: np.random.Generator | None = None
        self._seed, self._episode, self._running = 0, 0, False
        self._reserve: tuple[range, Episodes, np.ndarray] | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        replayed = eval_episode_in(options, self.scenario) if options else None
        if seed is not None:
            super().reset(seed=whole_number("seed", seed, 0, MAX_SEED))
        if self._seeded_by is not self.np_random:
            self._seed = int(self.np_random.integers(2**63)) if seed is None else self.np_random_seed
            self._seeded_by, self._episode, self._reserve = self.np_random, 0, None
        if replayed is None:
            self._start_training_episode()
        else:
            self.simulator.start(episode_keys(self._seed, Stream.EVALUATION, replayed))
        self._running = True
        return self.simulator.observe()[0], self.simulator.info_one()

    def step(self, action: Any) -> Step:
        if not self._running:
            raise ResetNeeded("no episode is running, or it has ended; call env.reset()")
        if self._by_priority or self._trail:
            return self._step_in_full(action)
        arm = int(action) if type(action) is np.int64 else action
        if type(arm) is not int or not 0 <= arm < self._n_arms:
            arm = arm_number(arm, self._n_arms)
        # Stays False if the process raises, since the lane then has no pay-offs to go on with.
        self._running = False
        observation, reward, ended = self.simulator.step_one(arm)
        if ended:
            return observation, reward, not self._truncates, self._truncates, {}
        self._running = True
        return observation, reward, False, False, {}

    def _step_in_full(self, action: Any) -> Step:
        """`step` with all that the plainest env can do without."""
        simulator = self.simulator
        try:
            if self._trail is None:
                observation, reward, ended = simulator.step_one(action)
            else:
                action = action if self._by_priority else arm_number(action, self._n_arms)
                with self._trail.step([action]):
                    observation, reward, ended = simulator.step_one(action)
        except BaseException:
            self._running = simulator.times[0] < self.scenario.horizon
            raise
        if ended:
            self._running = False
            return observation, reward, not self._truncates, self._truncates, simulator.info_one()
        return observation, reward, False, False, simulator.info_one()

    def render(self) -> Any:
        return self._trail.frame(0, self.render_mode) if self._trail else None

    @property
    def problem(self) -> Problem:
        """This episode's facts, for `Agent.reset`. It holds the law; `known_to` gives less."""
        self._require_episode()
        return self.simulator.problem(0)

    @property
    def law(self) -> dict[str, object]:
        """What this episode drew, by keyword. It is empty if the law is fixed."""
        self._require_episode()
        return self.simulator.law(0)

    @property
    def means(self) -> np.ndarray:
        """This episode's stationary means, after the arms are permuted."""
        self._require_episode()
        return self.simulator.means()[0]

    @property
    def measures(self) -> tuple[str, ...]:
        """The names of the running totals that `RegretWrapper` reports."""
        return tuple(self.scenario.measures)

    @property
    def regrets(self) -> np.ndarray:
        """The measures so far and at the end of the episode before, as [2, measure]."""
        return np.stack([self.simulator.totals[0], self.simulator.final[0]])[:, :-1]

    def _require_episode(self) -> None:
        if self._seeded_by is None:
            raise ResetNeeded("the arms are permuted at reset; call env.reset() first")

    def _start_training_episode(self) -> None:
        """Short episodes are made many at a time, since making one costs more than playing it."""
        number, scenario = self._episode, self.scenario
        together = min(number, 256, BLOCK_VALUES // (scenario.horizon * scenario.n_arms))
        if together < 2 or self.simulator.lanes.block.shape[1] < scenario.horizon:
            self.simulator.start(episode_keys(self._seed, Stream.TRAINING, number))
        else:
            if self._reserve is None or number not in self._reserve[0]:
                numbers = range(number, number + together)
                batch = Episodes(scenario, episode_keys(self._seed, Stream.TRAINING, np.array(numbers)))
                self._reserve = numbers, batch, batch.next_block(scenario.horizon)
            numbers, batch, block = self._reserve
            self.simulator.load(batch, block, number - numbers.start)
        self._episode += 1


def eval_episode_in(options: dict[str, Any], scenario: Scenario) -> int | None:
    """The evaluation episode that reset's options ask for, if any."""
    known_keywords("reset option", options, ["eval_episode"])
    if options.get("eval_episode") is None:
        return None
    number = whole_number("eval_episode", options["eval_episode"], 0, MAX_EPISODES - 1)
    scenario.check_episodes(Stream.EVALUATION, number + 1)
    return number
