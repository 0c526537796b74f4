"""The simulator for the plainest rules: an action is one arm, and play changes nothing."""

import reprlib
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete, Space
from numpy import asarray, ascontiguousarray, empty

from restless_gym.errors import InputError
from restless_gym.jit.chores import for_items
from restless_gym.jit.compiling import for_types_of
from restless_gym.jit.memory import aligned_zeros
from restless_gym.simulator.batch import NO_LANES, ORDER, ROW, Simulator
from restless_gym.simulator.episodes import Episodes
from restless_gym.simulator.evidence.record import new_evidence
from restless_gym.simulator.measures import LEADS, if_wide
from restless_gym.simulator.observations import blank_memory, evidence_bytes, observation_space
from restless_gym.simulator.stepping import Lanes, clear_lanes, counter, observe_all, step_all, step_first

# A step is so short that it matters to look these up, and the functions above, only once.
_ARMS, _SEEN = np.dtype(np.int64), np.dtype(np.float32)


class OneArmSimulator(Simulator):
    lanes: Lanes

    def _lane_bytes(self) -> int:
        return 8 * self.scenario.n_arms * (3 * self.scenario.history + 8) + evidence_bytes(self.scenario)

    def _spaces(self) -> tuple[Space, Space]:
        return observation_space(self.scenario), Discrete(self.scenario.n_arms)

    def _new_lanes(self, block: np.ndarray, cursors: np.ndarray, stop: int) -> Lanes:
        scenario, n_lanes, arms = self.scenario, self.n_lanes, self.scenario.n_arms
        centre, spread = scenario.process.observation_scale
        self._no_evidence = new_evidence(arms) if scenario.observation == "evidence" else None
        self._blank = blank_memory(arms, scenario.history if scenario.observation == "summary" else 1)
        return Lanes(
            block=block,
            cursors=cursors,
            ledger=np.zeros((n_lanes, LEADS + 2 * arms)),
            memory=aligned_zeros((n_lanes, self._blank.size), np.int32),
            evidence=None
            if self._no_evidence is None
            else aligned_zeros((n_lanes, *self._no_evidence.shape), float),
            sees_last=scenario.observation == "last" or None,
            wide=if_wide(arms),
            arms=counter(arms, n_lanes),
            width=2 * scenario.history + 2,
            horizon=scenario.horizon,
            stop=stop,
            history=counter(scenario.history if scenario.observation == "summary" else 0, n_lanes),
            ledgers=counter(1, n_lanes),
            regret_reward=scenario.reward == "regret",
            centre=float(centre),
            inverse_spread=1 / spread,
        )

    def _begin(self, which: np.ndarray, episodes: Episodes, first: int) -> None:
        clear = for_items(clear_lanes, which.size * self._means.shape[2])
        clear(self.lanes.ledger, self.lanes.memory, which, self._means[0], self._blank)
        if self.lanes.evidence is not None:
            self.lanes.evidence[which] = self._no_evidence

    def observe(self) -> np.ndarray:
        out = np.empty(self._batch_shape, np.float32)
        if self.n_lanes == 1:
            self._step_first(self.lanes, -1, out[0])
        else:
            observe_all(self.lanes, out)
        return out

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        arms, out, rewards = asarray(actions), empty(self._batch_shape, _SEEN), empty(self.n_lanes)
        usable = (
            arms.ndim == 1 and len(arms) == self.n_lanes and (arms.dtype is _ARMS or arms.dtype.kind in "iu")
        )
        if not (usable and self._step_all(self.lanes, ascontiguousarray(arms, _ARMS), out, rewards)):
            raise self._bad_actions(actions, usable)
        self.tick += 1
        return out, rewards, self.refill() if self.tick in self.due else NO_LANES

    def step_one(self, action: int) -> tuple[np.ndarray, float, bool]:
        """It trusts that `action` is an arm's number."""
        out = empty(self._shape, _SEEN)
        reward = self._step_first(self.lanes, action, out)
        self.tick += 1
        return out, reward, self.tick in self.due and len(self.refill()) > 0

    @cached_property
    def _step_first(self) -> Callable[[Lanes, int, np.ndarray], float]:
        return for_types_of(step_first, self.lanes, 0, np.empty(self._shape, np.float32))

    @cached_property
    def _step_all(self) -> Callable[[Lanes, np.ndarray, np.ndarray, np.ndarray], bool]:
        return for_types_of(step_all, self.lanes, self._all.copy(), self.observe(), np.empty(self.n_lanes))

    def keep_ledger(self, wanted: bool) -> None:
        """The ledger takes a fifth of a large batch's step."""
        if wanted and not len(self.lanes.ledgers) and (self.times % self.lanes.stop).any():
            raise InputError("these envs are in mid-episode, and kept no regrets; wrap them before stepping")
        self.lanes = self.lanes._replace(
            ledgers=counter(int(wanted or self.lanes.regret_reward), self.n_lanes)
        )
        vars(self).pop("_step_all", None)  # It was compiled for the type of the lanes as they were.

    def upcoming(self) -> np.ndarray:
        rows = np.minimum(self.lanes.cursors[:, ROW], self.lanes.block.shape[1] - 1)
        return np.take_along_axis(self.lanes.block[self._all, rows], self.lanes.cursors[:, ORDER:], axis=1)

    def _bad_actions(self, actions: Any, usable: bool) -> InputError:
        wanted = f"from 0 to {self.scenario.n_arms - 1}"
        if not usable:
            return InputError(
                f"the actions are {reprlib.repr(actions)}; give {self.n_lanes} integers, each {wanted}"
            )
        arms = np.asarray(actions)
        lane = np.argmax(((arms < 0) | (arms >= self.scenario.n_arms)) & (self.times < self.lanes.stop))
        return InputError(f"the action for env {lane} is {arms[lane]}; give an integer {wanted}")
