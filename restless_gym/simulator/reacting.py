"""The simulator for arms that react to play.

Each arm is observed as: its state's features, its last pay-off, the share of the horizon left and, where
arms are unlike, its past. That is a pair for each action and group of states: the mean level of the next
state, and a doubt that falls from 1 as 2 / (2 + visits).
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Box, Space
from numpy import float32, uint64

from restless_gym.agents.picking import mark_highest
from restless_gym.errors import NotApplicableError
from restless_gym.jit.compiling import inlined
from restless_gym.jit.scanning import load, store
from restless_gym.jit.vectors import HALF, WIDE, WIDTH, peek, poke, ramp, where
from restless_gym.processes.reactive.moves import Crowd, Moves, move_arms, new_crowd, note_step, pay_arms
from restless_gym.simulator.batch import ORDER, ROW, TIME
from restless_gym.simulator.bounds import bounds_of
from restless_gym.simulator.episodes import Episodes
from restless_gym.simulator.priorities import ByPriority, Report, first_nan
from restless_gym.simulator.scenario import Scenario

# The ledger's columns: the measure, the pay-off, and the bound's share of one step.
REGRET, PAYOFF, RATE = range(3)
# An arm's observation is written this many numbers at a time. Any surplus is overwritten by the next.
_PIECE = len(HALF)
_LONGEST_BLOCK = 4096


class _Lanes(NamedTuple):
    block: np.ndarray  # [lane, step, 0], since nothing is made ahead
    cursors: np.ndarray
    ledger: np.ndarray
    stop: int
    notes: np.ndarray  # [lane, step, column] for `note_step`, or empty


class _Sight(NamedTuple):
    features: np.ndarray  # [state, feature], padded with zeros to whole pieces
    n_features: int
    cells: np.ndarray  # [row]: where its pair lies in an arm's past
    levels: np.ndarray  # [state]
    n_cells: int  # 0 where arms are alike
    past: np.ndarray  # [lane, arm * n_cells + cell], and a piece to spare
    paid: np.ndarray  # [arm], for working
    lowest: float
    inverse_range: float
    horizon: int


class _Parts(NamedTuple):
    moves: Moves
    sight: _Sight
    crowds: Crowd  # [lane, arm]
    arms: np.ndarray
    keys: np.ndarray
    room: np.ndarray
    regret_reward: bool


def arm_width(scenario: Scenario) -> int:
    """How many numbers of the observation each arm has."""
    law = scenario.reacting
    return law.looks.features.shape[1] + 2 + (0 if law.alike else 4 * (int(law.looks.groups.max()) + 1))


class ReactingSimulator(ByPriority):
    lanes: _Lanes

    def _lane_bytes(self) -> int:
        scenario = self.scenario
        return scenario.n_arms * (8 * arm_width(scenario) + 48) + 2 * scenario.reacting.episode_bytes

    def _spaces(self) -> tuple[Space, Space]:
        size = self.scenario.n_arms * arm_width(self.scenario)
        return Box(0, 1, (size,), np.float32), self._priority_space()

    def _new_lanes(self, block: np.ndarray, cursors: np.ndarray, stop: int) -> _Lanes:
        scenario, n_lanes, n_arms = self.scenario, self.n_lanes, self.scenario.n_arms
        self._keeps_ledger = regret = scenario.reward == "regret"
        self._first_states = np.zeros((n_lanes, n_arms), np.int64)
        self._sizes = n_lanes * n_arms * arm_width(scenario), self.arms.size, n_lanes * n_arms
        moves, crowds = scenario.reacting.moves(self.keys), new_crowd(n_arms, n_lanes)
        self._parts = _Parts(moves, self._new_sight(), crowds, self.arms, self.keys, np.zeros(n_arms), regret)
        block = np.empty((n_lanes, min(stop, _LONGEST_BLOCK), 0))
        return _Lanes(block, cursors, np.zeros((n_lanes, 3)), stop, block)

    def _new_sight(self) -> _Sight:
        law, n_arms = self.scenario.reacting, self.scenario.n_arms
        (features, groups, levels), (low, high) = law.looks, law.payoff_range or (0, 1)
        own = features.shape[1]
        n_cells = arm_width(self.scenario) - own - 2
        return _Sight(
            features=np.pad(features, [(0, 0), (0, 2 + -(own + 2) % _PIECE)]).astype(float32, "C"),
            n_features=own,
            cells=np.concatenate([2 * groups, 2 * groups + n_cells // 2]),
            levels=levels.astype(float32),
            n_cells=n_cells,
            past=np.zeros((self.n_lanes, n_arms * n_cells + _PIECE), float32),
            paid=np.zeros(n_arms + WIDTH, float32),
            lowest=float(low),
            inverse_range=1 / (high - low or 1),
            horizon=self.scenario.horizon,
        )

    @property
    def _code(self) -> tuple[Callable[..., int], tuple[Any, ...]]:
        return _play_all, self._parts

    def _fresh_arrays(self) -> tuple[np.ndarray, Report]:
        (seen, played, arms), empty = self._sizes, np.empty
        return empty(seen, float32), {
            "arms": empty(played, np.int64),
            "payoffs": empty(played),
            "states": empty(arms, np.int64),
            "arm_payoffs": empty(arms),
        }

    def _begin(self, which: np.ndarray, episodes: Episodes, first: int) -> None:
        super()._begin(which, episodes, first)
        moves, sight, crowds = self._parts[:3]
        self._first_states[which] = episodes.state[first : first + len(which)]
        if moves.per_episode:
            drawn = self.scenario.reacting.moves(self.keys[which])
            for kept, new in ((moves.thresholds, drawn.thresholds), (moves.rewards, drawn.rewards)):
                kept.reshape(self.n_lanes, -1)[which] = new.reshape(len(which), -1)
        _begin_lanes(self.lanes, which, self._first_states, crowds.states, sight.past)
        self._find_bounds(which)

    def feed(self, episodes: Episodes, block: np.ndarray) -> None:
        """The block is filled as its steps are played."""
        if episodes.time == block.shape[1]:
            self.load(episodes, block, 0)
            self.due.clear()
        self.lanes = self.lanes._replace(notes=block)
        self.lanes.cursors[:, ROW] = 0

    def keep_ledger(self, wanted: bool) -> None:
        """A bound costs more than its episode's steps. It can be found later, so it waits for a reader."""
        if wanted and not self._keeps_ledger:
            self._keeps_ledger = True
            self._find_bounds(np.flatnonzero(self._cohort_of))

    def _find_bounds(self, which: np.ndarray) -> None:
        if self._keeps_ledger:
            ledger = self.lanes.ledger
            bounds = bounds_of(self.scenario, self.keys[which], self._first_states[which])[0]
            ledger[which, RATE] = bounds / self.scenario.horizon
            ledger[which, REGRET] = ledger[which, RATE] * self.times[which] - ledger[which, PAYOFF]

    @property
    def totals(self) -> np.ndarray:
        self.keep_ledger(True)
        return super().totals

    def feedback(self) -> tuple[np.ndarray, ...]:
        info = self.info()
        return info["arms"], info["arm_payoffs"], info["states"]

    def means(self) -> np.ndarray:
        raise NotApplicableError("arms that react have no stationary means; see problem.rewards")


@inlined
def _begin_lanes(
    lanes: _Lanes, which: np.ndarray, first_states: np.ndarray, states: np.ndarray, past: np.ndarray
) -> None:
    for lane in which:
        lanes.ledger[lane, REGRET] = lanes.ledger[lane, PAYOFF] = 0.0
        for arm in range(first_states.shape[1]):
            states[lane, arm] = first_states[lane, lanes.cursors[lane, ORDER + arm]]
        for cell in range(past.shape[1]):
            past[lane, cell] = 1.0 if cell & 1 else 0.5


@inlined
def _play_all(
    lanes: _Lanes,
    parts: _Parts,
    priorities: np.ndarray,
    rewards: np.ndarray,
    seen: np.ndarray,
    arms: np.ndarray,
    payoffs: np.ndarray,
    states: np.ndarray,
    arm_payoffs: np.ndarray,
) -> int:
    """Lanes write whole vectors, and each overwrites the surplus of the one before."""
    faulty = first_nan(priorities, lanes.cursors, lanes.stop)
    if faulty >= 0:
        return faulty
    moves, sight, crowds, picks, keys, room, regret_reward = parts
    n_arms, budget = room.size, picks.shape[1]
    for lane in range(len(rewards)):
        cursor, picked, first = lanes.cursors[lane], picks[lane], lane * n_arms
        crowd, paid = Crowd(crowds.states[lane], crowds.actions, crowds.rows[lane]), arm_payoffs[first:]
        plays = priorities.size > 0 and cursor[TIME] < lanes.stop
        if plays:
            mark_highest(
                priorities[first : first + n_arms], keys[lane], cursor[TIME], room, picked, crowd.actions
            )
            move_arms(moves, lane, cursor[ORDER:], keys[lane], cursor[TIME], crowd)
            _learn(sight, sight.past[lane], crowd, n_arms if sight.n_cells else 0)
            cursor[TIME] += 1
        total, rewards[lane] = pay_arms(moves, lane, cursor[ORDER:], crowd.rows, paid), 0.0
        for arm in range(0 if cursor[TIME] else n_arms):
            paid[arm] = 0.0
        if plays:
            row = lanes.ledger[lane]
            row[PAYOFF] += total
            row[REGRET] = row[RATE] * cursor[TIME] - row[PAYOFF]
            rewards[lane] = total - row[RATE] if regret_reward else total
            if lanes.notes.size:
                note_step(lanes.notes[lane, cursor[ROW]], total, picked, paid, crowd.rows)
            cursor[ROW] += 1
        _show(sight, lane, cursor[TIME], crowd.states, paid, n_arms, seen, states[first:])
        for place in range(budget):
            shown = uint64(lane * budget + place)
            arms[shown], payoffs[shown] = picked[place], paid[uint64(max(picked[place], 0))]
    return -1


@inlined
def _learn(sight: _Sight, past: np.ndarray, crowd: Crowd, n_arms: int) -> None:
    for arm in range(n_arms):
        cell = uint64(arm * sight.n_cells + sight.cells[uint64(crowd.rows[arm])])
        mean, doubt = past[cell], past[cell + uint64(1)]
        rate = doubt / (doubt + float32(2))
        past[cell] = mean + rate * (sight.levels[uint64(crowd.states[arm])] - mean)
        past[cell + uint64(1)] = rate + rate


@inlined
def _show(
    sight: _Sight,
    lane: int,
    time: int,
    states: np.ndarray,
    paid: np.ndarray,
    n_arms: int,
    seen: np.ndarray,
    shown_states: np.ndarray,
) -> None:
    for first in range(0, n_arms, WIDTH):
        store(shown_states, first, peek(states, first, WIDE))
        level = (load(paid, first, 0.0) - (sight.lowest if time else 0.0)) * sight.inverse_range
        poke(sight.paid, first, where(level > 1.0, 1.0, level))
    out = seen[lane * n_arms * (sight.n_features + 2 + sight.n_cells) :]
    shared = sight, float32((sight.horizon - time) / sight.horizon), states[:n_arms], sight.past[lane], out
    heads, tails = sight.features.shape[1] // _PIECE, -(-sight.n_cells // _PIECE)
    # Given as constants, the commonest numbers of pieces compile to no loops.
    if heads == 1 and tails == 0:
        _write_arms(1, 0, *shared)
    elif heads == 1 and tails == 1:
        _write_arms(1, 1, *shared)
    else:
        _write_arms(heads, tails, *shared)


@inlined
def _write_arms(
    heads: int,
    tails: int,
    sight: _Sight,
    time_left: Any,
    states: np.ndarray,
    past: np.ndarray,
    out: np.ndarray,
) -> None:
    own, width = sight.n_features, sight.n_features + 2 + sight.n_cells
    for arm in range(states.size):
        for piece in range(heads):
            places, at = ramp(HALF) + piece * _PIECE, piece * _PIECE
            features = peek(sight.features, states[arm] * heads * _PIECE + at, HALF)
            features = where(places == own, sight.paid[arm], where(places == own + 1, time_left, features))
            store(out, arm * width + at, features)
        for piece in range(tails):
            at = piece * _PIECE
            store(out, arm * width + own + 2 + at, peek(past, arm * sight.n_cells + at, HALF))
