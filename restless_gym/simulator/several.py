"""The simulator and the scorecard for a budget of several arms a step, where play changes nothing."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Space
from numpy import uint64

from restless_gym.agents.picking import mark_highest
from restless_gym.jit.compiling import inlined
from restless_gym.jit.intrinsics import prefetch
from restless_gym.jit.scanning import flat, on_stack
from restless_gym.jit.vectors import WIDE
from restless_gym.simulator.batch import ORDER, ROW, TIME
from restless_gym.simulator.episodes import Episodes
from restless_gym.simulator.evidence.record import end_step, note_payoff
from restless_gym.simulator.measures import TOP_MEAN, enter_several, rank_leads, top_sums
from restless_gym.simulator.observations import observation_space, remember
from restless_gym.simulator.one_arm import OneArmSimulator
from restless_gym.simulator.priorities import INTEGERS, SINGLES, ByPriority, Report, first_nan, prepare_pick
from restless_gym.simulator.scorecard import OneArmScorecard, next_mark, note_mark
from restless_gym.simulator.stepping import Lanes, observe_all

_AHEAD, _MOST_FETCHED = 8, 1024


class _Parts(NamedTuple):
    arms: np.ndarray  # [lane, place]
    payoffs: np.ndarray  # [lane, place]
    keys: np.ndarray
    # For working
    columns: np.ndarray  # [place]
    room: np.ndarray  # [2, arm]


class SeveralArmsSimulator(ByPriority, OneArmSimulator):
    def _spaces(self) -> tuple[Space, Space]:
        self._payoffs = np.zeros((self.n_lanes, self.scenario.played))
        observations = observation_space(self.scenario)
        self._sizes = self._shape_for(observations.shape[0]), self._shape_for(self.scenario.played)
        return observations, self._priority_space()

    def _begin(self, which: np.ndarray, episodes: Episodes, first: int) -> None:
        OneArmSimulator._begin(self, which, episodes, first)
        ByPriority._begin(self, which, episodes, first)
        self._payoffs[which] = 0
        self.lanes.ledger[which, TOP_MEAN] = top_sums(self._means[0, which], self.scenario.played)

    def keep_ledger(self, wanted: bool) -> None:
        super().keep_ledger(wanted)
        self._types_changed()

    @property
    def _code(self) -> tuple[Callable[..., int], tuple[Any, ...]]:
        room = np.empty(self.scenario.played, np.int64), np.zeros((2, self.scenario.n_arms))
        return _play_all, _Parts(self._picks, self._payoffs, self.keys, *room)

    def _fresh_arrays(self) -> tuple[np.ndarray, Report]:
        seen, played = self._sizes
        return np.empty(seen, SINGLES), {"arms": np.empty(played, INTEGERS), "payoffs": np.empty(played)}

    def feedback(self) -> tuple[np.ndarray, ...]:
        return tuple(self.info().values())


@inlined
def _play_all(
    lanes: Lanes,
    parts: _Parts,
    priorities: np.ndarray,
    rewards: np.ndarray,
    seen: np.ndarray,
    arms: np.ndarray,
    payoffs: np.ndarray,
) -> int:
    faulty = first_nan(priorities, lanes.cursors, lanes.stop)
    if faulty >= 0:
        return faulty
    n_arms, budget, guesses = len(lanes.arms), len(parts.columns), on_stack(np.float64, WIDE)
    # Every lane picks before any plays, since reading picks that were just written would stall.
    for lane in range(len(rewards) if priorities.size else 0):
        prepare_pick(priorities, lane, budget, guesses, parts.room[0])
        own, time = priorities[lane * n_arms : (lane + 1) * n_arms], lanes.cursors[lane, TIME]
        if time < lanes.stop:
            mark_highest(own, budget, parts.keys[lane], time, parts.room[0], parts.arms[lane], None)
    for lane in range(len(rewards)):
        _fetch_payoffs(lanes, lane + _AHEAD, lanes.cursors[lane, ROW])
        plays = priorities.size > 0 and lanes.cursors[lane, TIME] < lanes.stop
        rewards[lane] = _play_lane(lanes, lanes.evidence, parts, lane) if plays else 0.0
        for place in range(budget):
            shown = uint64(lane * budget + place)
            flat(arms)[shown], flat(payoffs)[shown] = parts.arms[lane, place], parts.payoffs[lane, place]
    observe_all(lanes, seen.reshape(len(rewards), seen.size // len(rewards)))
    return -1


@inlined
def _fetch_payoffs(lanes: Lanes, lane: int, row: int) -> None:
    """Lanes' rows lie too far apart for the processor to foresee. A wrong guess is harmless."""
    size = lanes.block.strides[1]
    start = lanes.block.ctypes.data + uint64(lane * lanes.block.strides[0] + row * size)
    for offset in range(0, min(size + 56, _MOST_FETCHED), 64):
        prefetch(start + uint64(offset))


@inlined
def _play_lane(lanes: Lanes, evidence: np.ndarray | None, parts: _Parts, lane: int) -> float:
    cursor, columns, reward = lanes.cursors[lane], parts.columns, 0.0
    arms = parts.arms[lane, : len(columns)]
    payoffs = lanes.block[lane, cursor[ROW]]
    cursor[TIME] += 1
    cursor[ROW] += 1
    for place in range(arms.size):
        columns[place] = cursor[uint64(ORDER + arms[place])]
        parts.payoffs[lane, place] = paid = payoffs[uint64(columns[place])]
        reward += paid
        if evidence is not None:
            note_payoff(evidence[lane], arms[place], paid)
        else:
            seen = (paid - lanes.centre) * lanes.inverse_spread
            remember(lanes.memory[lane], max(len(lanes.history), 1), cursor[TIME], arms[place], seen)
    if evidence is not None:
        end_step(evidence[lane])
    if len(lanes.ledgers):
        missed = enter_several(lanes.ledger[lane], payoffs, columns, parts.room[1])
        rank_leads(lanes.ledger[lane], arms.size, parts.room[1])
        return 0.0 - missed if lanes.regret_reward else reward
    return reward


class SeveralArmsScorecard(OneArmScorecard):
    def _open(self) -> None:
        super()._open()
        self._ledger[:, TOP_MEAN] = top_sums(self._batch.means, self._batch.scenario.played)

    def _score(self, block: np.ndarray, played: np.ndarray, time: int) -> None:
        room = np.empty(block.shape[2])
        _score(self._ledger, block, played, time, self._checkpoints, room, self._curves)


@inlined
def _score(
    ledger: np.ndarray,
    block: np.ndarray,
    played: np.ndarray,
    time: int,
    marks: np.ndarray,
    room: np.ndarray,
    out: np.ndarray,
) -> None:
    for episode in range(len(ledger)):
        row, mark = ledger[episode], next_mark(marks, time)
        for step in range(block.shape[1]):
            enter_several(row, block[episode, step], played[episode, step], room)
            if mark < marks.size and marks[mark] == time + step + 1:
                rank_leads(row, played.shape[2], room)
                mark = note_mark(row, out[episode], mark)
        rank_leads(row, played.shape[2], room)
