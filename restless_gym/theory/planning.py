"""What switching between known chains can earn."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from restless_gym.checks import whole_number
from restless_gym.errors import InputError
from restless_gym.limits import MAX_HORIZON
from restless_gym.processes.chains import stationary_law
from restless_gym.processes.mixing.coefficients import joint_phi
from restless_gym.processes.mixing.powers import checked_chains, checked_payoffs
from restless_gym.waiting import waiting

# A move is one pay-off that one arm could give, in one state of knowledge.
MAX_MOVES = 2_000_000
MAX_UPDATES = 1_000_000_000

# (arm, its state when last seen, that sight's age) for every arm seen, the latest first.
Knowledge = tuple[tuple[int, int, int], ...]


def switching_gain_bound(Ps: Sequence[ArrayLike], n: int) -> float:
    """Proposition 3: with pay-offs in [0, 1], switching beats the best arm by at most n phi_1 in n steps."""
    return whole_number("n", n, 1, MAX_HORIZON) * joint_phi(Ps, 1)


@waiting("solving for the best switching policy")
def best_switching_value(Ps: Sequence[ArrayLike], payoffs: Sequence[ArrayLike], n: int) -> float:
    """The expected pay-off over n steps of the best policy that knows the independent chains `Ps`.

    `payoffs[i][y]` is what arm i pays in state y, and must reveal y. The dynamic programme is exact,
    and with k arms its size grows as n^k.
    """
    matrices = checked_chains(Ps)
    paid = checked_payoffs(payoffs, matrices)
    n = whole_number("n", n, 1, MAX_HORIZON)
    _check_states_are_revealed(paid)
    sizes = [len(matrix) for matrix in matrices]
    _check_size(sizes, n)
    known, reached_by, successors = _explore(sizes, n)
    chances = np.concatenate([_beliefs(matrix, arm, known, n) for arm, matrix in enumerate(matrices)])
    rewards = np.concatenate(paid)[:, None]
    by_arm = np.repeat(np.eye(len(sizes)), sizes, axis=1)
    values = np.zeros(len(known))
    for count in reversed(reached_by):
        worth = chances[:, :count] * (rewards + values[successors[:, :count]])
        values = (by_arm @ worth).max(axis=0)
    return float(values[0])


def _check_states_are_revealed(payoffs: Sequence[np.ndarray]) -> None:
    for arm, paid in enumerate(payoffs):
        if len(set(paid)) < len(paid):
            raise InputError(
                f"payoffs[{arm}] repeats a value, so a pay-off does not reveal the state and the exact "
                "value is out of reach; give each state its own pay-off"
            )


def _check_size(sizes: Sequence[int], n: int) -> None:
    """Count the states of knowledge: the arms seen, their states, and distinct ages of which one is 1."""
    most_seen = min(len(sizes), n - 1, 20)
    sights = [1] + [0] * most_seen
    for size in sizes:
        sights = [1] + [sights[seen] + size * sights[seen - 1] for seen in range(1, most_seen + 1)]
    count = 1 + sum(sights[seen] * seen * math.perm(n - 2, seen - 1) for seen in range(1, most_seen + 1))
    moves = count * sum(sizes)
    if moves > MAX_MOVES or n * (moves + 2_000) > MAX_UPDATES or len(sizes) * sum(sizes) > MAX_MOVES:
        raise InputError(
            f"the exact switching value of {len(sizes):,} arms over {n:,} steps is too large to compute; "
            "use fewer arms or steps, or switching_gain_bound"
        )


def _explore(sizes: Sequence[int], n: int) -> tuple[list[Knowledge], list[int], np.ndarray]:
    """Every state of knowledge, how many can arise by each step, and where each move leads."""
    numbers: dict[Knowledge, int] = {(): 0}
    known: list[Knowledge] = [()]
    reached_by, successors = [1], []
    done = 0
    for _ in range(n - 1):
        for knowledge in known[done:]:
            aged = [(arm, state, age + 1) for arm, state, age in knowledge]
            for arm, size in enumerate(sizes):
                others = [sight for sight in aged if sight[0] != arm]
                for state in range(size):
                    successor = ((arm, state, 1), *others)
                    successors.append(numbers.setdefault(successor, len(known)))
                    if len(numbers) > len(known):
                        known.append(successor)
        done = reached_by[-1]
        reached_by.append(len(known))
    # Nothing follows the last step, so its moves may point anywhere.
    successors += [0] * ((len(known) - done) * sum(sizes))
    return known, reached_by, np.reshape(successors, (len(known), -1)).T.copy()


def _beliefs(matrix: np.ndarray, arm: int, known: Sequence[Knowledge], n: int) -> np.ndarray:
    """The arm's predicted law in each state of knowledge, as [state, knowledge]."""
    rows = [stationary_law(matrix)]
    power = matrix
    for _ in range(n - 1):
        rows.extend(power)
        power = power @ matrix
    chosen = [
        next((1 + (age - 1) * len(matrix) + state for seen, state, age in knowledge if seen == arm), 0)
        for knowledge in known
    ]
    return np.array(rows)[chosen].T
