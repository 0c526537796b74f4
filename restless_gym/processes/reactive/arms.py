"""The one check of users' transitions, rewards, budget and start."""

import reprlib
from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from restless_gym.checks import check_length, real_number, whole_number
from restless_gym.errors import InputError
from restless_gym.limits import MAX_ARMS, MAX_PAYOFF, MAX_STATES
from restless_gym.processes.chains import ROUNDING
from restless_gym.processes.reactive.sparse import SparseTransitions

# As many as the most collapsing arms have. With the user's array and an env's tables, they fit in 2 GB.
MAX_ENTRIES = 60_000_000
_BLOCK_ENTRIES = 2**20
TRANSITIONS = "transitions[arm, action, state, next]"
REWARDS = "rewards[arm, action, state]"


@dataclass(frozen=True, eq=False)
class Arms:
    """Checked arms. The arrays' first axis has one entry if all arms are alike, and else one for each arm."""

    transitions: SparseTransitions
    rewards: np.ndarray
    n_arms: int
    stacked: bool  # Whether the user's arrays had an axis of arms.
    #: Where these are other arms permuted: those, and which of them each of these is.
    origin: "tuple[Arms, np.ndarray] | None" = None

    def __post_init__(self) -> None:
        """The env, its bounds and all its agents share these."""
        self.transitions.chances.flags.writeable = self.rewards.flags.writeable = False

    @property
    def n_states(self) -> int:
        return self.transitions.n_states

    @property
    def n_kinds(self) -> int:
        return len(self.rewards)

    @property
    def kinds(self) -> np.ndarray:
        """Each arm's place on the first axis."""
        return np.arange(self.n_arms) % self.n_kinds


def checked_arms(transitions: ArrayLike, rewards: ArrayLike, n_arms: int | None = None) -> Arms:
    """Copies of the arrays, with rounding taken out of the rows' sums. Either may lack the axis of arms."""
    given = transitions if isinstance(transitions, SparseTransitions) else _reals(TRANSITIONS, transitions)
    paid = _numbers(REWARDS, rewards)
    _check_shapes(given.shape, paid.shape)
    if not (usable := np.abs(paid) <= MAX_PAYOFF).all():
        place = np.argwhere(~usable)[0].tolist()
        raise InputError(
            f"rewards{place} is {paid[tuple(place)]}; give {REWARDS} as finite numbers within ±{MAX_PAYOFF:g}"
        )
    stacks = (*given.shape[:-3], *paid.shape[:-2])
    n_kinds = max(stacks, default=1)
    n_arms = n_kinds if n_arms is None else whole_number("n_arms", n_arms, 1, MAX_ARMS)
    if n_kinds not in (1, n_arms):
        raise InputError(f"n_arms is {n_arms:,}, but {TRANSITIONS} has {n_kinds:,} arms; leave n_arms out")
    moves = _normalised(given, n_kinds)
    return Arms(moves, np.broadcast_to(paid, (n_kinds, *paid.shape[-2:])).copy(), n_arms, bool(stacks))


def checked_budget(budget: float, n_arms: int) -> float:
    """The number of arms played in a step, which need not be whole."""
    if isinstance(budget, Real) and budget > n_arms:
        raise InputError(
            f"budget is {reprlib.repr(budget)}, past the number of arms, {n_arms:,}; lower it, stack more "
            f"arms on the first axis of {TRANSITIONS}, or repeat one arm with n_arms"
        )
    return real_number("budget", budget, at_least=0)


def checked_states(name: str, states: ArrayLike, arms: Arms) -> np.ndarray:
    """Each arm's state, as integers."""
    given = _numbers(f"{name}[arm]", states)
    if given.shape != (arms.n_arms,) or not _are_states(given, arms.n_states):
        raise InputError(
            f"{name} is {reprlib.repr(given.tolist())}; give {name}[arm], a state from 0 to "
            f"{arms.n_states - 1} for each of the {arms.n_arms:,} arms"
        )
    return given.astype(np.int64)


def start_laws(start: ArrayLike | None, arms: Arms) -> np.ndarray:
    """`laws[arm, state]`, from each arm's state or from one distribution for all. None is uniform.

    Integers are states where both readings fit, as [0, 1] does for two arms of two states.
    """
    shape = (arms.n_arms, arms.n_states)
    if start is None:
        return np.broadcast_to(1 / arms.n_states, shape)
    given = _numbers("start", start)
    is_law = given.shape == shape[1:] and given.min() >= 0 and abs(given.sum() - 1) <= ROUNDING
    is_states = given.shape == shape[:1] and _are_states(given, arms.n_states)
    if is_states and not (is_law and np.asarray(start).dtype.kind == "f"):
        return given[:, None] == np.arange(arms.n_states)
    if is_law and is_states and arms.n_arms > 1:
        raise InputError(
            f"start is {reprlib.repr(given.tolist())}, which could be each arm's state or a distribution "
            "over states; give each arm's state as an integer"
        )
    if is_law:
        return np.broadcast_to(given / given.sum(), shape)
    raise InputError(
        f"start is {reprlib.repr(given.tolist())}; give start[arm], a state from 0 to {arms.n_states - 1} "
        f"for each of the {arms.n_arms:,} arms, or start[state], {arms.n_states} probabilities that sum to 1"
    )


def _are_states(values: np.ndarray, n_states: int) -> bool:
    return bool(((values >= 0) & (values < n_states) & (values == np.floor(values))).all())


def _numbers(axes: str, value: ArrayLike) -> np.ndarray:
    return _reals(axes, value).astype(np.float64, copy=False)


def _reals(axes: str, value: ArrayLike) -> np.ndarray:
    """An array is not copied, whatever its type."""
    check_length(axes, value, MAX_ENTRIES)
    if isinstance(value, str):
        raise InputError(
            f"{axes} is the text {reprlib.repr(value)}; in Python, load a file and pass its array"
        )
    with suppress(TypeError, ValueError):
        if (array := np.asarray(value)).dtype.kind in "biuf":
            return array
    raise InputError(
        f"{axes} is not an array of real numbers; give equally long lists of numbers on each axis"
    )


def _check_shapes(moves: tuple[int, ...], paid: tuple[int, ...]) -> None:
    if len(moves) not in (3, 4) or moves[-3:-1] != (2, moves[-1]) or 0 in moves:
        fix = "action 0 rests and 1 plays, and like arms need no first axis"
        if moves[-3:-1] == (*moves[-1:], 2):
            fix = "yours looks like [state, action, next], so pass np.swapaxes(transitions, -3, -2)"
        elif len(moves) > 2 and moves[-2:] == (moves[-3], 2):
            fix = "yours looks like [state, next, action], so pass np.moveaxis(transitions, -1, -3)"
        elif len(moves) == 4 and moves[0] == 2 and moves[2] == moves[3]:
            fix = "yours looks like [action, arm, state, next], so pass np.swapaxes(transitions, 0, 1)"
        raise InputError(f"transitions has shape {moves}, but its axes must be {TRANSITIONS}; {fix}")
    n_states, stacks = moves[-1], {*moves[:-3], *paid[:-2]}
    if len(paid) not in (2, 3) or paid[-2:] != (2, n_states) or 0 in paid or len(stacks - {1}) > 1:
        fix = f"give shape {moves[:-1]}, with a row for resting and a row for playing"
        if paid[-2:] == (n_states, 2) and n_states != 2:
            fix = "yours looks like [state, action], so pass np.swapaxes(rewards, -2, -1)"
        raise InputError(f"rewards has shape {paid}, but its axes must be {REWARDS}; {fix}")
    for count, limit, what in ((n_states, MAX_STATES, "states"), (max(stacks, default=1), MAX_ARMS, "arms")):
        if count > limit:
            raise InputError(f"{TRANSITIONS} has {count:,} {what}; give at most {limit:,}")


def _normalised(given: np.ndarray | SparseTransitions, n_kinds: int) -> SparseTransitions:
    if isinstance(given, SparseTransitions):
        check_length(TRANSITIONS, given.chances, MAX_ENTRIES)
        moves = replace(given, chances=given.chances.astype(np.float64, order="C"))
    else:
        moves = SparseTransitions.from_dense(given.reshape(-1, *given.shape[-3:]))
    shared = np.broadcast_to(moves.chances, (n_kinds, len(moves.successors)))
    check_length(f"{TRANSITIONS}, repeated for each arm's rewards,", shared, MAX_ENTRIES)
    count = 1 + _BLOCK_ENTRIES // (1 + len(moves.successors))
    for first in range(0, len(moves.chances), count):
        block = replace(moves, chances=moves.chances[first : first + count])
        _rescale_rows(block, first if len(given.shape) == 4 else None)
    return moves if len(moves.chances) == n_kinds else replace(moves, chances=shared.copy())


def _rescale_rows(moves: SparseTransitions, first_arm: int | None) -> None:
    def row_name(arm: int, row: int) -> str:
        place = f"action {row // moves.n_states}, state {row % moves.n_states}"
        return (
            f"the row of {TRANSITIONS} for {'' if first_arm is None else f'arm {first_arm + arm}, '}{place}"
        )

    if not (usable := (moves.chances >= 0) & (moves.chances <= 1 + ROUNDING)).all():
        arm, entry = np.argwhere(~usable)[0]
        raise InputError(
            f"{row_name(arm, moves.rows[entry])} holds {moves.chances[arm, entry]:g}; "
            "give probabilities, from 0 to 1"
        )
    lengths = np.diff(moves.row_starts)
    totals = np.zeros((len(moves.chances), len(lengths)))
    totals[:, lengths > 0] = np.add.reduceat(moves.chances, moves.row_starts[:-1][lengths > 0], axis=1)
    if (wrong := np.abs(totals - 1) > ROUNDING).any():
        arm, row = np.argwhere(wrong)[0]
        fix = "look for a mistyped number, or divide each row by its sum"
        if np.abs(moves.dense(slice(arm, arm + 1)).sum(axis=-2) - 1).max() <= ROUNDING:
            fix = "the columns do sum to 1, so pass np.swapaxes(transitions, -2, -1)"
        raise InputError(f"{row_name(arm, row)} sums to {totals[arm, row]:g}, not 1; {fix}")
    np.divide(moves.chances, np.repeat(totals, lengths, axis=1), out=moves.chances)
