"""The Stable-Baselines3 face of the simulator."""

import hashlib
import secrets
import time
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from restless_gym.checks import flag, known_keywords, one_of, whole_number
from restless_gym.envs.making import make_scenario
from restless_gym.errors import InputError
from restless_gym.jit.noise import Stream, episode_keys
from restless_gym.limits import MAX_EPISODES, MAX_SEED
from restless_gym.sb3.scaling import payoff_scale, reward_scale
from restless_gym.simulator.batch import NO_LANES, Simulator
from restless_gym.simulator.bounds import check_bounds
from restless_gym.simulator.rules import simulator_for
from restless_gym.simulator.scenario import Scenario

# Envs that start together have their pay-offs made together, so more groups cost more time.
_STAGGERED_GROUPS = 32


def make_vec_env(
    env_id: str,
    n_envs: int = 1,
    seed: int | None = None,
    *,
    stagger: bool = False,
    scale_rewards: bool = False,
    regrets: bool = True,
    render_mode: str | None = None,
    env_kwargs: dict[str, Any] | None = None,
    **settings: Any,
) -> "RestlessVecEnv":
    """`n_envs` copies of `gym.make(env_id, **settings)` as one native VecEnv, with episode statistics.

    `stagger` cuts the envs' first episodes short by different amounts, so that every rollout holds all
    phases of an episode. `scale_rewards` divides rewards by their spread, and centres pay-offs.
    `regrets=False` leaves the regrets out of the statistics, which saves time where arms react.
    `env_kwargs` holds more settings, as in SB3's function of this name.
    """
    settings = (env_kwargs or {}) | settings
    render_mode = settings.pop("render_mode", render_mode)
    scenario = make_scenario(env_id, **settings)
    return RestlessVecEnv(scenario, n_envs, seed, stagger, scale_rewards, render_mode, regrets=regrets)


class RestlessVecEnv(VecEnv):
    """Each seed and sub-environment has episodes of its own, which no other seed or evaluation plays."""

    def __init__(
        self,
        scenario: Scenario,
        n_envs: int,
        seed: int | None = None,
        stagger: bool = False,
        scale_rewards: bool = False,
        render_mode: str | None = None,
        first_episode: int = 0,
        regrets: bool = True,
    ) -> None:
        self.scenario, self.simulator = scenario, simulator_for(scenario, n_envs)
        self.stagger, self.scale_rewards = flag("stagger", stagger), flag("scale_rewards", scale_rewards)
        self.regrets = flag("regrets", regrets)
        if self.regrets and scenario.reacts:
            check_bounds(scenario)  # They are first needed when an episode ends, deep into a run.
        self.render_mode = render_mode and one_of("render_mode", render_mode, ("rgb_array", "ansi"))
        centre, spread = payoff_scale(scenario)
        self._reward_scale = reward_scale(scenario, centre, spread)
        # A policy is shown nothing but the spaces, so the scale of the observed pay-offs travels on one.
        space: Any = self.simulator.observation_space
        shift, unit = scenario.process.observation_scale
        space.payoff_scale = ((centre - shift) / unit, spread / unit)
        super().__init__(self.simulator.n_lanes, space, self.simulator.action_space)
        self._first_episode, self._started_at = first_episode, time.time()
        self._episodes = np.zeros(self.num_envs, np.int64)
        self._cuts: dict[int, np.ndarray] = {}
        self._replays: dict[int, int] = {}
        self._trail: Any = None
        self._noiseless: Simulator | None = None
        self._running = False
        self.seed(seed)
        self._own_seed = None if seed is None else self._next_seed

    def seed(self, seed: int | None = None) -> Sequence[int]:
        """Takes effect at the next `reset`, together with the seed that the envs were made with."""
        self._next_seed: int | None = whole_number(
            "seed", secrets.randbits(63) if seed is None else seed, 0, MAX_SEED
        )
        return [self._next_seed] * self.num_envs

    def set_options(self, options: list[dict] | dict | None = None) -> None:
        """Takes effect at the next `reset`."""
        each = options if isinstance(options, list) else [options or {}] * self.num_envs
        if len(each) != self.num_envs:
            raise InputError(f"there are options for {len(each)} envs; give one dict, or {self.num_envs}")
        self._replays = {lane: _replayed(chosen) for lane, chosen in enumerate(each) if chosen}

    def reset(self) -> np.ndarray:
        replays, self._replays = self._replays, {}
        if self._next_seed is not None:
            self._seed, self._next_seed = self._next_seed, None
            self._training_seed = _joined(self._own_seed, self._seed)
            self._episodes[:] = self._first_episode
        lanes = np.arange(self.num_envs)
        keys = self._keys(lanes)
        for lane, number in replays.items():
            keys[lane] = episode_keys(self._seed, Stream.EVALUATION, number)
            self._episodes[lane] -= 1
        self._start(keys, lanes)
        self._cuts = self._staggered_cuts() if self.stagger else {}
        if self.render_mode:
            from restless_gym.envs.rendering import Trail

            self._trail = Trail(self.simulator)
        self._running = True
        return self.simulator.observe()

    def step_async(self, actions: np.ndarray) -> None:
        self._pending = actions

    def step_wait(self) -> VecEnvStepReturn:
        if not self._running:
            raise ResetNeeded("no episode is running; call env.reset()")
        with self._trail.step(self._pending) if self._trail else nullcontext():
            observations, rewards, ended = self.simulator.step(self._pending)
        if self._noiseless:
            self._noiseless.step(self._pending)
        dones = np.zeros(self.num_envs, bool)
        infos = self._infos()
        cut = self._cuts.pop(self.simulator.tick, NO_LANES)
        if len(ended) or len(cut):
            over = np.concatenate([ended, cut])
            dones[over] = True
            self._describe_endings(over, observations, infos)
            self._start(self._keys(over), over)
            observations = self.simulator.observe()
        if self.scale_rewards:
            rewards = (rewards - self._reward_scale[0]) / self._reward_scale[1]
        return observations, rewards.astype(np.float32), dones, infos

    def gaps(self) -> np.ndarray:
        """[env, arm]: what each arm will pay less than the best at the next step, over the pay-offs' spread.

        Where the law knows the means behind its noise, they stand in, from a first call just after `reset`.
        """
        if self._noiseless is None and not self.simulator.times.any():
            law = self.scenario.process.noiseless()
            if law is not self.scenario.process:
                twin = replace(self.scenario, process=law, observation="last", history=1)
                self._noiseless = simulator_for(twin, self.num_envs)
                self._noiseless.start(self.simulator.keys.copy())
        payoffs = np.asfortranarray((self._noiseless or self.simulator).upcoming())
        return (payoffs.max(axis=1, keepdims=True) - payoffs) / self._reward_scale[1]

    def _keys(self, lanes: np.ndarray) -> np.ndarray:
        keys = episode_keys(self._training_seed, Stream.TRAINING, self._episodes[lanes], branch=lanes + 1)
        self._episodes[lanes] += 1
        return keys

    def _start(self, keys: np.ndarray, lanes: np.ndarray) -> None:
        for simulator in filter(None, (self.simulator, self._noiseless)):
            simulator.start(keys, None if len(lanes) == self.num_envs else lanes)
        infos = self._infos()
        for lane in lanes.tolist():
            self.reset_infos[lane] = infos[lane]

    def _infos(self) -> list[dict[str, Any]]:
        if not (info := self.simulator.info()):
            return [{} for _ in range(self.num_envs)]
        return [dict(zip(info, values, strict=True)) for values in zip(*info.values(), strict=True)]

    def _staggered_cuts(self) -> dict[int, np.ndarray]:
        """The envs to cut short at each tick."""
        groups = min(_STAGGERED_GROUPS, self.num_envs, self.scenario.horizon)
        return {
            self.simulator.tick + self.scenario.horizon * group // groups: lanes
            for group, lanes in enumerate(np.array_split(np.arange(self.num_envs), groups))
            if group > 0
        }

    def _describe_endings(self, lanes: np.ndarray, observations: np.ndarray, infos: list[dict]) -> None:
        """An episode cut short is truncated, and stays out of the statistics."""
        scenario, seconds = self.scenario, round(time.time() - self._started_at, 6)
        # Where arms react, reading `totals` works out each episode's bound, now and from then on.
        ledger = self.simulator.totals if self.regrets else self.simulator.lanes.ledger
        totals = ledger[lanes, : len(scenario.measures) + 1].tolist()
        lengths = self.simulator.times[lanes].tolist()
        for lane, row, length in zip(lanes.tolist(), totals, lengths, strict=True):
            measures = dict(zip(scenario.measures, row, strict=False))
            regrets = measures if self.regrets else {}
            infos[lane] = info = infos[lane] | {
                "terminal_observation": observations[lane].copy(),
                "TimeLimit.truncated": scenario.ending == "truncate" or length < scenario.horizon,
                **regrets,
            }
            if length == scenario.horizon:
                earned = row[-1] if scenario.reward == "payoff" else -measures[scenario.headline]
                info["episode"] = {"r": earned, "l": length, "t": seconds, **regrets}

    def get_images(self) -> Sequence[Any]:
        return self.env_method("render")

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        lanes = self._chosen(indices)
        if attr_name == "means":
            return list(self.simulator.means()[list(lanes)])
        if attr_name == "problem":
            return [self.simulator.problem(lane) for lane in lanes]
        if attr_name == "law":
            return [self.simulator.law(lane) for lane in lanes]
        return [getattr(self, attr_name) for _ in lanes]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise InputError(
            f"set_attr cannot change {attr_name}, since all is fixed when the envs are made; "
            "make new ones with make_vec_env, and give them to model.set_env"
        )

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list:
        lanes = self._chosen(indices)
        if method_name == "get_wrapper_attr":
            return self.get_attr(args[0], lanes)
        if method_name == "render":
            return [self._trail and self._trail.frame(lane, self.render_mode) for lane in lanes]
        raise AttributeError(f"the envs are parts of one simulator, and have no method {method_name!r}")

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        """The statistics are Monitor's, so SB3's evaluation may rely on them."""
        return [wrapper_class is Monitor for _ in self._chosen(indices)]

    def close(self) -> None:
        self._trail = None

    def _chosen(self, indices: VecEnvIndices) -> Iterable[int]:
        if indices is None:
            return range(self.num_envs)
        return indices if isinstance(indices, Iterable) else [indices]


def _joined(own: int | None, given: int) -> int:
    """A model seeds its envs, also when it is loaded. Were that all, it would meet its old episodes again."""
    if own in (None, given):
        return given
    return int.from_bytes(hashlib.blake2b(f"{own} {given}".encode(), digest_size=8).digest(), "little")


def _replayed(options: dict[str, Any]) -> int:
    known_keywords("reset option", options, ["eval_episode"])
    return whole_number("eval_episode", options["eval_episode"], 0, MAX_EPISODES)
