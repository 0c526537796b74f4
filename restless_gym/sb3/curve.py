"""The learning curve. Each point plays whole tuning episodes as `compare` would, at the env's horizon.

Training's own episodes flatter: they may be shorter, and a brief run sees only their first steps.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm

from restless_gym.jit.noise import Stream
from restless_gym.results.intervals import estimate
from restless_gym.sb3.budget_recipes import step_cost
from restless_gym.sb3.playing import ModelPlayer
from restless_gym.simulator.rollout import roll_out
from restless_gym.simulator.scenario import Scenario
from restless_gym.waiting import waiting

#: Every run and baseline plays the same tuning episodes, so that their figures differ by play alone.
CURVE_SEED = 0
_STEPS_A_POINT = 128_000
_FEWEST_EPISODES, _MOST_EPISODES = 16, 256
_MOST_POINTS = 20
_SHARE_OF_TIME = 0.13
# A short run gives a larger share, for this many points.
_FEW_POINTS, _LARGEST_SHARE = 4, 0.3
# The last point is taken even where it costs more than the run, up to the time of this many training steps.
_ALWAYS_AFFORDABLE = 2_000_000


class Point(NamedTuple):
    """The headline regret a step after so many steps, and half the width of its 95% interval."""

    steps: int
    regret: float
    margin: float

    def __str__(self) -> str:
        return f"{self.regret:.3g}" + (f" ± {self.margin:.2g}" if np.isfinite(self.margin) else "")


class StoppedError(Exception):
    """The run was asked to stop in the middle of a measurement."""


def _weight(scenario: Scenario) -> float:
    """How many steps of a plain env one step counts for. Under a budget it reveals more, and costs more."""
    return step_cost(scenario) / 2 if scenario.budget else 1


def curve_episodes(scenario: Scenario) -> int:
    wanted = int(
        np.clip(_STEPS_A_POINT / _weight(scenario) / scenario.horizon, _FEWEST_EPISODES, _MOST_EPISODES)
    )
    limit = scenario.episode_limit(Stream.TUNING)
    return wanted if limit is None else min(wanted, limit)


def curve_marks(scenario: Scenario, steps: int) -> list[int]:
    """When to measure in a run of `steps`: as often as is cheap, and most often early in the run."""
    # In the time of a training step. A step of play has a fixed cost, and a smaller one for each episode.
    cost = scenario.horizon * (24 + curve_episodes(scenario) / 8)
    affordable = _ALWAYS_AFFORDABLE
    if scenario.budget:
        cost = scenario.horizon * (400 / step_cost(scenario) + curve_episodes(scenario) / 5)
        affordable = 10 * _ALWAYS_AFFORDABLE // step_cost(scenario)
    if cost > max(steps, affordable) or not curve_episodes(scenario):
        return []
    few = np.clip(_LARGEST_SHARE * steps / cost, 1, _FEW_POINTS)
    points = int(np.clip(_SHARE_OF_TIME * steps / cost, few, _MOST_POINTS))
    return [steps * point**2 // points**2 for point in range(1, points + 1)]


@waiting("playing the model, for its learning curve")
def measured(model: BaseAlgorithm, scenario: Scenario, stopping: Callable[[], bool]) -> Point:
    player, episodes = _Stoppable(model), curve_episodes(scenario)
    player.episodes_at_once, player.stopping = episodes, stopping
    played = roll_out(scenario, player, CURVE_SEED, range(episodes), Stream.TUNING)
    rates = played.columns[scenario.headline] / scenario.horizon
    found = estimate(rates[None], independent=scenario.process.independent_episodes)
    return Point(model.num_timesteps, float(found.mean), float(found.margin))


def learning_curve(model: BaseAlgorithm) -> list[Point]:
    """The points that `train` measured, which are saved with the model."""
    # Release 0.1.0 stored figures from training episodes under "curve". They are no points of this kind.
    return [Point(*point) for point in vars(model).get("restless_run", {}).get("tuning_curve", [])]


class _Stoppable(ModelPlayer):
    stopping: Callable[[], bool]

    def act(self, obs: np.ndarray) -> np.ndarray:
        if self.stopping():
            raise StoppedError
        return super().act(obs)
