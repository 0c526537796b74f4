"""Backward induction for arms that pay a charge for each play. Rewards are scaled to at most 1.

A value is a line: the expected reward and the expected plays. Arms play with chance `share`, or where that
is negative, whenever it is best.
"""

from collections.abc import Sized
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64

from restless_gym.jit.compiling import inlined
from restless_gym.jit.memory import aligned_zeros
from restless_gym.jit.vectors import SINGLE, WIDE, WIDTH, peek, poke, spread, where

AT_BEST = -1.0


class Model(NamedTuple):
    row_starts: np.ndarray
    successors: np.ndarray
    chances: np.ndarray  # [kind, entry]
    rewards: np.ndarray  # [kind, row], before scaling
    scale: float
    horizon: int


class Abreast(NamedTuple):
    """Room for some arms, side by side in a vector. It suits any model."""

    chances: np.ndarray  # [entry, arm]
    rewards: np.ndarray  # [row, arm]
    values: np.ndarray  # [step % 2, state, reward or plays, arm]
    width: Sized


class Lengthwise(NamedTuple):
    """Room for one arm that has chains, with its states side by side. A chain's end is held twice."""

    places: np.ndarray  # [state]
    ends: np.ndarray  # places
    hubs: tuple[int, int]  # places
    numbers: np.ndarray  # [each action's reward or the second hub's chance, place]
    values: np.ndarray  # [reward or plays, place]


def abreast(model: Model) -> Abreast:
    width, rows = WIDE if len(model.chances) >= 4 else SINGLE, model.rewards.shape[1]
    shapes = model.successors.shape, (rows,), (2, rows // 2, 2)
    chances, rewards, values = (aligned_zeros((*shape, len(width)), float) for shape in shapes)
    return Abreast(chances, rewards, values, width)


def lengthwise(model: Model) -> Lengthwise:
    states = np.arange(model.rewards.shape[1] // 2)
    ends = model.successors[states] == states
    places = states + ends.cumsum() - ends
    size, (first, second) = len(states) + int(ends.sum()), places[model.successors[-2:]].tolist()
    size += -size % WIDTH + WIDTH
    return Lengthwise(
        places,
        places[ends],
        (first, second),
        aligned_zeros((3, size), float),
        aligned_zeros((2, size), float),
    )


@inlined
def _chosen(rest: Any, play: Any, charge: float, share: float) -> tuple[Any, Any]:
    more_reward, more_plays = play[0] - rest[0], play[1] - rest[1]
    if share >= 0:
        return rest[0] + share * more_reward, rest[1] + share * more_plays
    better = more_reward > charge * more_plays
    return where(better, play[0], rest[0]), where(better, play[1], rest[1])


@inlined
def solve_abreast(model: Model, room: Abreast, kinds: np.ndarray, charge: float, share: float) -> None:
    """Leave the first step's values in `room.values[0]`, for as many `kinds` as fit side by side."""
    for arm in range(len(kinds)):
        for entry in range(len(room.chances)):
            room.chances[entry, arm] = model.chances[kinds[arm], entry]
        for row in range(len(room.rewards)):
            room.rewards[row, arm] = model.rewards[kinds[arm], row] / model.scale
    room.values.fill(0.0)
    n_states, width = room.values.shape[1], len(room.width)
    for step in range(model.horizon - 1, -1, -1):
        now, later = room.values[step & 1], room.values[~step & 1]
        for state in range(n_states):
            rest, play = (
                _expected(model, room, later, state, 0.0),
                _expected(model, room, later, n_states + state, 1.0),
            )
            reward, plays = _chosen(rest, play, charge, share)
            poke(now, 2 * state * width, reward)
            poke(now, (2 * state + 1) * width, plays)


@inlined
def _expected(model: Model, room: Abreast, later: np.ndarray, row: int, played: float) -> tuple[Any, Any]:
    width = len(room.width)
    reward, plays = peek(room.rewards, row * width, room.width), spread(played, room.width)
    entry, end = model.row_starts[uint64(row)], model.row_starts[uint64(row + 1)]
    while True:  # Rows are short and never empty. Written thus, the loop is not unrolled.
        chance, at = (
            peek(room.chances, entry * width, room.width),
            2 * model.successors[uint64(entry)] * width,
        )
        reward = reward + chance * peek(later, at, room.width)
        plays = plays + chance * peek(later, at + width, room.width)
        entry += 1
        if entry >= end:
            return reward, plays


@inlined
def lines_abreast(
    model: Model,
    room: Abreast,
    counts: np.ndarray,
    kinds: np.ndarray,
    charge: float,
    share: float,
    lines: np.ndarray,
) -> None:
    """Fill `lines[kind]` for these `kinds`, from the start `counts[kind, state]`."""
    for first in range(0, len(kinds), len(room.width)):
        some = kinds[first : first + len(room.width)]
        solve_abreast(model, room, some, charge, share)
        values = room.values[0]
        for arm, kind in enumerate(some):
            reward = plays = 0.0
            for state in range(len(values)):
                reward += counts[kind, state] * values[state, 0, arm]
                plays += counts[kind, state] * values[state, 1, arm]
            lines[kind, 0], lines[kind, 1] = reward, plays


@inlined
def lines_lengthwise(
    model: Model,
    room: Lengthwise,
    counts: np.ndarray,
    kinds: np.ndarray,
    charge: float,
    share: float,
    lines: np.ndarray,
) -> None:
    """`lines_abreast` for arms that have chains."""
    places, numbers, values, n_states = room.places, room.numbers, room.values, len(room.places)
    for kind in kinds:
        for state, place in enumerate(places):
            for side in range(2):
                numbers[side, place] = model.rewards[kind, side * n_states + state] / model.scale
            numbers[2, place] = model.chances[kind, n_states + 2 * state + 1]
        values.fill(0.0)
        for _ in range(model.horizon):
            _go_back_along(room, charge, share)
        reward = plays = 0.0
        for state, place in enumerate(places):
            reward += counts[kind, state] * values[0, place]
            plays += counts[kind, state] * values[1, place]
        lines[kind, 0], lines[kind, 1] = reward, plays


@inlined
def _go_back_along(room: Lengthwise, charge: float, share: float) -> None:
    """One step, in place. A state's chances sum to 1, so the second hub counts by its lead over the first."""
    numbers, rewards, plays, (first, second) = room.numbers, room.values[0], room.values[1], room.hubs
    base, lead = (
        (rewards[first], 1 + plays[first]),
        (rewards[second] - rewards[first], plays[second] - plays[first]),
    )
    for at in range(0, len(rewards) - WIDTH, WIDTH):
        rest = peek(numbers[0], at, WIDE) + peek(rewards, at + 1, WIDE), peek(plays, at + 1, WIDE)
        chance = peek(numbers[2], at, WIDE)
        play = peek(numbers[1], at, WIDE) + (base[0] + chance * lead[0]), base[1] + chance * lead[1]
        line = _chosen(rest, play, charge, share)
        poke(rewards, at, line[0])
        poke(plays, at, line[1])
    for end in room.ends:
        rewards[end + 1], plays[end + 1] = rewards[end], plays[end]
