"""Compiled agents for arms that react to play."""

import reprlib
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy import uint32

from restless_gym.agents.pair import CompiledAgent
from restless_gym.agents.picking import grade, mark_highest
from restless_gym.agents.problem import Problem
from restless_gym.checks import arm_numbers, real_array
from restless_gym.errors import InputError, NotApplicableError
from restless_gym.jit.compiling import inlined, specialised
from restless_gym.jit.noise import agent_noise
from restless_gym.jit.scanning import bits_of, load, ones_in, read_only
from restless_gym.jit.vectors import WIDE, WIDTH, peek, poke, ramp, where
from restless_gym.processes.reactive.moves import (
    Crowd,
    Moves,
    move_arms,
    new_crowd,
    note_step,
    pay_arms,
    take,
)


class Reactor(NamedTuple):
    """Two functions under `@inlined` or `@compiled`. `t` counts the steps already played."""

    #: score(state, t, noise, states, scores) writes every arm's score, given each arm's state.
    score: Callable[[Any, int, np.ndarray, np.ndarray, np.ndarray], None]
    #: update(state, t, states, actions, payoffs, next_states), once a step. Each array has an item for
    #: every arm, and an action is 1 if the arm was played. An agent that does not learn needs none.
    update: Callable[[Any, int, np.ndarray, np.ndarray, np.ndarray, np.ndarray], None] | None = None


@inlined
def _look_up(table: np.ndarray, t: int, noise: np.ndarray, states: np.ndarray, scores: np.ndarray) -> None:
    """The states and the scores are the starts of arrays of whole vectors."""
    start = load(table, 0, 0)
    for first in range(0, scores.size, WIDTH):
        places = peek(states, first, WIDE)
        if len(table) > 1:
            places = where(
                ramp(WIDE) < scores.size - first, places + (ramp(WIDE) + first) * table.shape[1], places
            )
        poke(scores, first, take(table, start, places))


_BY_TABLE = Reactor(_look_up)


class _Room(NamedTuple):
    """An episode's working arrays, by arm."""

    crowd: Crowd
    before: np.ndarray
    payoffs: np.ndarray
    scores: np.ndarray
    work: np.ndarray
    arms: np.ndarray  # [place], with a vector to spare


class ReactingAgent(CompiledAgent):
    """A compiled agent for arms that react. A subclass sets `reactor` and writes `start_reacting`.

    One that gives each state a fixed priority needs no reactor. Its state is then `priorities[arm, state]`,
    which has one row if the arms share it. One that also has `pair` and `start` plays both kinds of arms.
    """

    reactor: Reactor = _BY_TABLE
    #: None unless this episode's arms react.
    _episode: _Room | None = None

    def start(self, problem: Problem) -> Any:
        raise NotApplicableError(f"{type(self).__name__} is for arms that react to play")

    def start_reacting(self, problem: Problem) -> Any:
        """A fresh state for one episode, as from `start`. It may set `reactor` and `notes`."""
        raise NotImplementedError(f"{type(self).__name__} lacks start_reacting; write that method")

    def begin(self, problem: Problem, key: np.ndarray) -> None:
        self._episode = None
        if not problem.n_states:
            return super().begin(problem, key)
        if problem.budget is None or problem.start is None:
            raise InputError("a problem whose arms react needs budget and start; use env.unwrapped.problem")
        self._problem, n_arms = problem, problem.n_arms
        states = self._checked_states(problem.start)
        self._state, self._noise, self._time = self.start_reacting(problem), agent_noise(key), 0
        if self.reactor is _BY_TABLE:
            self._state = self._checked_table(self._state)
        crowd, arms = new_crowd(n_arms), np.empty(problem.budget + WIDTH, np.int32)
        crowd.states[:n_arms] = states
        scores = np.zeros(crowd.states.size, self._state.dtype if self.reactor is _BY_TABLE else float)[
            :n_arms
        ]
        self._episode = _Room(crowd, crowd.states.copy(), np.zeros(n_arms), scores, np.zeros(n_arms), arms)
        return None

    def act(self, obs: Any = None) -> Any:
        if (room := self._episode) is None:
            return CompiledAgent.act(self, obs)
        self.reactor.score(self._state, self._time, self._noise, _seen(room.crowd.states, room), room.scores)
        if np.isnan(room.scores).any():
            raise self._nan_score(room.scores)
        grade(room.scores, room.arms.size - WIDTH, priorities := np.empty(room.scores.size, np.float32))
        return priorities

    def observe(self, arms: Any, payoffs: Any, states: Any = None) -> None:
        """Learn from the arms played, what every arm paid, and the states in which they now are."""
        if (room := self._episode) is None:
            return CompiledAgent.observe(self, arms, payoffs)
        n_arms, following = room.scores.size, self._checked_states(states)
        played, paid = (
            arm_numbers(arms, n_arms, room.arms.size - WIDTH),
            real_array("arm_payoffs", payoffs, 1),
        )
        if paid.size != n_arms:
            raise InputError(
                f'there are {paid.size:,} pay-offs; give info["arm_payoffs"], with all {n_arms:,} arms\''
            )
        room.before[:], room.crowd.states[:n_arms] = room.crowd.states, following
        if update := self.reactor.update:
            room.crowd.actions[:n_arms], room.payoffs[:] = np.bincount(played, minlength=n_arms), paid
            step = room.before, room.crowd.actions, room.payoffs, room.crowd.states
            update(self._state, self._time, *(_seen(array, room) for array in step))
        self._time += 1
        return None

    def react(
        self, moves: Moves, lane: int, block: np.ndarray, order: np.ndarray, played: np.ndarray
    ) -> None:
        """Like `play`, where one episode's arms are moved, and each `block[step]` filled by `note_step`."""
        assert self._episode is not None
        loop, own = _loop_for(self.reactor), (self._state, self._time, self._noise, self._episode)
        if not loop(*own, moves, lane, block, order, played, self.reactor.update is not None):
            raise self._nan_score(self._episode.scores)
        self._time += len(played)

    def _checked_table(self, priorities: Any) -> np.ndarray:
        table, n_arms, n_states = np.asarray(priorities), self._problem.n_arms, self._problem.n_states
        if table.shape not in ((1, n_states), (n_arms, n_states)) or table.dtype.kind not in "biuf":
            raise InputError(
                f"{type(self).__name__} has no reactor, so its start_reacting must return "
                f"priorities[arm, state], as numbers of shape ({n_arms}, {n_states}) or (1, {n_states})"
            )
        table = np.ascontiguousarray(table, np.float64)
        if table.size <= WIDTH:
            _rank(table.ravel(), ranks := np.empty(table.shape, np.float32))
            return ranks
        return np.broadcast_to(table, table.shape)  # Always read-only, so that one compiled loop serves.

    def _checked_states(self, states: Any) -> np.ndarray:
        given, n_arms, last = np.asarray(states), self._problem.n_arms, (self._problem.n_states or 1) - 1
        if given.shape != (n_arms,) or given.dtype.kind not in "iu" or given.astype(np.uint64).max() > last:
            raise InputError(
                f"the states are {reprlib.repr(states)}; give an integer from 0 to {last:,} for each of "
                f'the {n_arms:,} arms, as in info["states"]'
            )
        return given


@inlined
def _rank(values: np.ndarray, ranks: np.ndarray) -> None:
    """Ranks pick as the values do, and a vector holds twice as many."""
    for place, value in enumerate(values):
        ranks.flat[place] = ones_in(bits_of(load(values, 0, np.nan) < value)) if value == value else np.nan


def _seen(array: np.ndarray, room: _Room) -> np.ndarray:
    """What an agent is shown of a working array, which it may not change."""
    view = array[: room.scores.size]
    view.flags.writeable = False
    return view


def is_written_for(kind: Any, reacting: bool) -> bool:
    """False for the class of a compiled agent that plays only the other kind of arms."""
    if not (isinstance(kind, type) and issubclass(kind, CompiledAgent)):
        return True
    return issubclass(kind, ReactingAgent) if reacting else kind.start is not ReactingAgent.start


# `specialised` binds these names in the templates below.
_score: Any = None
_update: Any = None


def _learn_nothing(
    state: Any, t: int, states: np.ndarray, actions: np.ndarray, payoffs: np.ndarray, following: np.ndarray
) -> None:
    pass


def _play(
    state: Any,
    time: int,
    noise: np.ndarray,
    room: _Room,
    moves: Moves,
    lane: int,
    block: np.ndarray,
    order: np.ndarray,
    played: np.ndarray,
    learns: bool,
) -> bool:
    """Returns False if a score was NaN."""
    crowd, before, payoffs, scores, work, arms = room
    states, actions = read_only(crowd.states[: scores.size]), read_only(crowd.actions[: scores.size])
    wanted = payoffs if learns or block.shape[1] > 1 else payoffs[:0]
    for step in range(len(played)):
        _score(state, time + step, noise, states, scores)
        if not mark_highest(scores, played.shape[1], noise, time + step, work, arms, crowd.actions):
            return False
        for first in range(0, before.size if learns else 0, WIDTH):
            poke(before, first, peek(crowd.states, first, WIDE))
        move_arms(moves, lane, order, noise, time + step, crowd)
        total = pay_arms(moves, lane, order, crowd.rows, wanted)
        note_step(block[step], total, arms, payoffs, crowd.rows)
        for place in range(played.shape[1]):
            played[step, place] = order[uint32(arms[place])]
        _update(state, time + step, read_only(before[: scores.size]), actions, read_only(payoffs), states)
    return True


@cache
def _loop_for(reactor: Reactor) -> Callable[..., bool]:
    return specialised(_play, _score=reactor.score, _update=reactor.update or specialised(_learn_nothing))
