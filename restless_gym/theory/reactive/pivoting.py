"""Whittle indices by one rank-one update for each state (Niño-Mora, 2020; Gast, Gaujal and Khun, 2023).

The charge rises from where every state plays, and states come to rest one by one. `tableau[j, s]` is what a
unit of reward in state j adds to the advantage of playing in s, and that advantage is
`lines[0, s] - charge * lines[1, s]`. This route is fast, and says so where it cannot be trusted: on
multichain policies, and on ties that last over a range of charges.
"""

import numpy as np

from restless_gym.jit.compiling import compiled, inlined

INDEXABLE, NOT_INDEXABLE, UNDECIDED = range(3)
SMALL = 1e-5
TIE = 1e-12
PANEL = 64


@inlined
def _arm_indices(
    transitions: np.ndarray, rewards: np.ndarray, discount: float, workspace: np.ndarray, indices: np.ndarray
) -> int:
    """Fill `indices[state]` for one small arm, and return the verdict. `workspace` is [2 n + 3, n]."""
    n = len(indices)
    tableau, system, lines = workspace[:n], workspace[n : 2 * n], workspace[2 * n :]
    scale = 0.0
    for state in range(n):
        for target in range(n):
            played = discount * transitions[1, state, target]
            # Values are taken relative to state 0, whose column carries the gain instead.
            system[target, state] = (state == target) - played if target else 1.0
            tableau[target, state] = played - discount * transitions[0, state, target] if target else 0.0
        scale = max(scale, abs(rewards[0, state]), abs(rewards[1, state]))
    verdict = INDEXABLE if _solve(system, tableau) else UNDECIDED
    for state in range(n):
        lines[0, state], lines[1, state] = rewards[1, state] - rewards[0, state], 1.0
        indices[state] = np.inf
        for target in range(n):
            lines[0, state] += tableau[target, state] * rewards[1, target]
    return _rest_states(tableau, system, lines, indices, scale, verdict)


def large_arm_indices(
    transitions: np.ndarray, rewards: np.ndarray, discount: float, indices: np.ndarray
) -> int:
    """The same for a large arm, whose updates are gathered into matrix products."""
    from scipy.linalg import lapack, solve_triangular

    n = len(indices)
    system, change = np.eye(n) - discount * transitions[1], discount * (transitions[1] - transitions[0])
    system[:, 0], change[:, 0] = 1, 0
    factors, _, solution, _ = lapack.dgesv(system.T, change.T, overwrite_a=True, overwrite_b=True)
    if np.abs(factors.diagonal()).min() < SMALL:
        return UNDECIDED
    tableau = np.ascontiguousarray(solution)
    lines = np.stack([rewards[1] - rewards[0] + rewards[1] @ tableau, np.ones(n), np.zeros(n)])
    indices[:] = np.inf
    for done in range(0, n, PANEL):
        updates = np.empty((min(PANEL, n - done), n))
        if verdict := _rest_states(tableau, updates, lines, indices, np.abs(rewards).max(), INDEXABLE):
            return verdict
        rested, playing = lines[2, : len(updates)].astype(int), np.flatnonzero(indices == np.inf)
        inverse = solve_triangular(updates[:, rested], np.eye(len(rested)), unit_diagonal=True)
        remaining = tableau[playing]
        remaining -= remaining[:, rested] @ inverse @ updates
        tableau[playing] = remaining
    return INDEXABLE


@inlined
def _solve(system: np.ndarray, sides: np.ndarray) -> bool:
    """Gauss-Jordan elimination in place, and whether the system was far from singular."""
    n = len(system)
    regular = True
    for column in range(n):
        best = column
        for row in range(column + 1, n):
            if abs(system[row, column]) > abs(system[best, column]):
                best = row
        regular &= abs(system[best, column]) >= SMALL
        scale = 1 / system[best, column]
        for j in range(n):
            system[best, j], system[column, j] = system[column, j], system[best, j] * scale
            sides[best, j], sides[column, j] = sides[column, j], sides[best, j] * scale
        for row in range(n):
            if row != column and system[row, column] != 0:
                _subtract(sides[row], system[row, column], sides[column])
                _subtract(system[row], system[row, column], system[column])
    return regular


@inlined
def _subtract(vector: np.ndarray, factor: float, other: np.ndarray) -> None:
    for j in range(len(vector)):
        vector[j] -= factor * other[j]


@inlined
def _rest_states(
    tableau: np.ndarray,
    updates: np.ndarray,
    lines: np.ndarray,
    indices: np.ndarray,
    scale: float,
    verdict: int,
) -> int:
    """Rest one state for each row of `updates`, and list them in `lines[2]`. The first fault stands."""
    n = len(indices)
    reward, plays, rested = lines[0], lines[1], lines[2]
    for step in range(len(updates)):
        chosen, charge, last = -1, np.inf, -np.inf
        for state in range(n):
            if indices[state] < np.inf:
                last = max(last, indices[state])
            elif plays[state] > 0 and reward[state] / plays[state] < charge:
                chosen, charge = state, reward[state] / plays[state]
        if chosen < 0:
            return verdict or UNDECIDED
        column = updates[step]
        for state in range(n):
            column[state] = tableau[chosen, state]
        for earlier in range(step):
            _subtract(column, column[int(rested[earlier])], updates[earlier])
        pivot, size = 1 + column[chosen], scale + abs(charge)
        doubtful, returns = not pivot > SMALL, False
        for state in range(n):
            advantage = reward[state] - charge * plays[state]
            doubtful |= abs(column[state]) > 1 / SMALL
            doubtful |= abs(plays[state]) < SMALL and abs(advantage) <= SMALL * size
            if indices[state] < np.inf and advantage > TIE * size:
                # A state that only touched rest, in a tie, has not broken indexability.
                clear = advantage > SMALL * size and reward[state] - last * plays[state] < -SMALL * size
                returns, doubtful = True, doubtful or not clear
            column[state] /= pivot
        verdict = verdict or (UNDECIDED if doubtful else NOT_INDEXABLE if returns else INDEXABLE)
        indices[chosen], rested[step] = charge, chosen
        _subtract(reward, reward[chosen], column)
        _subtract(plays, plays[chosen], column)
    return verdict


@compiled
def small_arm_indices(
    transitions: np.ndarray,
    rewards: np.ndarray,
    discount: float,
    workspace: np.ndarray,
    indices: np.ndarray,
    verdicts: np.ndarray,
) -> None:
    for arm in range(len(indices)):
        verdicts[arm] = _arm_indices(transitions[arm], rewards[arm], discount, workspace, indices[arm])
