"""The forms that a compiled agent takes, and the loops that play them."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from restless_gym.agents.dial import end_step, read
from restless_gym.agents.picking import argmax, pick_highest
from restless_gym.jit.compiling import specialised


class Pair(NamedTuple):
    """Two functions under `@inlined` or `@compiled`. `t` counts the steps already played."""

    #: choose(state, t, noise) -> arm. `noise` is for draw_uniform, draw_normal and draw_below.
    choose: Callable[[Any, int, np.ndarray], int]
    #: update(state, t, arm, payoff)
    update: Callable[[Any, int, int, float], None]


class Scorer(NamedTuple):
    """Like a `Pair`, for an agent that scores arms. The best is played, or the best `budget` of them."""

    #: score(state, t, noise, scores) writes every arm's score.
    score: Callable[[Any, int, np.ndarray, np.ndarray], None]
    #: update(state, t, arms, payoffs), once a step. Both are sequences, with an item for each arm played.
    update: Callable[[Any, int, Any, Any], None]
    #: choose(state, t, noise, scores) -> arm, if the one best arm can be found without scoring them all.
    choose: Callable[[Any, int, np.ndarray, np.ndarray], int] | None = None


# `specialised` binds these names in the templates below.
_choose: Any = None
_score: Any = None
_update: Any = None


def _choose_best(state: Any, t: int, noise: np.ndarray, scores: np.ndarray) -> int:
    _score(state, t, noise, scores)
    return argmax(scores, noise)


def _update_one(state: Any, t: int, arm: int, payoff: float) -> None:
    _update(state, t, (arm,), (payoff,))


def _play_one(
    state: Any,
    time: int,
    noise: np.ndarray,
    room: tuple[np.ndarray, ...],
    dial: np.ndarray | None,
    payoffs: np.ndarray,
    order: np.ndarray,
    played: np.ndarray,
) -> tuple[int, int, bool]:
    """Returns the steps played, the last choice, which may name no arm, and whether a survey is due."""
    for step in range(played.size):
        # As `for_one_arm` would have it, but with two functions fewer to compile for each scorer.
        if _choose is None:
            _score(state, time + step, noise, room[0])
            arm = argmax(room[0], noise)
        else:
            arm = _choose(state, time + step, noise, *room)
        if not 0 <= arm < order.size:
            return step, arm, False
        played[step] = column = order[arm]
        payoff = payoffs[step, np.uint64(column)]
        paid = payoff if dial is None else read(dial, arm, payoff)
        if _score is None:
            _update(state, time + step, arm, paid)
        else:
            _update(state, time + step, (arm,), (paid,))
        if dial is not None and end_step(dial):
            return step + 1, 0, True
    return played.size, 0, False


def _play_several(
    state: Any,
    time: int,
    first_step: int,
    noise: np.ndarray,
    room: tuple[np.ndarray, ...],
    dial: np.ndarray | None,
    payoffs: np.ndarray,
    order: np.ndarray,
    played: np.ndarray,
) -> tuple[int, bool, bool]:
    """Returns the steps played, whether a score was NaN, and whether a survey is due."""
    scores, work, arms, paid = room
    for step in range(len(played)):
        _score(state, time + step, noise, scores)
        if not pick_highest(scores, noise, first_step + step, work, arms):
            return step, True, False
        for place in range(arms.size):
            played[step, place] = column = order[arms[place]]
            payoff = payoffs[step, np.uint64(column)]
            paid[place] = payoff if dial is None else read(dial, arms[place], payoff)
        _update(state, time + step, arms, paid)
        if dial is not None and end_step(dial):
            return step + 1, False, True
    return len(played), False, False


@cache
def for_one_arm(rule: Pair | Scorer) -> Pair:
    """`rule` as a pair. A scorer's `choose` takes the array of scores as a fourth argument."""
    if isinstance(rule, Pair):
        return rule
    choose: Any = rule.choose or specialised(_choose_best, _score=rule.score)
    return Pair(choose, specialised(_update_one, _update=rule.update))


@cache
def loop_for_one_arm(rule: Pair | Scorer) -> Callable[..., tuple[int, int, bool]]:
    return specialised(_play_one, **{f"_{name}": function for name, function in rule._asdict().items()})


@cache
def loop_for_several(rule: Scorer) -> Callable[..., tuple[int, bool, bool]]:
    return specialised(_play_several, _score=rule.score, _update=rule.update)
