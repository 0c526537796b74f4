"""Arms' transitions and rewards, laid out so that compiled code can play a step.

A row is `action * n_states + state`. An arm's luck in a step is a 31-bit number, which depends only on the
episode's key, the step and the arm, and so is the same whoever plays.
"""

from typing import NamedTuple

import numpy as np
from numpy import int32, uint32, uint64

from restless_gym.jit.compiling import inlined
from restless_gym.jit.scanning import load, look_up, on_stack, store, sum_of
from restless_gym.jit.step_noise import WORDS, step_words
from restless_gym.jit.vectors import WIDE, WIDTH, peek, poke, ramp, spread, where
from restless_gym.limits import check_memory
from restless_gym.processes.reactive.sparse import SparseTransitions

_LUCK_CHANNEL, _CERTAIN = 0, 2.0**31


class Moves(NamedTuple):
    """Each row's outcomes are padded to a power of two."""

    thresholds: (
        np.ndarray
    )  # [table, outcome - 1, row]: the least luck that gives this outcome or a later one.
    successors: np.ndarray  # [outcome, row]
    rewards: np.ndarray  # [table, row]
    #: An arm's table is `episode * per_episode + column * per_arm`. Both are 0 where all share one.
    per_episode: int
    per_arm: int


class Crowd(NamedTuple):
    """An episode's arms, padded to whole vectors with arms that always rest and never count."""

    states: np.ndarray
    actions: np.ndarray
    rows: np.ndarray  # in the latest step


def new_crowd(n_arms: int, *episodes: int) -> Crowd:
    shape = (*episodes, n_arms + -n_arms % WIDTH)
    return Crowd(np.zeros(shape, int32), np.zeros(shape[-1], np.uint8), np.zeros(shape, int32))


def _outcomes(pattern: SparseTransitions) -> int:
    return max(2, 1 << int((pattern.row_starts[1:] - pattern.row_starts[:-1]).max() - 1).bit_length())


def table_bytes(pattern: SparseTransitions) -> int:
    return 8 * pattern.n_states * (_outcomes(pattern) + 1)


def room_for_moves(pattern: SparseTransitions, tables: int, per_episode: int = 0) -> Moves:
    """Moves whose tables are yet to be filled by `lay_out`."""
    check_memory(
        f"the transitions of {tables:,} arms", tables * table_bytes(pattern), "use fewer arms or envs"
    )
    outcomes, rows, starts = _outcomes(pattern), 2 * pattern.n_states, pattern.row_starts
    successors = pattern.successors[np.minimum(starts[:-1] + np.arange(outcomes)[:, None], starts[1:] - 1)]
    thresholds, rewards = np.empty((tables, outcomes - 1, rows), uint32), np.empty((tables, rows))
    return Moves(thresholds, successors.astype(int32), rewards, per_episode, int(tables > 1))


def lay_out(transitions: SparseTransitions, rewards: np.ndarray, moves: Moves, first: int = 0) -> None:
    """Fill the tables from number `first` on."""
    moves.rewards[first : first + len(rewards)] = rewards.reshape(len(rewards), -1)
    _fill_thresholds(transitions.row_starts, transitions.chances, moves.thresholds[first:])


@inlined
def _fill_thresholds(starts: np.ndarray, chances: np.ndarray, thresholds: np.ndarray) -> None:
    for table in range(len(chances)):
        for row in range(thresholds.shape[2]):
            total = 0.0
            for outcome in range(thresholds.shape[1]):
                entry = starts[row] + outcome
                total += chances[table, uint64(entry)] if entry < starts[row + 1] else 1.0
                thresholds[table, outcome, row] = int(min(total, 1.0) * _CERTAIN + 0.5)


@inlined
def _fits_a_vector(moves: Moves) -> bool:
    return moves.per_arm == 0 and moves.successors.shape[1] <= WIDTH


@inlined
def move_arms(
    moves: Moves, episode: int, columns: np.ndarray, key: np.ndarray, step: int, crowd: Crowd
) -> None:
    """Move the crowd's states on by its actions, and note its rows. Arm i has the table of `columns[i]`."""
    (states, actions, rows), luck = crowd, on_stack(uint32, WIDE)
    outcomes, n_rows = moves.successors.shape
    for start in range(0, columns.size, WORDS):
        step_words(key, _LUCK_CHANNEL, step, start, luck)
        stop = min(start + WORDS, columns.size)
        for first in range(start, stop, WIDTH):
            resting = peek(states, first, WIDE)
            row = where(peek(actions, first, WIDE) > 0, resting + (n_rows >> 1), resting)
            poke(rows, first, row)
            if _fits_a_vector(moves):
                drawn = peek(luck, first - start, WIDE) >> 1
                following = look_up(load(moves.successors, 0, 0), row)
                for outcome in range(1, outcomes):
                    reached = drawn >= look_up(load(moves.thresholds, (outcome - 1) * n_rows, 0), row)
                    following = where(
                        reached, look_up(load(moves.successors, outcome * n_rows, 0), row), following
                    )
                poke(states, first, following)
        if not _fits_a_vector(moves):
            arrays = columns[start:stop], luck, rows[start:], states[start:]
            if outcomes == 2:  # Given as a constant, the commonest number compiles to a single comparison.
                _move_each(moves, 2, episode, *arrays)
            else:
                _move_each(moves, outcomes, episode, *arrays)


@inlined
def _move_each(
    moves: Moves,
    outcomes: int,
    episode: int,
    columns: np.ndarray,
    luck: np.ndarray,
    rows: np.ndarray,
    states: np.ndarray,
) -> None:
    thresholds, successors = moves.thresholds[episode * moves.per_episode :].flat, moves.successors.flat
    n_rows = moves.successors.shape[1]
    stride = moves.per_arm * (outcomes - 1) * n_rows
    for arm in range(columns.size):
        first, drawn, outcome, half = columns[arm] * stride + rows[arm], luck[arm] >> 1, 0, outcomes >> 1
        while half:
            # In this form the search does not branch.
            outcome = 2 * outcome + (
                drawn >= thresholds[uint64(first + ((2 * outcome + 1) * half - 1) * n_rows)]
            )
            half >>= 1
        states[arm] = successors[uint64(outcome * n_rows + rows[arm])]


@inlined
def pay_arms(moves: Moves, episode: int, columns: np.ndarray, rows: np.ndarray, payoffs: np.ndarray) -> float:
    """Fill each arm's pay-off in these rows, and return their sum."""
    if _fits_a_vector(moves):
        rewards, sums = load(moves.rewards, 0, 0.0), spread(0.0, WIDE)
        for first in range(0, columns.size, WIDTH):
            paid = look_up(rewards, peek(rows, first, WIDE))
            store(payoffs, first, paid)
            sums = where(ramp(WIDE) < columns.size - first, sums + paid, sums)
        return sum_of(sums)
    tables, total = moves.rewards[episode * moves.per_episode :].flat, 0.0
    for arm in range(columns.size):
        payoffs[arm] = payoff = tables[
            uint64(columns[arm] * moves.per_arm * moves.rewards.shape[1] + rows[arm])
        ]
        total += payoff
    return total


@inlined
def note_step(
    notes: np.ndarray, total: float, arms: np.ndarray, payoffs: np.ndarray, rows: np.ndarray
) -> None:
    """Fill a step's row of a block: the total paid and, if it has room, each played arm's pay-off and row."""
    notes[0] = total
    for place in range(notes.size >> 1):
        notes[1 + 2 * place], notes[2 + 2 * place] = payoffs[arms[place]], rows[arms[place]]
