"""Arms' transitions and rewards, laid out so that compiled code can play a step.

A row is `action * n_states + state`. An arm's luck in a step is a 31-bit number, which depends only on the
episode's key, the step and the arm, and so is the same whoever plays.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import int32, uint32, uint64

from restless_gym.jit.compiling import inlined
from restless_gym.jit.scanning import bits_of, gather, load, look_up, on_stack, store, sum_of
from restless_gym.jit.step_noise import WORDS, step_words
from restless_gym.jit.vectors import WIDE, WIDTH, converted, peek, poke, ramp, spread, where
from restless_gym.limits import check_memory
from restless_gym.processes.reactive.sparse import SparseTransitions

_LUCK_CHANNEL, _CERTAIN = 0, 2.0**31
_FEW_ENTRIES = 8


class Moves(NamedTuple):
    """Each row's outcomes are padded to a power of two."""

    thresholds: (
        np.ndarray
    )  # [table, outcome - 1, row]: the least luck that gives this outcome or a later one.
    successors: np.ndarray  # [outcome, row]
    rewards: np.ndarray  # [table, row], with just one table where all arms pay alike
    #: An arm's table is `episode * per_episode + column * per_arm`. Both are 0 where all share one.
    per_episode: int
    per_arm: int


class Crowd(NamedTuple):
    """An episode's arms, padded to whole vectors with arms that always rest and never count."""

    states: np.ndarray
    rows: np.ndarray  # in the latest step
    actions: np.ndarray  # for working


def new_crowd(n_arms: int, *episodes: int) -> Crowd:
    shape = (*episodes, n_arms + -n_arms % WIDTH)
    return Crowd(np.zeros(shape, int32), np.zeros(shape, int32), np.zeros(shape[-1], np.uint8))


def _outcomes(pattern: SparseTransitions) -> int:
    return max(2, 1 << int((pattern.row_starts[1:] - pattern.row_starts[:-1]).max() - 1).bit_length())


def table_bytes(pattern: SparseTransitions) -> int:
    return 8 * pattern.n_states * (_outcomes(pattern) + 1)


def room_for_moves(pattern: SparseTransitions, tables: int, paid_alike: bool, per_episode: int = 0) -> Moves:
    """Moves whose tables are yet to be filled by `lay_out`."""
    check_memory(
        f"the transitions of {tables:,} arms", tables * table_bytes(pattern), "use fewer arms or envs"
    )
    outcomes, rows, starts = _outcomes(pattern), 2 * pattern.n_states, pattern.row_starts
    successors = pattern.successors[np.minimum(starts[:-1] + np.arange(outcomes)[:, None], starts[1:] - 1)]
    thresholds, rewards = (
        np.empty((tables, outcomes - 1, rows), uint32),
        np.empty((1 if paid_alike else tables, rows)),
    )
    return Moves(thresholds, successors.astype(int32), rewards, per_episode, int(tables > 1))


def lay_out(transitions: SparseTransitions, rewards: np.ndarray, moves: Moves, first: int = 0) -> None:
    """Fill the tables from number `first` on."""
    paid = moves.rewards[first : first + len(rewards)]
    paid[:] = rewards.reshape(len(rewards), -1)[: len(paid)]
    _fill_thresholds(transitions.row_starts, transitions.chances, moves.thresholds[first:])


@inlined
def _fill_thresholds(starts: np.ndarray, chances: np.ndarray, thresholds: np.ndarray) -> None:
    """Rows are short and tables are many, so the inner loop is over some tables."""
    totals = on_stack(np.float64, WIDE)
    for first in range(0, len(chances), totals.size):
        own, out = chances[first : first + totals.size], thresholds[first:]
        for row in range(thresholds.shape[2]):
            totals.fill(0.0)
            for outcome in range(thresholds.shape[1]):
                entry = uint64(min(starts[row] + outcome, starts[row + 1] - 1))
                padding = 1.0 * (starts[row] + outcome + 1 >= starts[row + 1])
                for table in range(len(own)):
                    totals[table] = total = totals[table] + own[table, entry] + padding
                    out[table, outcome, row] = int((total if total < 1 else 1.0) * _CERTAIN + 0.5)


@inlined
def take(table: np.ndarray, start: Any, places: Any) -> Any:
    """`table.flat[places]`, for a wide vector of places. `start` is the table's first vector."""
    return look_up(start, places) if table.size <= WIDTH else gather(table, places)


@inlined
def _take_own(tables: np.ndarray, columns: np.ndarray, first: int, places: Any) -> Any:
    """For a vector of arms, what each one's own table holds at its place. Arm i has table `columns[i]`."""
    size, inside = tables[0].size, ramp(WIDE) < columns.size - first
    own = converted(load(columns, first, 0), int32)
    if size > _FEW_ENTRIES or bits_of(inside ^ (inside & (own == ramp(WIDE) + first))):
        return gather(tables, own * size + places)
    # Small tables in a row fill a few vectors, and are quicker to read whole.
    places, found = ramp(WIDE) * size + places, spread(tables.dtype.type(0), WIDE)
    for at in range(0, size * WIDTH, WIDTH):
        found = where(places < at, found, look_up(load(tables, first * size + at, 0), places & (WIDTH - 1)))
    return found


@inlined
def move_arms(
    moves: Moves, episode: int, columns: np.ndarray, key: np.ndarray, step: int, crowd: Crowd
) -> None:
    """Move the crowd's states on by its actions, and note its rows. Arm i has the table of `columns[i]`."""
    (states, rows, actions), luck = crowd, on_stack(uint32, WIDE)
    (outcomes, n_rows), thresholds = moves.successors.shape, moves.thresholds[episode * moves.per_episode :]
    successors, seconds = load(moves.successors, 0, 0), load(moves.successors, n_rows, 0)
    least_for_seconds = load(thresholds, 0, 0)
    for start in range(0, states.size, WORDS):
        step_words(key, _LUCK_CHANNEL, step, start, luck)
        for first in range(start, min(start + WORDS, states.size), WIDTH):
            resting, drawn = peek(states, first, WIDE), peek(luck, first - start, WIDE) >> 1
            row = where(peek(actions, first, WIDE) > 0, resting + (n_rows >> 1), resting)
            poke(rows, first, row)
            if n_rows <= WIDTH and (outcomes == 2 or not moves.per_arm):
                # Each outcome's successors fit a vector, so the outcomes are tried in turn.
                least = (
                    _take_own(thresholds, columns, first, row)
                    if moves.per_arm
                    else look_up(least_for_seconds, row)
                )
                following, at = (
                    where(drawn >= least, look_up(seconds, row), look_up(successors, row)),
                    2 * n_rows,
                )
                while at < moves.successors.size:
                    reached = drawn >= look_up(load(thresholds, at - n_rows, 0), row)
                    following, at = (
                        where(reached, look_up(load(moves.successors, at, 0), row), following),
                        at + n_rows,
                    )
            else:
                following = _search(moves, thresholds, columns, first, row, drawn)
            poke(states, first, following)


@inlined
def _search(
    moves: Moves, thresholds: np.ndarray, columns: np.ndarray, first: int, row: Any, drawn: Any
) -> Any:
    """The next states of a vector of arms, by a binary search that ends at the place of the successor."""
    n_rows, stride = moves.successors.shape[1], moves.successors.size >> 1
    tables = converted(load(columns, first, 0), int32) * (moves.per_arm * thresholds[0].size) - n_rows
    while stride >= n_rows:
        row, stride = (
            where(drawn >= gather(thresholds, tables + row + stride), row + stride, row),
            stride >> 1,
        )
    return gather(moves.successors, row)


@inlined
def pay_arms(moves: Moves, episode: int, columns: np.ndarray, rows: np.ndarray, payoffs: np.ndarray) -> float:
    """Fill each arm's pay-off in these rows, unless `payoffs` is empty, and return their sum."""
    alike, sums = len(moves.rewards) == 1, spread(0.0, WIDE)
    rewards, few = moves.rewards[0 if alike else episode * moves.per_episode :], load(moves.rewards, 0, 0.0)
    for first in range(0, rows.size, WIDTH):
        row = peek(rows, first, WIDE)
        paid = take(rewards, few, row) if alike else _take_own(rewards, columns, first, row)
        if payoffs.size:
            store(payoffs, first, paid)
        sums = where(ramp(WIDE) < columns.size - first, sums + paid, sums)
    return sum_of(sums)


@inlined
def note_step(
    notes: np.ndarray, total: float, arms: np.ndarray, payoffs: np.ndarray, rows: np.ndarray
) -> None:
    """Fill a step's row of a block: the total paid and, if it has room, each played arm's pay-off and row."""
    notes[0] = total
    for place in range(notes.size >> 1):
        notes[1 + 2 * place], notes[2 + 2 * place] = payoffs[arms[place]], rows[arms[place]]
