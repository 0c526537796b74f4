"""The simulator for arms that react to play."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Box, Space
from numpy import uint32, uint64

from restless_gym.agents.picking import mark_highest
from restless_gym.errors import NotApplicableError
from restless_gym.jit.compiling import inlined
from restless_gym.jit.scanning import flat, on_stack, store
from restless_gym.jit.vectors import (
    WIDE,
    WIDTH,
    peek,
)
from restless_gym.processes.reactive.moves import (
    Crowd,
    Moves,
    move_arms,
    new_crowd,
    note_step,
    pay_arms,
)
from restless_gym.simulator.batch import ORDER, ROW, TIME
from restless_gym.simulator.bounds import bounds_of
from restless_gym.simulator.episodes import Episodes
from restless_gym.simulator.priorities import INTEGERS, SINGLES, ByPriority, Report, first_nan, prepare_pick
from restless_gym.simulator.sight import Sight, arm_width, forget, learn, new_sight, show

# The ledger's columns: the measure, the pay-off, and the bound's share of one step.
REGRET, PAYOFF, RATE = range(3)
_LONGEST_BLOCK = 4096


class _Lanes(NamedTuple):
    block: np.ndarray  # [lane, step, 0], since nothing is made ahead
    cursors: np.ndarray
    ledger: np.ndarray
    stop: int
    notes: np.ndarray  # [lane, step, column] for `note_step`, or empty


class _Parts(NamedTuple):
    moves: Moves
    sight: Sight
    crowds: Crowd  # [lane, arm]
    picks: np.ndarray
    keys: np.ndarray
    room: np.ndarray
    regret_reward: bool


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
        self._keeps_ledger = scenario.reward == "regret"
        self._first_states = np.zeros((n_lanes, n_arms), np.int64)
        # `show` runs over the last lane's end, into memory that the observations' view leaves out.
        size, spare = n_arms * arm_width(scenario), (WIDTH + 3) * arm_width(scenario)
        seen = (size + spare, size) if n_lanes == 1 else ((n_lanes + 1 + spare // size, size), n_lanes)
        self._sizes = *seen, self._shape_for(scenario.played), self._shape_for(n_arms)
        self._moves, self._crowds = scenario.reacting.moves(self.keys), new_crowd(n_arms, n_lanes)
        self._sight = new_sight(scenario, self._moves, self._crowds)
        block = np.empty((n_lanes, min(stop, _LONGEST_BLOCK), 0))
        return _Lanes(block, cursors, np.zeros((n_lanes, 3)), stop, block)

    @property
    def _code(self) -> tuple[Callable[..., int], tuple[Any, ...]]:
        room, regret = np.zeros(self.scenario.n_arms), self.scenario.reward == "regret"
        return _play_all, _Parts(self._moves, self._sight, self._crowds, self._picks, self.keys, room, regret)

    def _fresh_arrays(self) -> tuple[np.ndarray, Report]:
        (room, seen, played, arms), empty = self._sizes, np.empty
        return empty(room, SINGLES)[:seen], {
            "arms": empty(played, INTEGERS),
            "payoffs": empty(played),
            "states": empty(arms, INTEGERS),
            "arm_payoffs": empty(arms),
        }

    def _begin(self, which: np.ndarray, episodes: Episodes, first: int) -> None:
        super()._begin(which, episodes, first)
        moves, sight, crowds = self._moves, self._sight, self._crowds
        self._first_states[which] = episodes.state[first : first + len(which)]
        if moves.per_episode:
            drawn = self.scenario.reacting.moves(self.keys[which])
            for kept, new in ((moves.thresholds, drawn.thresholds), (moves.rewards, drawn.rewards)):
                if len(kept) > 1:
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
        forget(past[lane])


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
    faulty = first_nan(priorities, lanes.cursors, lanes.stop)
    if faulty >= 0:
        return faulty
    info = flat(arms), flat(payoffs), flat(states), flat(arm_payoffs)
    _play_flat(lanes, parts, priorities, rewards, flat(seen), info)
    return -1


@inlined
def _play_flat(
    lanes: _Lanes,
    parts: _Parts,
    priorities: np.ndarray,
    rewards: np.ndarray,
    seen: np.ndarray,
    info: tuple[np.ndarray, ...],
) -> None:
    """Lanes write whole vectors, and each overwrites the surplus of the one before."""
    (moves, sight, crowds, picks, keys, room, regret_reward), (arms, payoffs, states, arm_payoffs) = (
        parts,
        info,
    )
    n_arms, budget, guesses = room.size, picks.shape[1] - WIDTH, on_stack(np.float64, WIDE)
    for lane in range(len(rewards)):
        cursor, picked, first = lanes.cursors[lane], picks[lane], lane * n_arms
        crowd, paid = Crowd(crowds.states[lane], crowds.rows[lane], crowds.actions), arm_payoffs[first:]
        prepare_pick(priorities, lane, budget, guesses, room)
        plays = priorities.size > 0 and cursor[TIME] < lanes.stop
        if plays:
            own = priorities[first : first + n_arms]
            mark_highest(own, budget, keys[lane], cursor[TIME], room, picked, crowd.actions)
            move_arms(moves, lane, cursor[ORDER:], keys[lane], cursor[TIME], crowd)
            learn(sight, lane, crowd)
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
        show(sight, lane, cursor[TIME], crowd, paid, seen[lane * n_arms * sight.width :])
        for arm in range(0, n_arms, WIDTH):
            store(states, first + arm, peek(crowd.states, arm, WIDE))
        for place in range(0, budget, WIDTH):
            store(arms, lane * budget + place, peek(picked, place, WIDE))
        for place in range(budget):
            payoffs[uint64(lane * budget + place)] = paid[uint32(picked[place])] if cursor[TIME] else 0.0
