"""Measures: named running totals, kept in a ledger with one row for each episode.

To add one, put its name and meaning in MEASURES, give it the next column, and add to it in `enter`
(and in `enter_several`, for budgets).
The wrappers, `compare`, stored results and reports all take their names from here.

Differences are summed, not pay-offs, so hindsight regret is never negative and a large offset in
the pay-offs costs no precision.
"""

import numpy as np
from numpy import uint64

from restless_gym.agents.picking import cutoff_of
from restless_gym.jit.compiling import inlined
from restless_gym.jit.scanning import greatest_of
from restless_gym.jit.vectors import WIDE, WIDTH, peek, poke, spread, where

MEASURES = {
    "regret_best_mean": "The steps times the best stationary mean, less the pay-off collected.",
    "regret_hindsight": "The sum of each step's best pay-off, less the pay-off collected.",
    "regret_best_fixed": "The best single arm's sum on this path, less the pay-off collected.",
}
#: Arms that react have no hindsight oracle, and a ledger of their own.
REACTING_MEASURES = {"regret_bound": "A bound on any policy's expected total, less the pay-off collected."}
BEST_MEAN, HINDSIGHT, BEST_FIXED = range(len(MEASURES))
# The other columns. From LEADS on come how far each arm's total is ahead of the player's, then its pulls.
PAYOFF, TOP_MEAN, LEADS = range(len(MEASURES), len(MEASURES) + 3)


def new_ledger(means: np.ndarray) -> np.ndarray:
    """Empty rows for episodes with these means, [lane, arm]."""
    ledger = np.zeros((len(means), LEADS + 2 * means.shape[1]))
    ledger[:, TOP_MEAN] = means.max(axis=1)
    return ledger


@inlined
def open_row(row: np.ndarray, means: np.ndarray) -> None:
    for column in range(row.size):
        row[column] = 0.0
    row[TOP_MEAN] = means[0]
    for arm in range(means.size):
        row[TOP_MEAN] = max(row[TOP_MEAN], means[arm])


def pulls_in(ledger: np.ndarray) -> np.ndarray:
    return ledger[:, (ledger.shape[1] + LEADS) // 2 :].astype(np.int64)


def uniform_regret_in(ledger: np.ndarray, played: int) -> np.ndarray:
    """The hindsight regret that uniform play expects on the same pay-offs."""
    return ledger[:, HINDSIGHT] - played * ledger[:, LEADS : (ledger.shape[1] + LEADS) // 2].mean(axis=1)


def if_wide(arms: int) -> bool | None:
    """For `enter`: whether the arms fill a vector. None drops the code for vectors uncompiled."""
    return arms >= WIDTH or None


@inlined
def enter(row: np.ndarray, payoffs: np.ndarray, column: int, arms: int, wide: bool | None) -> float:
    """Enter one step, in which `column` of `payoffs` was played. Returns that step's hindsight regret."""
    paid = payoffs[uint64(column)]
    missed, lead = 0.0, -np.inf
    if wide is not None:
        most_missed, most_ahead = spread(missed, WIDE), spread(lead, WIDE)
        for first in range(0, arms & -WIDTH, WIDTH):
            gaps = peek(payoffs, first, WIDE) - paid
            totals = peek(row, LEADS + first, WIDE) + gaps
            poke(row, LEADS + first, totals)
            most_missed = where(gaps > most_missed, gaps, most_missed)
            most_ahead = where(totals > most_ahead, totals, most_ahead)
        missed, lead = greatest_of(most_missed), greatest_of(most_ahead)
    for arm in range(uint64(arms & -WIDTH), uint64(arms)):
        gap = payoffs[arm] - paid
        total = row[uint64(LEADS) + arm] + gap
        row[uint64(LEADS) + arm] = total
        missed = gap if gap > missed else missed
        lead = total if total > lead else lead
    row[uint64(LEADS + arms + column)] += 1
    row[BEST_MEAN] += row[TOP_MEAN] - paid
    row[HINDSIGHT] += missed
    row[BEST_FIXED] = lead
    row[PAYOFF] += paid
    return missed


def top_sums(values: np.ndarray, count: int) -> np.ndarray:
    """The sum of the `count` highest values in each row."""
    return np.sort(values, axis=1)[:, -count:].sum(axis=1)


@inlined
def enter_several(row: np.ndarray, payoffs: np.ndarray, columns: np.ndarray, room: np.ndarray) -> float:
    """`enter` for a step that played several `columns`. It leaves the best-fixed regret to `rank_leads`."""
    arms, paid = payoffs.size, 0.0
    for column in columns:
        paid += payoffs[column]
        row[LEADS + arms + column] += 1
    for arm in range(arms):
        room[arm] = payoffs[arm]
        row[LEADS + arm] += payoffs[arm] - paid / columns.size
    # What was missed is how far resting arms lie above the cutoff, and played ones below it.
    cutoff, missed = cutoff_of(room, columns.size)[0], 0.0
    for arm in range(arms):
        room[arm] = payoffs[arm] - cutoff
    for column in columns:
        room[column] = -room[column]
    for arm in range(arms):
        missed += max(room[arm], 0.0)
    row[BEST_MEAN] += row[TOP_MEAN] - paid
    row[HINDSIGHT] += missed
    row[PAYOFF] += paid
    return missed


@inlined
def rank_leads(row: np.ndarray, played: int, room: np.ndarray) -> None:
    """The best `played` fixed arms are those with the highest leads."""
    for arm in range(room.size):
        room[arm] = row[LEADS + arm]
    cutoff = cutoff_of(room, played)[0]
    row[BEST_FIXED] = played * cutoff
    for arm in range(room.size):
        row[BEST_FIXED] += max(row[LEADS + arm] - cutoff, 0.0)
