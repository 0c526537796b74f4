"""The Gymnasium vector env: each sub-environment is a lane of the simulator."""

import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from restless_gym.checks import flag, one_of, whole_number
from restless_gym.envs.env import eval_episode_in
from restless_gym.envs.making import make_scenario
from restless_gym.envs.rendering import RENDER_METADATA, trail_for
from restless_gym.errors import InputError
from restless_gym.jit.noise import Stream, episode_keys
from restless_gym.limits import MAX_HORIZON, MAX_SEED
from restless_gym.simulator.batch import NO_LANES
from restless_gym.simulator.rules import simulator_for

_MODES = {name: mode for mode in AutoresetMode for name in (mode.value, mode.name, mode.name.lower())}


class RestlessVectorEnv(VectorEnv):
    """What `gym.make_vec` makes. With seed s, sub-environment i plays as one env with seed s + i."""

    def __init__(
        self,
        num_envs: int = 1,
        family: str = "Restless-v0",
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        disable_env_checker: bool | None = None,
        **settings: Any,
    ) -> None:
        # make_vec hands on make's own keywords. There is no checker here to disable.
        flag("disable_env_checker", disable_env_checker or False)
        if not isinstance(autoreset_mode, AutoresetMode):
            autoreset_mode = _MODES[one_of("autoreset_mode", autoreset_mode, _MODES)]
        limit = MAX_HORIZON + 1
        if max_episode_steps not in (None, -1):
            limit = whole_number("max_episode_steps", max_episode_steps, 1, 2**63)
        self.scenario = scenario = make_scenario(family, **settings)
        self.simulator = simulator_for(scenario, num_envs, limit)
        self.simulator.keep_ledger(render_mode is not None)
        self.num_envs = self.simulator.n_lanes
        self.autoreset_mode = autoreset_mode
        self.metadata = RENDER_METADATA | {"autoreset_mode": autoreset_mode}
        self.render_mode = render_mode
        self.single_observation_space = self.simulator.observation_space
        self.single_action_space = self.simulator.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._terminates = scenario.ending == "terminate" and limit >= scenario.horizon
        self._truncates = scenario.ending == "truncate" or limit <= scenario.horizon
        self._trail = trail_for(self.simulator, render_mode)
        self._seeds = np.zeros(self.num_envs, np.uint64)
        self._episodes = np.zeros(self.num_envs, np.int64)
        self._falses, self._trues = np.zeros(self.num_envs, bool), np.ones(self.num_envs, bool)
        self._started = False
        self._ended = NO_LANES

    def __setstate__(self, state: dict[str, Any]) -> None:
        """joblib hands large arrays back as read-only views of a file."""
        vars(self).update(state, _seeds=np.array(state["_seeds"]), _episodes=np.array(state["_episodes"]))

    def reset(
        self, *, seed: int | list[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        options = dict(options or {})
        which = self._lanes_in(options.pop("reset_mask", None))
        replayed = eval_episode_in(options, self.scenario)
        seeded, seeds = self._seeds_in(seed, which)
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
        if not self._started:
            self._seeds[:] = self.np_random.integers(2**63, size=self.num_envs)
        self._seeds[seeded], self._episodes[seeded] = seeds, 0
        self._start(which, replayed)
        self._started, self._ended = True, np.setdiff1d(self._ended, which) if self._ended.size else NO_LANES
        return self.simulator.observe(), masked(
            self.simulator.info(), np.bincount(which, None, self.num_envs) > 0
        )

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        waiting = self._ended
        if not self._started:
            raise ResetNeeded("no episode is running; call envs.reset()")
        if waiting.size and self.autoreset_mode is AutoresetMode.DISABLED:
            raise ResetNeeded(
                f"env {waiting[0]}'s episode has ended; call envs.reset(options={{'reset_mask': ended}})"
            )
        if self._trail is None:
            observations, rewards, ended = self.simulator.step(actions)
        else:
            with self._trail.step(actions):
                observations, rewards, ended = self.simulator.step(actions)
        terminated, truncated = self._falses.copy(), self._falses.copy()
        if ended is waiting is NO_LANES and not self.scenario.budget:
            return observations, rewards, terminated, truncated, {}
        info: dict[str, Any] = {}
        if ended.size:
            terminated[ended], truncated[ended] = self._terminates, self._truncates
            if self.autoreset_mode is AutoresetMode.SAME_STEP:
                info = _final_info(observations, self.simulator.info(), terminated | truncated)
                waiting, ended = ended, NO_LANES
        self._ended = ended
        if waiting.size:
            self._start(waiting)
            observations = self.simulator.observe()
        if self.scenario.budget:
            for name, values in self.simulator.info().items():
                info[name], info["_" + name] = values, self._trues.copy()
        return observations, rewards, terminated, truncated, info

    def render(self) -> tuple[Any, ...] | None:
        trail = self._trail
        return tuple(trail.frame(lane, self.render_mode) for lane in range(self.num_envs)) if trail else None

    @property
    def means(self) -> np.ndarray:
        """This episode's stationary means, as [sub-environment, arm], after the arms are permuted."""
        if not self._started:
            raise ResetNeeded("the arms are permuted at reset; call envs.reset() first")
        return self.simulator.means()

    @property
    def law(self) -> tuple[dict[str, object], ...]:
        """What each sub-environment's episode drew, by keyword."""
        if not self._started:
            raise ResetNeeded("laws are drawn at reset; call envs.reset() first")
        return tuple(map(self.simulator.law, range(self.num_envs)))

    def _start(self, which: np.ndarray, replayed: int | None = None) -> None:
        if replayed is None:
            keys = episode_keys(self._seeds[which], Stream.TRAINING, self._episodes[which])
        else:
            keys = episode_keys(self._seeds[which], Stream.EVALUATION, replayed)
        self.simulator.start(keys, which if len(which) < self.num_envs else None)
        self._episodes[which] += replayed is None

    def _lanes_in(self, mask: Any) -> np.ndarray:
        if mask is None:
            return np.arange(self.num_envs)
        mask = np.asarray(mask)
        if mask.dtype != bool or mask.shape != (self.num_envs,) or not mask.any():
            raise InputError(
                f"reset_mask is {reprlib.repr(mask)}; give {self.num_envs} booleans, not all False"
            )
        if not (self._started or mask.all()):
            raise ResetNeeded("the first reset must start every env; leave reset_mask out")
        return np.flatnonzero(mask)

    def _seeds_in(self, seed: Any, which: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The lanes among `which` that get a new seed, and their seeds."""
        if seed is None:
            return NO_LANES, NO_LANES
        if not isinstance(seed, list | tuple | np.ndarray):
            return which, np.uint64(whole_number("seed", seed, 0, MAX_SEED - self.num_envs)) + which.astype(
                np.uint64
            )
        if len(seed) != self.num_envs:
            raise InputError(
                f"seed has {len(seed)} entries for {self.num_envs} envs; give one each, or one number"
            )
        seeded = [lane for lane in which if seed[lane] is not None]
        seeds = [whole_number("seed", seed[lane], 0, MAX_SEED) for lane in seeded]
        return np.array(seeded, np.int64), np.array(seeds, np.uint64)


def _final_info(observations: np.ndarray, info: dict[str, np.ndarray], ended: np.ndarray) -> dict[str, Any]:
    """The last step of the ended lanes, laid out as Gymnasium's own vector envs do."""
    final = np.full(len(ended), None, object)
    final[ended] = np.fromiter(observations[ended], object)
    return {
        "final_obs": final,
        "_final_obs": ended,
        "final_info": masked(info, ended),
        "_final_info": ended.copy(),
    }


def masked(entries: Mapping[str, np.ndarray], mask: np.ndarray) -> dict[str, np.ndarray]:
    """Fresh arrays as a vector env's info: each with its mask, and 0 outside it."""
    info = {}
    for name, values in entries.items():
        values[~mask] = 0
        info[name], info["_" + name] = values, mask.copy()
    return info
