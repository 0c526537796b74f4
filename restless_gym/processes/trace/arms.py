"""A recorded table as a pay-off process."""

import copy
import hashlib
from collections.abc import Iterator
from functools import cached_property
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from restless_gym.checks import flag
from restless_gym.errors import InputError
from restless_gym.jit.noise import Stream
from restless_gym.processes.base import Draws, Process, is_users
from restless_gym.processes.outliers import usual_range
from restless_gym.processes.trace.description import describe_table
from restless_gym.processes.trace.estimates import Estimates, estimate_inputs
from restless_gym.processes.trace.unbroken import UnbrokenTrace

TRAINING_PERCENT = 70
FEWEST_WINDOWS = 12  # that give an interval
AMPLE_WINDOWS = 30
ROWS_PER_ODD_VALUE = 500  # Wild values that come more often are part of what an arm pays.

_TABLES: WeakValueDictionary[str, np.ndarray] = WeakValueDictionary()


class TraceArms(Process):
    """Episodes are windows of a recorded table. The first arguments are `read_trace`'s.

    With `minimize`, the table holds costs, and an arm pays minus its cost.

    Training and tuning draw windows at random from the first 70% of time. Evaluation episode i is
    the i-th window of the rest, whatever the seed, so none overlap. `means`, `payoff_range`,
    `observation_scale` and `estimates` come from the first part alone, and the last three leave out
    the odd wild value.
    """

    independent_episodes = False
    arm_names: tuple[str, ...]
    payoff_range: tuple[float, float]

    def __init__(
        self, data: Any, columns: Any = None, time: Any = None, missing: str = "error", minimize: bool = False
    ) -> None:
        from restless_gym.data.reader import read_trace  # workers get the table and need no pandas

        self.minimize = flag("minimize", minimize)
        frame = read_trace(data, columns, time, missing)
        self.arm_names = tuple(frame)
        self.table = np.ascontiguousarray(frame.to_numpy())  # [time, arm]
        if self.minimize:
            self.table = 0.0 - self.table
        #: Each row's date and time, if the table gives them.
        self.times = frame.index.tz_localize(None).to_numpy() if frame.index.dtype.kind == "M" else None
        self.split = len(frame) * TRAINING_PERCENT // 100
        digest = hashlib.sha256(repr(self.arm_names).encode())
        digest.update(self.table.data)
        self._digest = digest.hexdigest()
        self._share_table()

        first = self.table[: self.split]
        self.means, self._later_means = first.mean(axis=0), self.table[self.split :].mean(axis=0)
        low, high = usual_range(first, most_odd=1 + (self.split >= 20) + self.split // ROWS_PER_ODD_VALUE)
        self.payoff_range = (low, high if high > low else low + (abs(low) or 1.0))
        usual = self.usual_part()
        self.usual_means = usual.mean(axis=0)
        centre = float(self.usual_means.mean())
        spread = np.sqrt(np.mean([np.mean((arm - centre) ** 2) for arm in usual.T]))
        self.observation_scale = (centre, float(spread if high > low else 0) or 1.0)
        #: Those that hold however the table is played.
        self.table_notes = (*frame.attrs["notes"], *self._table_notes(usual))
        self.notes = (*self.table_notes, *self._window_notes())

    def usual_part(self) -> np.ndarray:
        """The first part, with its arm's median in place of any odd value."""
        first, (low, high) = self.table[: self.split], self.payoff_range
        odd = (first < low) | (first > high)
        return np.where(odd, np.median(first, axis=0), first) if odd.any() else first

    def calibrated(self) -> bool:
        return False

    def _share_table(self) -> None:
        self.table.flags.writeable = False
        if self._digest:
            self.table = _TABLES.setdefault(self._digest, self.table)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._share_table()

    def __repr__(self) -> str:
        return f"TraceArms({len(self.table):,} times, {self.n_arms} arms, {self._digest[:12]})"

    def identity(self) -> str:
        """A digest of the arms' names and pay-offs."""
        return self._digest

    @property
    def sign(self) -> int:
        """What turns a pay-off into the table's own number."""
        return -1 if self.minimize else 1

    @property
    def held_out(self) -> int:
        return len(self.table) - self.split

    def _table_notes(self, usual: np.ndarray) -> Iterator[str]:
        if self.minimize:
            yield "The table holds costs, so a pay-off is minus a cost, and a regret is a cost in excess."
        if odd := np.count_nonzero(usual != self.table[: self.split]):
            yield (
                f"Wild values in the first part: {odd:,}. What agents know, and what is chosen for unbroken "
                "play, takes each to be its arm's median."
            )
        yield "The inputs of the paper's algorithms are estimates from the first part, not bounds."
        best, first_best = np.argmax(self._later_means), np.argmax(self.usual_means)
        yield (
            "An arm's stationary mean is taken to be its mean over the evaluation part, where the best is "
            f"{self.sign * self._later_means[best] + 0.0:.6g}, of {self.arm_names[best]}. The best-mean "
            f"agent knows only the first part, whose best arm is {self.arm_names[first_best]}."
        )

    def _window_notes(self) -> Iterator[str]:
        yield (
            f"Training and tuning use the first {self.split:,} times, and evaluation the last "
            f"{self.held_out:,}, in windows that do not overlap. Given a horizon, compare starts agents "
            "afresh in each window; without one, it plays the table unbroken and gives a verdict."
        )
        if self.held_out < 2 * self.n_arms * FEWEST_WINDOWS:
            yield (
                f"The table is short: the {FEWEST_WINDOWS} evaluation windows that an interval needs leave "
                "an agent that starts afresh too few steps to try each arm twice."
            )

    def unbroken(self) -> UnbrokenTrace | None:
        """None for a user's subclass, which may pay something other than the table."""
        return None if is_users(type(self)) else UnbrokenTrace(self, self.table)

    def default_horizon(self) -> int:
        """Ample windows if each then has ten steps an arm, and otherwise just enough for an interval."""
        longest = self.held_out // FEWEST_WINDOWS
        if longest < 2:
            return min(self.held_out, self.split)
        ample = min(self.held_out // AMPLE_WINDOWS, super().default_horizon())
        return max(ample, min(10 * self.n_arms, longest))

    def prepare(self, horizon: int) -> None:
        if horizon > (room := min(self.held_out or self.split, self.split)):
            raise InputError(
                f"horizon is {horizon:,}, but the table of {len(self.table):,} times has room for {room:,} "
                f"steps in its evaluation part; lower it, or leave it out to get {self.default_horizon():,}"
            )

    def episode_limit(self, stream: Stream, horizon: int) -> int | None:
        return self.held_out // horizon if stream == Stream.EVALUATION else None

    def start(self, draws: Draws) -> np.ndarray:
        """Each episode's first row."""
        evaluating = draws.streams == Stream.EVALUATION
        windows = self.held_out // draws.horizon
        if (draws.episodes[evaluating] >= windows).any():
            raise InputError(
                f"the table holds {windows:,} evaluation windows of {draws.horizon:,} steps, and none is "
                f"repeated; ask for at most {windows:,} episodes (numbered from 0), or a shorter horizon"
            )
        at_random = (draws.uniforms(1)[:, 0, 0] * (self.split - draws.horizon + 1)).astype(np.int64)
        return np.where(evaluating, self.split + draws.episodes * draws.horizon, at_random)[:, None]

    def fill(self, state: np.ndarray, draws: Draws, out: np.ndarray) -> None:
        self.table.take(state + np.arange(out.shape[1]), axis=0, out=out, mode="clip")  # clip needs no buffer
        state += out.shape[1]

    def episode_means(self, draws: Draws) -> np.ndarray:
        return np.where((draws.streams == Stream.EVALUATION)[:, None], self._later_means, self.means)

    def dealt(self, order: np.ndarray, means: np.ndarray) -> Process:
        """What an agent that knows the model gets: the first part and its means, and nothing later."""
        past = copy.copy(self)
        past.table, past._later_means = self.table[: self.split], self.means
        past.notes, past.table_notes, past.times, past._digest = (), (), None, ""
        return Process.dealt(past, order, self.usual_means[order])

    @cached_property
    def estimates(self) -> Estimates:
        """The inputs of the paper's algorithms, estimated from the first part."""
        return estimate_inputs(self.usual_part())

    def estimated_inputs(self) -> Estimates:
        return self.estimates

    def description(self, played: int = 1) -> dict[str, str]:
        """What `restless-gym describe` prints, label by label."""
        return describe_table(self.table, self.split, self.arm_names, self.estimates, self.minimize, played)
