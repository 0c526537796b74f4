"""What an RL agent sees of arms that react.

Each arm is observed as: its state's features, its last pay-off, the share of the horizon left and, where
arms are unlike, its past. That is a pair of cells for each action and group of states: the mean level of the
next state, and a doubt that falls from 1 as 2 / (2 + visits).
"""

from collections.abc import Sized
from typing import Any, NamedTuple

import numpy as np
from numpy import float32, uint64

from restless_gym.jit.compiling import inlined
from restless_gym.jit.memory import aligned_zeros
from restless_gym.jit.scanning import fenced, load, on_stack
from restless_gym.jit.vectors import HALF, WIDE, WIDTH, interleaved, peek, poke, ramp, spread, where
from restless_gym.processes.reactive.moves import Crowd, Moves, take
from restless_gym.simulator.scenario import Scenario

# An arm's features are written this many at a time. Any surplus is overwritten later.
_PIECE, _FOUR, _DOUBLE = len(HALF), (0,) * 4, WIDE * 2
_TILE, _MOST_JOINT = 8 * WIDTH, 2**13


class Sight(NamedTuple):
    #: [1 + the row just played, state, feature], padded to whole pieces. Where pay-offs are few, each row
    #: has a table that holds its pay-off too. Otherwise there is only table 0, which holds none.
    features: np.ndarray
    n_features: int
    cells: np.ndarray  # [row]: where its pair lies in an arm's past
    levels: np.ndarray  # [state]
    n_cells: int  # 0 where arms are alike
    past: np.ndarray  # [lane, vector of arms, cell, arm], flat for each lane
    # For working, by arm: the pay-off as it is observed, and where its features start.
    paid: np.ndarray
    places: np.ndarray
    lowest: float
    inverse_range: float
    horizon: int
    n_arms: int
    width: int


def arm_width(scenario: Scenario) -> int:
    """How many numbers of the observation each arm has."""
    law = scenario.reacting
    return law.looks.features.shape[1] + 2 + (0 if law.alike else 4 * (int(law.looks.groups.max()) + 1))


def new_sight(scenario: Scenario, moves: Moves, crowds: Crowd) -> Sight:
    law, (n_lanes, padded), width = scenario.reacting, crowds.states.shape, arm_width(scenario)
    (features, groups, levels), (low, high) = law.looks, law.payoff_range or (0, 1)
    (n_states, own), inverse_range = features.shape, 1 / (high - low or 1)
    n_cells, stride = width - own - 2, own + 2 + -(own + 2) % _PIECE
    joint = len(moves.rewards) == 1 and 2 * n_states**2 * stride <= _MOST_JOINT
    tables = aligned_zeros((1 + 2 * n_states * joint, n_states, stride), float32)
    tables[..., :own] = features
    tables[1:, :, own] = np.minimum((moves.rewards[0, : len(tables) - 1, None] - low) * inverse_range, 1)
    return Sight(
        features=tables,
        n_features=own,
        cells=np.concatenate([2 * groups, 2 * groups + n_cells // 2], dtype=np.int32),
        levels=levels.astype(float32),
        n_cells=n_cells,
        past=aligned_zeros((n_lanes, padded * n_cells), float32),
        paid=aligned_zeros((padded,), float32),
        places=aligned_zeros((padded,), np.uint32),
        lowest=float(low),
        inverse_range=inverse_range,
        horizon=scenario.horizon,
        n_arms=scenario.n_arms,
        width=width,
    )


@inlined
def forget(past: np.ndarray) -> None:
    for at in range(0, past.size, WIDTH):
        poke(past, at, spread(1.0 if at & WIDTH else 0.5, WIDE))


@inlined
def learn(sight: Sight, lane: int, crowd: Crowd) -> None:
    """Add the step just played to each arm's past."""
    past, size = sight.past[lane], sight.n_cells * WIDTH
    few_cells, few_levels = load(sight.cells, 0, 0), load(sight.levels, 0, 0)
    for first in range(0, crowd.rows.size if size else 0, WIDTH):
        start = first * sight.n_cells
        hits = take(sight.cells, few_cells, peek(crowd.rows, first, WIDE))
        mean = doubt = spread(float32(1), WIDE)
        for cell in range(0, sight.n_cells, 4):
            for pair in (cell, cell + 2):
                mean = where(hits == pair, peek(past, start + pair * WIDTH, WIDE), mean)
                doubt = where(hits == pair, peek(past, start + (pair + 1) * WIDTH, WIDE), doubt)
        rate = doubt / (doubt + 2)
        mean = mean + rate * (take(sight.levels, few_levels, peek(crowd.states, first, WIDE)) - mean)
        for cell in range(0, sight.n_cells, 4):
            for pair in (cell, cell + 2):
                at = start + pair * WIDTH
                poke(past, at, where(hits == pair, mean, peek(past, at, WIDE)))
                poke(past, at + WIDTH, where(hits == pair, rate + rate, peek(past, at + WIDTH, WIDE)))


@inlined
def show(sight: Sight, lane: int, time: int, crowd: Crowd, paid: np.ndarray, out: np.ndarray) -> None:
    """Write a lane's observation into `out`, running over by up to a vector of arms and a piece."""
    (n_tables, n_states, stride), past = sight.features.shape, sight.past[lane]
    for first in range(0, sight.n_arms, WIDTH):
        places = peek(crowd.states, first, WIDE)
        if n_tables == 1:
            level = (load(paid, first, 0.0) - (sight.lowest if time else 0.0)) * sight.inverse_range
            poke(sight.paid, first, where(level > 1.0, 1.0, level))
        elif time:
            places = places + (peek(crowd.rows, first, WIDE) + 1) * n_states
        poke(sight.places, first, places * stride)
    time_left = (sight.horizon - time) / sight.horizon
    for first in range(0, sight.n_arms, _TILE):
        last = min(first + _TILE, sight.n_arms)
        # The pieces go from last to first, so that what runs over is overwritten.
        for at in range(stride - _PIECE, -1, -_PIECE):
            if n_tables == 1:
                _write_pieces(sight, True, time_left, at, first, last, out)
            else:
                _write_pieces(sight, False, time_left, at, first, last, out)
        for arm in range(first, last if sight.n_cells else 0, WIDTH):
            source, target = arm * sight.n_cells, (arm + 1) * sight.width - sight.n_cells
            for cell in range(0, sight.n_cells - 4, 8):
                at = source + cell * WIDTH
                by_arm = _woven(_by_arm(past, at, 2 * WIDTH), _by_arm(past, at + WIDTH, 2 * WIDTH))
                _write_cells(by_arm, HALF, out, target + cell, sight.width)
            if sight.n_cells & 4:
                cell = sight.n_cells - 4
                _write_cells(
                    _by_arm(past, source + cell * WIDTH, WIDTH), _FOUR, out, target + cell, sight.width
                )


@inlined
def _write_pieces(
    sight: Sight, adds_payoffs: bool, time_left: float, at: int, first: int, last: int, out: np.ndarray
) -> None:
    zeros, features = spread(float32(0), HALF), ramp(HALF) + (at - sight.n_features)
    shared, is_payoff = where(features == 1, time_left, zeros), where(features == 0, 1, zeros)
    target = first * sight.width + at
    for four in range(first, last, 4):
        for offset in range(4):
            arm = uint64(four + offset)
            piece = shared + peek(sight.features, at + sight.places[arm], HALF)
            poke(out, target, piece + is_payoff * sight.paid[arm] if adds_payoffs else piece)
            target += sight.width


@inlined
def _by_arm(past: np.ndarray, at: int, gap: int) -> Any:
    """Four cells of a vector of arms, which lie `gap` apart, as one arm's after another's."""
    even = _woven(peek(past, at, WIDE), peek(past, at + 2 * gap, WIDE))
    return _woven(even, _woven(peek(past, at + gap, WIDE), peek(past, at + 3 * gap, WIDE)))


@inlined
def _woven(even: Any, odd: Any) -> Any:
    """LLVM would merge rounds of shuffles into one that takes four times as long."""
    return fenced(interleaved(even, odd))


@inlined
def _write_cells(by_arm: Any, cells: Sized, out: np.ndarray, target: int, width: int) -> None:
    room = on_stack(float32, _DOUBLE)
    poke(room, 0, by_arm)
    for arm in range(WIDTH):
        poke(out, target + arm * width, peek(room, len(cells) * arm, cells))
