"""A batch of lanes, each playing one episode. Every face of the library is a thin layer over this."""

import copy
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from gymnasium.spaces import Space

from restless_gym.agents.problem import Problem
from restless_gym.checks import whole_number
from restless_gym.jit.chores import copy_over, for_items
from restless_gym.jit.compiling import inlined
from restless_gym.limits import MAX_LANES, check_memory
from restless_gym.simulator.episodes import BLOCK_VALUES, Episodes, block_steps, state_bytes
from restless_gym.simulator.scenario import Scenario

NO_LANES = np.empty(0, np.int64)
_ALL = slice(None)
# A lane's cursor: the steps played, the next row of the block, then each arm's column in the block.
TIME, ROW, ORDER = range(3)


class Simulator(ABC):
    """`start` lanes on episodes, then `step` them all together. Each kind of rules has a subclass.

    Lanes started in one call form a cohort, whose pay-offs are made together a block at a time.
    """

    #: All that a compiled step reads or writes. It has at least `block`, `cursors`, `ledger` and `stop`.
    lanes: Any

    def __init__(self, scenario: Scenario, n_lanes: int, time_limit: int) -> None:
        self.scenario = scenario
        self.n_lanes = n_lanes = whole_number("the number of envs", n_lanes, 1, MAX_LANES)
        stop = min(time_limit, scenario.horizon)
        arms, steps = scenario.n_arms, min(block_steps(n_lanes, scenario), stop)
        lane_bytes = 8 * arms * (steps + 4) + state_bytes(scenario) + self._lane_bytes()
        check_memory(f"{n_lanes:,} envs of {arms:,} arms", n_lanes * lane_bytes, "use fewer of either")
        self.observation_space, self.action_space = self._spaces()
        self._shape = self.observation_space.shape or ()
        self._batch_shape = (n_lanes, *self._shape)
        #: Each lane's noise key.
        self.keys = np.zeros((n_lanes, 4), np.uint32)
        cursors = np.zeros((n_lanes, ORDER + arms), np.int64)
        cursors[:, TIME] = stop
        self.lanes = self._new_lanes(np.zeros((n_lanes, steps, arms)), cursors, stop)
        #: `totals` as they stood when each lane's last episode ended or was abandoned.
        self.final = np.zeros((n_lanes, len(scenario.measures) + 1))
        self._means = np.zeros((2, n_lanes, arms))
        self._all = np.arange(n_lanes)
        self._cohort_of = np.zeros(n_lanes, np.int64)
        self._cohorts = 0
        self._spare: np.ndarray | None = None
        self.tick = 0
        #: The cohorts whose blocks run out at each tick.
        self.due: dict[int, list[tuple[int, np.ndarray, Episodes]]] = {}

    @abstractmethod
    def _lane_bytes(self) -> int: ...

    @abstractmethod
    def _spaces(self) -> tuple[Space, Space]:
        """Of one lane's observations and actions."""

    @abstractmethod
    def _new_lanes(self, block: np.ndarray, cursors: np.ndarray, stop: int) -> Any: ...

    @abstractmethod
    def _begin(self, which: np.ndarray, episodes: Episodes, first: int) -> None:
        """Clear the ledger and the memory of lanes that have just been loaded."""

    @abstractmethod
    def observe(self) -> np.ndarray:
        """Every lane's observation, in a fresh array."""

    @abstractmethod
    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Fresh observations and rewards, and the numbers of the lanes whose episodes just ended.

        A lane whose episode is over ignores its action and earns 0. A bad action changes nothing.
        """

    @abstractmethod
    def step_one(self, action: Any) -> tuple[np.ndarray, float, bool]:
        """`step` for a single lane: the observation, the reward, and whether it ended."""

    @abstractmethod
    def keep_ledger(self, wanted: bool) -> None:
        """Measures take time, so they can be left while nobody reads them."""

    def info(self) -> dict[str, np.ndarray]:
        """What the latest step revealed besides the observation, as fresh arrays [lane, ...]."""
        return {}

    def info_one(self) -> dict[str, np.ndarray]:
        """`info` for a single lane."""
        return {}

    def upcoming(self) -> np.ndarray | None:
        """The pay-offs of the next step as [lane, arm], unless they depend on the action."""
        return None

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_step_")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """joblib hands large arrays back as read-only views of a file, and compiled code writes unasked."""
        vars(self).update(copy.deepcopy(state, {id(state["scenario"]): state["scenario"]}))

    def start(self, keys: np.ndarray, which: np.ndarray | None = None) -> None:
        """Put the lanes numbered `which` (all, by default) at the start of the episodes with these keys."""
        spare, self._spare = self._spare, None
        episodes = Episodes(self.scenario, keys, spare)
        block = episodes.next_block(self.lanes.block.shape[1])
        if which is None and block.shape == self.lanes.block.shape and block.size > BLOCK_VALUES:
            self.lanes = self.lanes._replace(block=block)  # Quicker than copying it.
        self.load(episodes, block, 0, which)

    def load(
        self, episodes: Episodes, block: np.ndarray, first: int, which: np.ndarray | None = None
    ) -> None:
        """Start lanes on the episodes from number `first` of a batch, given its first block.

        Only a batch that was made whole, in that one block, may hold more episodes than are started.
        """
        if which is None:
            self.due.clear()
        which = self._all if which is None else np.array(which, np.int64)
        self._cohorts += 1
        means = np.ascontiguousarray(episodes.means, np.float64)
        source = (
            block[:, :0] if block is self.lanes.block else block,
            episodes.keys,
            episodes.order,
            means,
            episodes.law_means,
        )
        load = for_items(_load, which.size * means.shape[1])
        load(which, first, *source, self.lanes.block, self.lanes.cursors, self.keys, self._means)
        self._keep_totals(which, self._cohorts)
        self._begin(which, episodes, first)
        self.due.setdefault(self.tick + block.shape[1], []).append((self._cohorts, which, episodes))

    def feed(self, episodes: Episodes, block: np.ndarray) -> None:
        """Step next through this, the latest block of `episodes`, for a caller that makes every block."""
        if block.shape == self.lanes.block.shape:
            self.lanes = self.lanes._replace(block=block)
        if episodes.time == block.shape[1]:
            self.load(episodes, block, 0)
            self.due.clear()
        elif block is not self.lanes.block:
            self.lanes.block[:, : block.shape[1]] = block
        self.lanes.cursors[:, ROW] = 0

    def refill(self) -> np.ndarray:
        """Make the blocks that are due at this tick. Returns the lanes that need none, having ended."""
        ended = NO_LANES
        for cohort in self.due.pop(self.tick):
            number, members, episodes = cohort
            # Only a later cohort can have taken any away.
            still_in = _ALL if number == self._cohorts else self._cohort_of[members] == number
            which = members[still_in]
            if episodes.time == self.lanes.stop:
                self._keep_totals(which, number)
                self._spare = episodes.state
                ended = np.union1d(ended, which) if ended.size else which
            elif which.size:
                steps = self._refill_cohort(which, still_in, episodes)
                self.due.setdefault(self.tick + steps, []).append(cohort)
        return ended

    def _keep_totals(self, which: np.ndarray, cohort: int) -> None:
        for_items(_carry, which.size)(which, self.lanes.ledger, self.final, self._cohort_of, cohort)

    def _refill_cohort(self, members: np.ndarray, still_in: np.ndarray | slice, episodes: Episodes) -> int:
        whole = len(members) == self.n_lanes
        which = _ALL if whole else members
        steps = min(self.lanes.block.shape[1], self.lanes.stop - episodes.time)
        try:
            block = episodes.next_block(steps, self.lanes.block if whole else None)
        except BaseException:
            # With no pay-offs to read, these lanes must not step on.
            self.lanes.cursors[which, TIME] = self.lanes.stop
            raise
        if block is not self.lanes.block:
            self.lanes.block[which, : block.shape[1]] = block[still_in]
        self.lanes.cursors[which, ROW] = 0
        return block.shape[1]

    @property
    def times(self) -> np.ndarray:
        """Each lane's steps played."""
        return self.lanes.cursors[:, TIME]

    @property
    def totals(self) -> np.ndarray:
        """Each lane's measures so far, in the scenario's order, and then its pay-off. It is a view."""
        return self.lanes.ledger[:, : self.final.shape[1]]

    def means(self) -> np.ndarray:
        """This episode's means as [lane, arm], after the arms are permuted."""
        return np.take_along_axis(self._means[0], self.lanes.cursors[:, ORDER:], axis=1)

    def order(self, lane: int) -> np.ndarray:
        """For each of the lane's arms, which of the process's arms it is."""
        return self.lanes.cursors[lane, ORDER:].copy()

    def problem(self, lane: int, knows: str = "model") -> Problem:
        return self.scenario.problem(knows, self.keys[lane], self.order(lane), self._means[1, lane])

    def law(self, lane: int) -> dict[str, object]:
        """What the lane's episode drew, by keyword."""
        return self.scenario.process.drawn_keywords(self.keys[lane])


@inlined
def _load(
    which: np.ndarray,
    first: int,
    payoffs: np.ndarray,
    keys: np.ndarray,
    order: np.ndarray,
    means: np.ndarray,
    law_means: np.ndarray,
    block: np.ndarray,
    cursors: np.ndarray,
    kept_keys: np.ndarray,
    kept_means: np.ndarray,
) -> None:
    """Copy episode `first + i` of a batch, in the first five arrays, to lane `which[i]` of the last four."""
    arms, cells = order.shape[1], payoffs.shape[1] * block.shape[2]  # Arms that react have no columns here.
    for i in range(which.size):
        lane, episode = which[i], first + i
        cursors[lane, TIME], cursors[lane, ROW] = 0, 0
        for word in range(4):
            kept_keys[lane, word] = keys[episode, word]
        for arm in range(arms):
            cursors[lane, ORDER + arm] = order[episode, arm]
            kept_means[0, lane, arm], kept_means[1, lane, arm] = means[episode, arm], law_means[episode, arm]
        copy_over(block[lane], payoffs[episode], cells)


@inlined
def _carry(
    which: np.ndarray, ledger: np.ndarray, final: np.ndarray, cohort_of: np.ndarray, cohort: int
) -> None:
    for lane in which:
        cohort_of[lane] = cohort
        for total in range(final.shape[1]):
            final[lane, total] = ledger[lane, total]
