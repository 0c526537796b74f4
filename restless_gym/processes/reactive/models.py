"""The field's benchmark arms. Each function gives `(transitions, rewards)`."""

import numpy as np
from numpy.typing import ArrayLike

from restless_gym.jit.compiling import inlined
from restless_gym.processes.reactive.sparse import SparseTransitions

CAP = 100


def adherence(uniforms: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Two-state arms that pay their state (Wang et al., 2023), from `uniforms[arm, 8]` in [0, 1).

    The first four are p[action, state], the chance of state 1 next. The rest redraw, uniformly above its
    floor, each chance by which playing would do worse than resting, and then state 1 worse than state 0.
    """
    draws = np.asarray(uniforms, dtype=np.float64)
    transitions, rewards = np.empty((*draws.shape[:-1], 2, 2, 2)), np.empty((*draws.shape[:-1], 2, 2))
    _fill_adherence(
        np.ascontiguousarray(draws.reshape(rewards.size // 4, 8)),
        transitions.reshape(-1, 8),
        rewards.reshape(-1, 4),
    )
    return transitions, rewards


@inlined
def _fill_adherence(draws: np.ndarray, chances: np.ndarray, rewards: np.ndarray) -> None:
    for arm in range(len(draws)):
        own = draws[arm]
        played = _lifted(own[2], own[0], own[4])
        rested = _lifted(own[1], own[0], own[6])
        both = _lifted(_lifted(own[3], own[1], own[5]), played, own[7])
        for row, good in enumerate((own[0], rested, played, both)):
            chances[arm, 2 * row], chances[arm, 2 * row + 1], rewards[arm, row] = 1 - good, good, row & 1


@inlined
def _lifted(chance: float, floor: float, redraw: float) -> float:
    return floor + (1 - floor) * redraw if chance < floor else chance


def collapsing(hidden: ArrayLike, cap: int = CAP) -> tuple[SparseTransitions, np.ndarray]:
    """Two-state arms, `hidden[arm, action, state, next]`, seen only when played (Mate et al., 2020).

    State `seen * cap + steps - 1` was in state `seen` when played `steps` ago, and pays the belief that it
    is in state 1. At the cap the sighting is forgotten, and the belief is that of an arm that always rests.
    Were the two last beliefs frozen apart instead, their gap would last for ever, and make half of the
    average-reward indices infinite.
    """
    good = np.asarray(hidden, dtype=np.float64).reshape(-1, 2, 2, 2)[..., 1].copy()
    _fill_beliefs(good, beliefs := np.empty((len(good), 2, cap)))
    by_state = beliefs.reshape(len(good), -1)
    older = np.minimum(np.arange(1, cap + 1), cap - 1)
    branches = np.full((2 * cap, 2), (0, cap))
    moves = _drift_or_branch(np.concatenate([older, cap + older]), branches, by_state)
    return moves, by_state[:, None].repeat(2, axis=1)


@inlined
def _fill_beliefs(good: np.ndarray, beliefs: np.ndarray) -> None:
    for arm in range(len(good)):
        rise, stay, after_bad, after_good = good[arm, 0, 0], good[arm, 0, 1], good[arm, 1, 0], good[arm, 1, 1]
        for steps in range(beliefs.shape[2]):
            beliefs[arm, 0, steps], beliefs[arm, 1, steps] = after_bad, after_good
            after_bad, after_good = rise + (stay - rise) * after_bad, rise + (stay - rise) * after_good
        if rise + (1 - stay) > 0:
            beliefs[arm, 0, -1] = beliefs[arm, 1, -1] = rise / (rise + (1 - stay))


def age(success: ArrayLike, cap: int = CAP) -> tuple[SparseTransitions, np.ndarray]:
    """Age of information (Kadota et al., 2018). State h - 1 has age h and pays -h.

    Playing resets the age to 1 with chance `success[arm]`. Otherwise it grows, up to `cap`.
    """
    failure = np.repeat(1 - np.asarray(success, dtype=np.float64).reshape(-1, 1), cap, axis=1)
    older = np.minimum(np.arange(1, cap + 1), cap - 1)
    moves = _drift_or_branch(older, np.column_stack([np.zeros_like(older), older]), failure)
    return moves, np.tile(-np.arange(1.0, cap + 1), (len(failure), 2, 1))


def _drift_or_branch(drift: np.ndarray, branches: np.ndarray, second: np.ndarray) -> SparseTransitions:
    """Resting moves to `drift[state]`. Playing takes the second branch with chance `second[arm, state]`."""
    n = len(drift)
    chances = np.ones((len(second), 3 * n))
    chances[:, n::2] -= second
    chances[:, n + 1 :: 2] = second
    row_starts = np.concatenate([np.arange(n), np.arange(n, 3 * n + 1, 2)])
    return SparseTransitions(row_starts, np.concatenate([drift, branches.ravel()]), chances)


def restart() -> tuple[np.ndarray, np.ndarray]:
    """Resting pays ever less, and playing pays nothing but starts again (Avrachenkov and Borkar, 2020)."""
    states = np.arange(5)
    transitions = np.zeros((2, 5, 5))
    transitions[:, :, 0] = [[0.1], [1.0]]
    transitions[0, states, np.minimum(states + 1, 4)] = 0.9
    return transitions, np.stack([0.9 ** (states + 1), np.zeros(5)])


def circulant() -> tuple[np.ndarray, np.ndarray]:
    """A ring of four states, which playing turns up and resting down (Avrachenkov and Borkar, 2020)."""
    transitions = np.stack([(np.eye(4) + np.roll(np.eye(4), turn, axis=1)) / 2 for turn in (-1, 1)])
    return transitions, np.tile([-1.0, 0.0, 0.0, 1.0], (2, 1))


def deadline(max_steps: int = 12, max_work: int = 9, arrival: float = 0.7) -> tuple[np.ndarray, np.ndarray]:
    """Jobs with deadlines (Yu, Xu and Tong, 2018), with the numbers of Nakhleh et al. (2021).

    State 0 is empty, and state `1 + (steps - 1) * (max_work + 1) + work` has those steps and that work left.
    A unit of work pays 0.5, and what is left at the deadline costs 0.2 times its square.
    """
    width = max_work + 1
    steps = np.r_[0, np.repeat(np.arange(1, max_steps + 1), width)]
    work = np.r_[0, np.tile(np.arange(width), max_steps)]
    left = np.stack([work, np.maximum(work - 1, 0)])
    fresh = (work > 0) * arrival / (max_steps * max_work)
    fresh[0] = 1 - arrival
    following = np.maximum(1 + (steps - 2) * width + left, 0)
    transitions = np.where(steps[:, None] > 1, np.eye(len(steps))[following], fresh)
    return transitions, 0.5 * (work - left) - 0.2 * (steps == 1) * left**2


def not_indexable() -> tuple[np.ndarray, np.ndarray]:
    """An arm with no Whittle index for average reward, nor for discounts above about 0.846."""
    resting = [[0.005, 0.793, 0.202], [0.027, 0.558, 0.415], [0.736, 0.249, 0.015]]
    playing = [[0.718, 0.254, 0.028], [0.347, 0.097, 0.556], [0.015, 0.956, 0.029]]
    return np.array([resting, playing]), np.array([[0, 0, 0], [0.699, 0.362, 0.715]])


def cycling() -> tuple[np.ndarray, np.ndarray]:
    """An indexable arm on which Whittle's policy cycles below the bound when 40% of the arms are played.

    It is example 2 of Gast, Gaujal and Yan (2020), rounded to three places.
    """
    resting = [[0.022, 0.102, 0.876], [0.034, 0.172, 0.794], [0.523, 0.455, 0.022]]
    playing = [[0.149, 0.304, 0.547], [0.569, 0.411, 0.020], [0.253, 0.273, 0.474]]
    return np.array([resting, playing]), np.array([[0, 0, 0], [0.374, 0.117, 0.079]])
