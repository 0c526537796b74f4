"""From what the user has to a table of pay-offs: a row for each time, a column for each arm."""

import os
import reprlib
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from restless_gym import checks
from restless_gym.data.cells import EMPTY, Cells, clean_name, counted, listed
from restless_gym.data.columns import Column, read_columns
from restless_gym.data.gaps import MISSING, refuse_unusable, without_gaps
from restless_gym.data.long_form import long_form, pivoted, refuse_choices
from restless_gym.data.roles import DOUBTFUL, reasons_to_leave, time_columns
from restless_gym.data.sources import cells_of_file, cells_of_frame
from restless_gym.data.spelling import kind_of
from restless_gym.data.timeline import Timeline, read_timeline
from restless_gym.errors import InputError
from restless_gym.waiting import waiting

Names = str | int | Iterable[str | int] | None


@waiting("reading the table")
def read_trace(
    path: os.PathLike | ArrayLike, columns: Names = None, time: Names = None, missing: str = "error"
) -> pd.DataFrame:
    """Recorded pay-offs as a DataFrame of floats, with a column for each arm and rows in time order.

    Args:
        path: a text, Parquet or xlsx file, compressed or not, a DataFrame, or an array [time, arm].
        columns: the arms to take. For a long table, also its arm and pay-off columns.
        time: the column that holds the time, or several with the longest unit first.
            False keeps the rows in the order given.
        missing: what to do with gaps: "error", "ffill", "drop-rows" or "drop-arms".

    The result's `attrs["notes"]` says what was taken, left, dropped and filled.
    """
    checks.one_of("choice for missing=", missing, MISSING)
    if isinstance(path, str | os.PathLike):
        try:
            return _trace(cells_of_file(path, _names(columns, []) + _names(time, [])), columns, time, missing)
        except InputError as error:
            raise InputError(f"{clean_name(os.fspath(path))}: {error}") from error.__cause__
    return _trace(cells_of_frame(path), columns, time, missing)


def _trace(cells: Cells, columns: Names, time: Names, missing: str) -> pd.DataFrame:
    if cells.frame.empty:
        raise InputError(EMPTY)
    notes, every = cells.notes, read_columns(cells)
    by_name = {column.name: column for column in every}
    wanted = _names(columns, by_name)
    left = reasons_to_leave(every, set(wanted or cells.arms))
    named = [by_name[checks.one_of("column", name, by_name)] for name in _names(time, by_name)]
    timing = time_columns(left) if time is None else named
    timeline = read_timeline(timing, notes) if timing else None

    spare = [column for column in every if column not in timing]
    chosen = [by_name[name] for name in wanted if name in by_name and by_name[name] not in timing]
    arms = chosen or [column for column in spare if left.get(column, DOUBTFUL) == DOUBTFUL]
    numbers = [column for column in arms if column.kind in ("number", "flag")]
    keys = chosen if len(chosen) > 1 else spare
    may_be_long = not cells.arms and len(chosen) < 4
    if may_be_long and (form := long_form(keys, spare, numbers, timeline)):
        assert timeline
        table, timeline = pivoted(form[0], form[1], timeline)
        notes.append(f"Read as a long table, with arms in {form[0].name} and pay-offs in {form[1].name}.")
        valid = [*table, *by_name]
        picked = [checks.one_of("column or arm", name, valid) for name in wanted if name not in by_name]
        table, arms, rows = table[picked or slice(None)], list(form), None
    else:
        for name in wanted:
            checks.one_of("column", name, by_name)
        if may_be_long:
            refuse_choices(keys, numbers, bool(chosen))
        # With the arms named, a doubtful column matters only if it would turn the rows round.
        falling = [column for column in left if time is None and not timing and column.direction < 0]
        _refuse_doubts([column for column in (falling if chosen else arms) if left.get(column) == DOUBTFUL])
        table, rows = _wide(arms, timeline, left, notes)

    def place(at: int, arm: str) -> str:
        when = timeline.label(at) if timeline and rows is None else ""
        return f"arm {arm!r} at time {when}" if rows is None else f"row {rows[at]}, column {arm!r}"

    table = without_gaps(table, missing, place, notes)
    if min(table.shape) < 2:
        size = f"{counted(table.shape[1], 'arm')} and {counted(len(table), 'row')}"
        raise InputError(f"the table is left with {size} (missing={missing}); a trace needs two of each")
    used = {*timing, *arms}
    unused = [f"{c.name} ({left.get(c, 'not asked for')})" for c in every if c not in used]
    order = f"order of {listed([column.name for column in timing])}" if timing else "the order given"
    took = f"Took {counted(table.shape[1], 'arm')} over {len(table):,} times: {listed(list(table))}."
    summary = [took, f"Rows are in {order}.", *[f"Left out: {listed(unused)}."] * bool(unused)]
    # pandas copies attrs at every operation, and one string is quicker to copy than many.
    table.attrs = {"notes": summary + notes, "arms": "\n".join(table)}
    return table


def _names(given: Names, known: Iterable[str]) -> list[str]:
    """Names from a list, or from text with commas between them, as the command line gives."""
    if given is None or given is False:
        return []
    if isinstance(given, str):
        given = [given] if clean_name(given) in known else given.split(",")
    names = [clean_name(name) for name in (given if isinstance(given, Iterable) else [given])]
    if not names or len(set(names)) < len(names):
        raise InputError(f"the columns named are {reprlib.repr(given)}; name at least one, and each once")
    return names


def _refuse_doubts(doubtful: list[Column]) -> None:
    if doubtful:
        raise InputError(
            f"column {listed([repr(column.name) for column in doubtful], 5)} may be an arm, or else a time, "
            f"a total or an identifier; set time={doubtful[0].name!r} if it holds the time, or name the arms "
            "in columns= (with time=False to keep the rows as they are)"
        )


def _wide(
    arms: list[Column], timeline: Timeline | None, left: dict[Column, str], notes: list[str]
) -> tuple[pd.DataFrame, pd.Index]:
    """The arms in time order, and each row's number in the source."""
    names = [arm.name for arm in arms]
    for arm in arms:
        refuse_unusable(arm)
    if len(names) < 2:
        found = f"one arm, {names[0]!r}" if names else "no arm"
        others = listed([f"{column.name} ({why})" for column, why in left.items()], 8) or "nothing"
        raise InputError(f"found {found}, and left out {others}; give two or more, or name them in columns=")
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} columns are named {name!r}; give each arm its own name")
    if all(kind_of(name) == "date" for name in names):
        raise InputError(f"the columns are dates, such as {name!r}; transpose the table, so rows are times")
    rows, values = arms[0].cells.index, np.array([arm.values for arm in arms], float)
    if timeline is None:
        above, last = values[:, :-1], values[:, -1]
        sums = len(rows) > 5 and np.allclose(last, np.nansum(above, axis=1), rtol=1e-4, atol=0)
        if sums and (np.abs(last) > np.abs(above).max(axis=1)).any():
            notes.append(f"Skipped row {rows[-1]}, which is the sum of the rows above it.")
            values = above
        return pd.DataFrame(values.T, columns=names, copy=False), rows
    timeline = timeline.unwound(np.zeros(len(rows), int))
    timeline.refuse_repeats(np.zeros(len(rows), int), [""], rows)
    order = np.argsort(timeline.ranks) if (np.diff(timeline.ranks) < 0).any() else slice(None)
    return pd.DataFrame(values[:, order].T, timeline.times, names, copy=False), rows[order]
