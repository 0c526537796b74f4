"""Choosing an agent's settings on the tuning stream.

The search is a grid on a log scale, refined twice around its best points, and free to move past its edges.
Candidates race on the same episodes: the worse half drops out, and the rest play twice as many. The budget
is counted in steps, not seconds, so the choice depends on the seed alone.
"""

import itertools
import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

import numpy as np

from restless_gym.agents.base import Search
from restless_gym.evaluation.contender import Contender
from restless_gym.jit.noise import Stream
from restless_gym.limits import MAX_EPISODES
from restless_gym.simulator.scenario import Scenario

#: A value for each searched setting.
Point = tuple[float, ...]

_GRID_POINTS = {1: 7, 2: 5, 3: 3}  # along each setting, by the number of settings
_LEVELS = 3
_LEADERS = 3
_MOST_MOVES = 8
_MOST_NEIGHBOURS = 27
_LEAST_GAIN = 0.001
_FEWEST_EPISODES = 4
# Steps that each candidate plays at first, for five arms. Plain Python, one episode at a time, is
# some fifty times slower than compiled or batched play.
_FIRST_STEPS = {True: 40_000, False: 5_000}


@dataclass
class Trials:
    """Headline regrets so far, by point and episode. A search that is cut short goes on from them."""

    regrets: dict[Point, list[float]] = field(default_factory=dict)
    chosen: dict[str, Any] | None = None


class _OutOfTimeError(Exception):
    pass


def tune(contender: Contender, scenario: Scenario, seed: int, trials: Trials, deadline: float) -> Trials:
    """Carry the search on until the deadline. `chosen` is set once it has ended."""
    search = _Search(contender, scenario, seed, trials, deadline)
    try:
        return Trials(search.regrets, search.settings_at(search.best()))
    except _OutOfTimeError:
        return Trials(search.regrets)


def plays_again(contender: Contender, scenario: Scenario, seed: int, trials: Trials) -> bool:
    """Whether the first episode at every point that was tried still gives the regret that it gave."""
    search = _Search(contender, scenario, seed, Trials(), math.inf)
    with suppress(Exception, SystemExit):
        return all(
            search.score(point, 1) == regrets[0] for point, regrets in trials.regrets.items() if regrets
        )
    return False


class _Search:
    def __init__(self, contender: Contender, scenario: Scenario, seed: int, so_far: Trials, deadline: float):
        self.contender, self.scenario, self.deadline = contender, scenario, deadline
        # A table pays the same under every seed, so it gets the same settings too. The seed then moves only
        # the scored runs, whose variation the intervals include.
        self.seed = 0 if scenario.windows else seed
        self.regrets = {point: list(values) for point, values in so_far.regrets.items()}
        self.space = list(contender.space.values())
        self.has_played = False
        cost = (scenario.horizon + 100) * max(1, (5 + scenario.n_arms) / 10)
        affordable = _FIRST_STEPS[contender.is_fast] / cost
        self.first_episodes = max(affordable, min(_FEWEST_EPISODES, 3 * affordable))
        # Runs through one table differ only in the agent's luck, so there are few of them.
        self.most_episodes = scenario.episode_limit(Stream.TUNING) or MAX_EPISODES
        self.first_episodes = min(self.first_episodes, self.most_episodes / 2**_LEVELS)
        self.reach = _GRID_POINTS.get(len(self.space), 3) // 2
        self.middle = np.sqrt([search.low * search.high for search in self.space])
        # The finest step along each setting, as a logarithm.
        self.step = np.log([search.high / search.low for search in self.space]) / (self.reach * 2**_LEVELS)

    def settings_at(self, point: Point) -> dict[str, Any]:
        named = zip(self.contender.space.items(), point, strict=True)
        return {name: int(value) if search.integer else value for (name, search), value in named}

    def best(self) -> Point:
        leaders = self._race(self._around([tuple(self.middle)], 0, self.reach), 0)
        for level in range(_LEVELS):
            leaders = self._climb(leaders if level else leaders[:1], [level], effort=level)
        # A setting that is rarely but badly wrong wins short races, so the last is long and wide.
        return self._climb(leaders[:1], [0, -1], effort=_LEVELS)[0]

    def _climb(self, centres: list[Point], levels: list[int], effort: int) -> list[Point]:
        """Race the centres' neighbours, and follow the winner for as long as it gains."""
        leaders = centres
        for _ in range(_MOST_MOVES):
            before = leaders[0]
            neighbours = [point for level in levels for point in self._around(centres, level, 1)]
            leaders = self._race([*leaders, *neighbours], effort)
            if leaders[0] in centres or not self._gains(leaders[0], before):
                break
            centres = leaders[:1]
        return leaders

    def _gains(self, point: Point, rival: Point) -> bool:
        shared = min(len(self.regrets[point]), len(self.regrets[rival]))
        return self.score(point, shared) < (1 - _LEAST_GAIN) * self.score(rival, shared)

    def _around(self, centres: list[Point], level: int, reach: int) -> list[Point]:
        """The level's grid about each centre. With many settings, only one moves at a time."""
        moves, size = range(-reach, reach + 1), len(self.space)
        offsets = np.array([move * axis for axis in np.eye(size) for move in moves])
        if len(moves) ** size <= _MOST_NEIGHBOURS:
            offsets = np.array(list(itertools.product(moves, repeat=size)))
        places = np.rint(np.log(np.array(centres) / self.middle) / self.step)
        grid = (places[:, None] + offsets * 2 ** (_LEVELS - 1 - level)).reshape(-1, size)
        return [tuple(map(_allowed, self.space, values)) for values in self.middle * np.exp(grid * self.step)]

    def _race(self, points: Iterable[Point], effort: int) -> list[Point]:
        """The best few, best first. Ties keep their order, so a flat objective ends the search."""
        field, episodes = list(dict.fromkeys(points)), self.first_episodes * 2**effort
        while True:
            field.sort(key=lambda point: self.score(point, min(math.ceil(episodes), self.most_episodes)))
            if len(field) <= _LEADERS:
                return field
            field, episodes = field[: max(_LEADERS, len(field) // 2)], 2 * episodes

    def score(self, point: Point, episodes: int) -> float:
        regrets = self.regrets.setdefault(point, [])
        while len(regrets) < episodes and math.inf not in regrets[-1:]:
            if self.has_played and monotonic() >= self.deadline:
                raise _OutOfTimeError
            self.has_played = True
            self._play(point, range(len(regrets), episodes), regrets)
        return math.fsum(regrets[:episodes])

    def _play(self, point: Point, episodes: range, regrets: list[float]) -> None:
        settings = self.settings_at(point)
        try:
            contender = self.contender.built(**settings)
        except ValueError:
            regrets.append(math.inf)  # The search went past what the agent accepts.
            return
        for played in contender.strides(self.scenario, self.seed, episodes, self.deadline, Stream.TUNING):
            regrets += played.columns[self.scenario.headline].tolist()


def _allowed(search: Search, value: float) -> float:
    """`value` within its limits, in three digits so that it can be typed again."""
    rounded = float(f"{value:.3g}")
    if search.integer:
        rounded = max(1, round(rounded))
    return float(min(max(rounded, search.floor), search.ceiling))
