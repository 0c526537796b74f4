"""All that fixes the episodes of one env."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from restless_gym.agents.problem import KNOWLEDGE, Problem, problem_of
from restless_gym.checks import one_of
from restless_gym.errors import InputError
from restless_gym.jit.noise import Stream
from restless_gym.processes.base import Process
from restless_gym.simulator.measures import MEASURES, REACTING_MEASURES

if TYPE_CHECKING:
    from restless_gym.processes.reactive.process import ReactingArms


@dataclass(frozen=True)
class Scenario:
    """All that fixes an env's law, observations and rewards."""

    env_id: str
    #: The keywords as the user gave them.
    settings: dict[str, Any]
    process: Process
    horizon: int
    shuffle: bool
    mean_range: tuple[float, float] | None
    observation: str
    history: int
    reward: str
    ending: str
    #: How many arms are played at each step, by priorities. With None, one is, by its number.
    budget: int | None = None
    #: Whether the process is a ReactingArms.
    reacts: bool = False
    #: Where an episode is an unbroken run through a table: the same env in the windows that are scored.
    windows: "Scenario | None" = None

    @property
    def n_arms(self) -> int:
        return self.process.n_arms

    @property
    def played(self) -> int:
        return self.budget or 1

    @property
    def reacting(self) -> "ReactingArms":
        return cast("ReactingArms", self.process)

    @property
    def step_values(self) -> int:
        """How many numbers a block of play holds for each step of an episode."""
        return self.played if self.reacts else self.n_arms

    @cached_property
    def known_values(self) -> dict[tuple[bytes, bool], list[float]]:
        """For bounds.py."""
        return {}

    @property
    def measures(self) -> Mapping[str, str]:
        """The names and meanings of the running regrets, in the order of the ledger's first columns."""
        return REACTING_MEASURES if self.reacts else MEASURES

    @property
    def headline(self) -> str:
        """The measure that agents are ranked and tuned by."""
        return "regret_bound" if self.reacts else "regret_hindsight"

    def paying_payoffs(self) -> "Scenario":
        """This scenario with the raw pay-off as its reward, as evaluation needs."""
        return self if self.reward == "payoff" else replace(self, reward="payoff")

    def episode_limit(self, stream: Stream) -> int | None:
        return self.process.episode_limit(stream, self.horizon)

    def check_episodes(self, stream: Stream, count: int) -> None:
        """Refuse more episodes than the stream holds, as a recorded table's must."""
        limit = self.episode_limit(stream)
        if limit is not None and count > limit:
            raise InputError(
                f"the data holds {limit:,} {stream.name.lower()} episodes of {self.horizon:,} steps, and "
                f"{count:,} are needed; ask for fewer episodes, or a shorter horizon"
            )

    def problem(self, knows: str, key: np.ndarray, order: np.ndarray, means: np.ndarray) -> Problem:
        """What an agent knows of the episode with this noise key. `means` are in the process's order."""
        if self.reacts:
            return self._reacting_problem(knows, key, order, means)
        if knows == "nothing":
            return self._bare_problem
        law = self.process.law_of(key)
        bounded = self._whole_problem if law is self.process and self.mean_range is None else None
        if one_of("knows", knows, KNOWLEDGE) == "bounds" and bounded:
            return self.bounded_problem
        permuted = law.dealt(
            order, (np.asarray(law.means, float) if self.mean_range is None else means)[order]
        )
        problem = problem_of(law, self.horizon, bounded, self.budget, permuted=permuted)
        if law is not self.process:
            vars(problem).update(_undrawn=self._bare_problem)
        return problem.known_to(knows)

    def _reacting_problem(self, knows: str, key: np.ndarray, order: np.ndarray, means: np.ndarray) -> Problem:
        law, problem = self.reacting, object.__new__(Problem)
        start = law.starts(key[None])[0].take(order)
        vars(problem).update(vars(self._bare_problem), n_states=law.arms.n_states, start=start)
        if one_of("knows", knows, KNOWLEDGE) == "model":
            vars(problem).update(process=law.law_of(key).dealt(order, means))
        return problem

    @cached_property
    def _whole_problem(self) -> Problem:
        return problem_of(self.process, self.horizon, budget=self.budget)

    @cached_property
    def _bare_problem(self) -> Problem:
        return self._whole_problem.known_to("nothing")

    @cached_property
    def bounded_problem(self) -> Problem:
        return self._whole_problem.known_to("bounds")
