"""Whittle indices of arms that have chains, as collapsing arms do, in time quadratic in the states.

Resting moves such an arm one state along its chain, at whose end it stays, and playing moves it to one of two
hubs. So a policy's values follow from one pass along the chains, and two equations for the hubs.

The charge rises from where every state plays. For average reward that lasts until the gain has fallen to what
the ends pay at rest. Past that charge every policy worth following comes to rest at an end, so there the
charge falls from where every state rests. The states that neither pass turns have that charge as their index.
"""

import numpy as np
from numpy import uint64

from restless_gym.jit.compiling import inlined
from restless_gym.processes.reactive.sparse import SparseTransitions
from restless_gym.theory.reactive.pivoting import INDEXABLE, UNDECIDED

#: With fewer states the general routes are as quick.
FEWEST_STATES = 16
#: Above this, and below 1, values lose too many digits.
HIGHEST_DISCOUNT = 0.9999
# Charges this close count as one. Pivots and slopes that are this small cannot be trusted.
_NARROW, _SMALL, _NOTHING = 1e-10, 1e-7, 1e-13
# What lies ahead of a state, up to and including the next play. The last two are the chances of each hub.
REWARD, PLAYS, STEPS, FIRST, SECOND = range(5)


def has_chains(moves: SparseTransitions) -> bool:
    n = moves.n_states
    if n < FEWEST_STATES or len(moves.successors) != 3 * n or moves.row_starts[n] != n:
        return False
    onward, hubs = moves.successors[:n] - np.arange(n), moves.successors[n:].reshape(n, 2)
    in_pairs = (moves.row_starts[n:] == np.arange(n, 3 * n + 1, 2)).all()
    return bool(in_pairs and onward.min() >= 0 and onward.max() <= 1 and (hubs == hubs[0]).all())


def indices_on_chains(
    moves: SparseTransitions, rewards: np.ndarray, discount: float, indices: np.ndarray, verdicts: np.ndarray
) -> None:
    """Fill `indices[arm]` and `verdicts[arm]`. Whatever is in doubt, or not indexable, is left undecided."""
    n, scales = moves.n_states, np.abs(rewards).max(axis=(1, 2), keepdims=True)
    scales[scales == 0] = 1
    room = np.empty((n, 5)), np.empty(n, bool)
    _fill_indices(moves.successors, moves.chances, rewards / scales, discount, *room, indices, verdicts)
    indices *= scales[:, 0]


@inlined
def _fill_indices(
    successors: np.ndarray,
    chances: np.ndarray,
    rewards: np.ndarray,
    discount: float,
    ahead: np.ndarray,
    playing: np.ndarray,
    indices: np.ndarray,
    verdicts: np.ndarray,
) -> None:
    n = len(playing)
    for arm in range(len(indices)):
        own, paid, branches = indices[arm], rewards[arm], chances[arm, n:]
        own.fill(np.nan)
        turning = np.nan if discount == 1 and not _ends_alike(successors, branches, paid) else np.inf
        for rising in (True, False):
            if not np.isnan(turning) and (rising or discount == 1):
                turning = _turn_states(
                    (successors, branches, paid, discount), rising, turning, ahead, playing, own
                )
        for state in range(n):
            own[state] = turning if np.isnan(own[state]) else own[state]
        verdicts[arm] = UNDECIDED if np.isnan(turning) else INDEXABLE


@inlined
def _ends_alike(successors: np.ndarray, branches: np.ndarray, paid: np.ndarray) -> bool:
    alike = True
    for state in range(paid.shape[1]):
        if successors[state] == state:
            alike &= paid[0, state] == paid[0, -1] and paid[1, state] == paid[1, -1]
            alike &= branches[2 * state + 1] == branches[-1]
    return alike


#: Successors, then one arm's chances of the hubs and its rewards, and the discount.
_Arm = tuple[np.ndarray, np.ndarray, np.ndarray, float]


@inlined
def _turn_states(
    arm: _Arm, rising: bool, limit: float, ahead: np.ndarray, playing: np.ndarray, indices: np.ndarray
) -> float:
    """Turn states one by one until the charge meets `limit`, and return that, or NaN if in doubt.

    While the charge rises, the limit is where the ends would turn. Charges are negated while it falls.
    """
    successors, branches, paid, discount = arm
    n, sign, latest = len(playing), 1.0 if rising else -1.0, len(playing) - 1
    playing.fill(rising)
    for _ in range(n):
        _look_ahead(arm, playing, latest, ahead)
        rewards, plays = _at_hubs(arm, ahead, REWARD, rising), _at_hubs(arm, ahead, PLAYS, rising)
        soonest, broken, end = np.inf, np.inf, np.inf
        for state in range(n):
            then, chance = ahead[uint64(successors[state])], branches[2 * state + 1]
            reward = paid[1, state] - paid[0, state] + discount * _lead(then, REWARD, chance, rewards)
            slope = 1 + discount * _lead(then, PLAYS, chance, plays)
            waits = playing[state] == rising
            if not abs(slope) > (_SMALL if waits else _NOTHING) and not abs(reward) > _SMALL:
                return np.nan
            if waits and sign * reward < soonest * slope and slope > 0:
                soonest, latest = sign * reward / slope, state
            elif not waits and slope < 0:
                broken = min(broken, (sign * reward - _NARROW) / slope)
            end = reward / slope if successors[state] == state and slope > 0 else end
        limit = end if rising and discount == 1 else limit
        if broken < min(soonest, sign * limit) or min(soonest, sign * limit) == np.inf:
            return np.nan
        if soonest >= sign * limit - _NARROW:
            return limit
        if not np.isnan(indices[latest]):
            return np.nan
        indices[latest], playing[latest] = sign * soonest, not rising
    return limit


@inlined
def _look_ahead(arm: _Arm, playing: np.ndarray, changed: int, ahead: np.ndarray) -> None:
    """Bring `ahead` up to date, from the last state whose action has changed."""
    successors, branches, paid, discount = arm
    for state in range(changed, -1, -1):
        own = ahead[state]
        if playing[state]:
            own[REWARD], own[PLAYS], own[STEPS] = paid[1, state], 1.0, 1.0
            own[FIRST], own[SECOND] = discount * branches[2 * state], discount * branches[2 * state + 1]
        elif successors[state] == state:
            own[STEPS] = 1 / (1 - discount) if discount < 1 else 0.0
            own[REWARD], own[PLAYS], own[FIRST], own[SECOND] = paid[0, state] * own[STEPS], 0.0, 0.0, 0.0
        else:
            for column in range(5):
                own[column] = discount * ahead[state + 1, column]
            own[REWARD] += paid[0, state]
            own[STEPS] += 1


@inlined
def _at_hubs(arm: _Arm, ahead: np.ndarray, column: int, rising: bool) -> tuple[float, float, float]:
    """The gain, and each hub's value. The first of those is 0 if `rising`, and else the ends' is."""
    successors, _, paid, _ = arm
    one, other = ahead[successors[-2]], ahead[successors[-1]]
    gain = paid[0, -1] if column == REWARD and not rising else 0.0
    a, c = (one[STEPS], other[STEPS]) if rising else (1 - one[FIRST], -other[FIRST])
    b, d = -one[SECOND], 1 - other[SECOND]
    x, y = one[column] - gain * one[STEPS], other[column] - gain * other[STEPS]
    pivot = a * d - b * c if a * d - b * c > _SMALL else np.nan
    unknown, second = (x * d - b * y) / pivot, (a * y - c * x) / pivot
    return (unknown, 0.0, second) if rising else (gain, unknown, second)


@inlined
def _lead(then: np.ndarray, column: int, chance: float, solved: tuple[float, float, float]) -> float:
    """How much more the hubs are worth, with this chance of the second, than the state after resting."""
    gain, first, second = solved
    return (
        (1 - chance - then[FIRST]) * first
        + (chance - then[SECOND]) * second
        + gain * then[STEPS]
        - then[column]
    )
