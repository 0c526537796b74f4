"""Actions that are a priority for each arm, of which the `budget` highest are played."""

import reprlib
from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from restless_gym.agents.picking import guess_cutoffs
from restless_gym.errors import InputError
from restless_gym.jit.compiling import for_types_of, inlined
from restless_gym.jit.vectors import WIDTH
from restless_gym.simulator.batch import NO_LANES, TIME, Simulator
from restless_gym.simulator.episodes import Episodes
from restless_gym.simulator.spaces import Priorities

Report = dict[str, np.ndarray]
_LONGEST_GUESSED = 512
# NumPy takes these quicker than the classes.
SINGLES, INTEGERS = np.dtype(np.float32), np.dtype(np.int64)
_FLOATS = (SINGLES, np.dtype(np.float64))


class ByPriority(Simulator):
    """One compiled call plays a step, and writes all that it revealed into fresh arrays.

    Those are [lane, ...], but a single lane's lack that axis, since each view would add 5% to its step.
    """

    #: [lane, place], with a vector to spare for `mark_highest`.
    _picks: np.ndarray
    #: The latest step's report, until someone takes it.
    _report: Report | None = None

    def _priority_space(self) -> Priorities:
        self._picks, self._reward = (
            np.full((self.n_lanes, self.scenario.played + WIDTH), -1, np.int32),
            np.empty(1),
        )
        self._arm_shape = (self.scenario.n_arms,)
        return Priorities(self.scenario.n_arms, self.scenario.played)

    def _begin(self, which: np.ndarray, episodes: Episodes, first: int) -> None:
        self._picks[which], self._report = -1, None

    @property
    def arms(self) -> np.ndarray:
        """The latest step's arms as [lane, place], in rising order. Before any step they are -1."""
        return self._picks[:, :-WIDTH]

    def _shape_for(self, size: int) -> Any:
        return size if self.n_lanes == 1 else (self.n_lanes, size)

    @abstractmethod
    def _fresh_arrays(self) -> tuple[np.ndarray, Report]:
        """Fresh arrays for the observations and the info."""

    @property
    @abstractmethod
    def _code(self) -> tuple[Callable[..., int], tuple[Any, ...]]:
        """`play`, and `parts`, for `play(lanes, parts, priorities, rewards, observations, *info)`.

        It moves every running lane on by a step, or with no priorities none, and fills the other arrays.
        It returns `first_nan`, and changes nothing if that finds one.
        """

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        seen = self._play(actions, (self.n_lanes, *self._arm_shape), rewards := np.empty(self.n_lanes))
        self.tick += 1
        return (
            seen if self.n_lanes > 1 else seen[None],
            rewards,
            self.refill() if self.tick in self.due else NO_LANES,
        )

    def step_one(self, action: Any) -> tuple[np.ndarray, float, bool]:
        seen = self._play(action, self._arm_shape, self._reward)
        self.tick += 1
        return seen, self._reward.item(), self.tick in self.due and len(self.refill()) > 0

    def _play(self, actions: Any, shape: tuple[int, ...], rewards: np.ndarray) -> np.ndarray:
        if type(actions) is not np.ndarray or actions.shape != shape or actions.dtype not in _FLOATS:
            actions = self._as_priorities(actions, shape)
        play, parts = self._step_singles if actions.itemsize == 4 else self._step_doubles
        seen, report = self._fresh_arrays()
        if (lane := play(self.lanes, parts, actions.ravel(), rewards, seen, *report.values())) >= 0:
            arm = np.isnan(actions.reshape(self.n_lanes, -1)[lane]).argmax()
            env = f" of env {lane}" if self.n_lanes > 1 else ""
            raise InputError(f"the priority of arm {arm}{env} is NaN; give every arm a number")
        self._report = report
        return seen

    def _machine_code(self, kind: type) -> tuple[Callable[..., int], tuple[Any, ...]]:
        (play, parts), (seen, report) = self._code, self._fresh_arrays()
        arguments = self.lanes, parts, np.empty(0, kind), self._reward, seen, *report.values()
        return for_types_of(play, *arguments), parts

    @cached_property
    def _step_singles(self) -> tuple[Callable[..., int], tuple[Any, ...]]:
        return self._machine_code(np.float32)

    @cached_property
    def _step_doubles(self) -> tuple[Callable[..., int], tuple[Any, ...]]:
        return self._machine_code(np.float64)

    def _types_changed(self) -> None:
        for name in ("_step_singles", "_step_doubles"):
            vars(self).pop(name, None)

    def observe(self) -> np.ndarray:
        return self._play(np.empty(0, np.float32), (0,), np.empty(self.n_lanes)).reshape(self._batch_shape)

    def info_one(self) -> Report:
        if self._report is None:
            self.observe()
        report, self._report = self._report, None
        return report or {}

    def info(self) -> Report:
        report = self.info_one()
        return report if self.n_lanes > 1 else {name: values[None] for name, values in report.items()}

    @abstractmethod
    def feedback(self) -> tuple[np.ndarray, ...]:
        """What an agent's `observe` is given, as fresh arrays [lane, ...]."""

    def _as_priorities(self, actions: Any, shape: tuple[int, ...]) -> np.ndarray:
        try:
            given = np.asarray(actions)
        except ValueError:
            given = np.empty(0)
        if given.shape != shape or given.dtype.kind not in "biuf":
            raise InputError(
                f"the action is {reprlib.repr(actions)}; under a budget give a priority for each arm, as "
                f"numbers of shape {shape}, and the {self.scenario.budget} highest are played"
            )
        return given.astype(np.float32 if given.dtype == np.float32 else np.float64)


@inlined
def first_nan(priorities: np.ndarray, cursors: np.ndarray, stop: int) -> int:
    """The first running lane that has a NaN among its priorities, or -1."""
    found = False
    for place in range(priorities.size):  # With no early exit, this loop is vectorised.
        found |= np.isnan(priorities[place])
    for place in range(priorities.size if found else 0):
        lane = place * len(cursors) // priorities.size
        if np.isnan(priorities[place]) and cursors[lane, TIME] < stop:
            return lane
    return -1


@inlined
def prepare_pick(
    priorities: np.ndarray, lane: int, budget: int, guesses: np.ndarray, room: np.ndarray
) -> None:
    """Leave in `room` a guess at the lane's cutoff. For a long row, the last lane's is good enough."""
    size, first = room.size, lane - lane % WIDTH
    if WIDTH < size <= _LONGEST_GUESSED and (first + WIDTH) * size <= priorities.size:
        if lane == first:
            guess_cutoffs(priorities[first * size :], size, budget, room[0], guesses)
        room[0] = guesses[lane - first]
