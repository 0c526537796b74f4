"""What an agent knows before an episode."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from restless_gym.checks import flag, one_of, real_array, whole_number
from restless_gym.errors import InputError, NotApplicableError
from restless_gym.limits import MAX_ARMS, MAX_HORIZON

if TYPE_CHECKING:
    from restless_gym.processes.base import Process
    from restless_gym.processes.reactive.arms import Arms
    from restless_gym.processes.reactive.process import ReactingArms

KNOWLEDGE = ("nothing", "bounds", "model")
_RULES = ("n_arms", "horizon", "payoff_range", "budget", "calibrated", "n_states", "start")
_BOUNDS = ("phi_sum", "c", "alpha", "delta", "provenance")


@dataclass(frozen=True)
class Problem:
    """An episode's facts, in three tiers. An agent's `knows` says how many it gets."""

    # "nothing"
    n_arms: int
    horizon: int
    payoff_range: tuple[float, float] | None = None
    # "bounds": the paper's inputs, None where they do not apply
    phi_sum: float | None = None
    c: float | None = None
    alpha: float | None = None
    delta: float | None = None
    #: For each of those four: "exact", "upper bound", "estimate", or why it is None.
    provenance: Mapping[str, str] = field(default_factory=dict, compare=False)
    # "model": the arms' law in this episode, after the arms are permuted
    process: Process | None = None
    # In every tier
    #: How many arms are played at each step, by priorities. With None, one is, by its number.
    budget: int | None = field(default=None, kw_only=True)
    #: Whether pay-offs are sure to stay in `payoff_range`, or with no range to have a deviation of about 1.
    #: If not, the baselines learn their unit and level in play.
    calibrated: bool = field(default=False, kw_only=True)
    #: For arms that react: how many states each has, and those in which they begin.
    n_states: int | None = field(default=None, kw_only=True)
    start: np.ndarray | None = field(default=None, kw_only=True, compare=False)
    #: Where the law is drawn: what holds in every episode, since this one's range would betray the draw.
    _undrawn: Problem | None = field(default=None, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "n_arms", whole_number("n_arms", self.n_arms, 1, MAX_ARMS))
        object.__setattr__(self, "horizon", whole_number("horizon", self.horizon, 1, MAX_HORIZON))
        object.__setattr__(self, "calibrated", flag("calibrated", self.calibrated))
        if self.budget is not None:
            object.__setattr__(self, "budget", whole_number("budget", self.budget, 1, self.n_arms))
        if self.payoff_range is not None:
            ends = real_array("payoff_range", self.payoff_range, 1).tolist()
            if len(ends) != 2 or ends[0] > ends[1]:
                raise InputError(f"payoff_range is {self.payoff_range!r}; give (lowest, highest), or None")
            object.__setattr__(self, "payoff_range", tuple(ends))
        if self.process is not None and self.process.n_arms != self.n_arms:
            raise InputError(
                f"n_arms is {self.n_arms} but the process has {self.process.n_arms}; make them equal"
            )

    @property
    def means(self) -> np.ndarray:
        """The arms' stationary means, for an agent that knows the model."""
        if self.process is None:
            raise NotApplicableError(
                'this problem does not hold the arms\' law; declare knows = "model" on the agent, '
                "and use env.unwrapped.problem or Problem(process=...)"
            )
        if self.n_states:
            raise NotApplicableError("arms that react have no stationary means; see problem.rewards")
        return self.process.means

    @property
    def arms(self) -> Arms:
        """Arms that react, for an agent that knows the model: sparse, and held once where they are alike."""
        if self.process is None or not self.n_states:
            raise NotApplicableError(
                "this problem holds no transitions and rewards; use an env whose arms react, "
                'and declare knows = "model" on the agent'
            )
        return cast("ReactingArms", self.process).arms

    @cached_property
    def transitions(self) -> np.ndarray:
        """`[arm, action, state, next]`, where action 0 rests and 1 plays."""
        dense = self.arms.transitions.dense()
        return np.broadcast_to(dense, (self.n_arms, *dense.shape[1:]))

    @property
    def rewards(self) -> np.ndarray:
        """`[arm, action, state]`."""
        return np.broadcast_to(self.arms.rewards, (self.n_arms, *self.arms.rewards.shape[1:]))

    def known_to(self, knows: str) -> Problem:
        """No more than an agent that knows "nothing", "bounds" or the "model" may see."""
        if one_of("knows", knows, KNOWLEDGE) == "model":
            return self
        if knows == "nothing" and self._undrawn:
            return self._undrawn
        names = _RULES + _BOUNDS if knows == "bounds" else _RULES
        return Problem(**{name: getattr(self, name) for name in names})


class _ProblemOfProcess(Problem):
    """Works out the paper's inputs when they are first read, which most agents never do."""

    @cached_property
    def _inputs(self) -> object:
        from restless_gym.theory import paper_inputs  # Stepping an env needs none of the theory.

        return paper_inputs(cast("Process", self.process))

    def __repr__(self) -> str:
        return super().__repr__().replace(type(self).__name__, Problem.__name__, 1)


class _Input(NamedTuple):
    name: str

    def __get__(self, problem: _ProblemOfProcess | None, kind: type) -> object:
        return problem and getattr(problem._inputs, self.name)


for _name in _BOUNDS:
    setattr(_ProblemOfProcess, _name, _Input(_name))


def problem_of(
    process: Process,
    horizon: int,
    bounded: Problem | None = None,
    budget: int | None = None,
    permuted: Process | None = None,
) -> Problem:
    """All that can be known of `process`, with the paper's inputs from `bounded` if given.

    `permuted` is the law as the agent meets it. This runs once an episode, so it skips the checks.
    """
    problem = object.__new__(_ProblemOfProcess)
    vars(problem).update({"_inputs": bounded} if bounded else {})
    vars(problem).update(
        n_arms=process.n_arms,
        horizon=horizon,
        payoff_range=process.payoff_range,
        process=process if permuted is None else permuted,
        budget=budget,
        calibrated=process.calibrated(),
    )
    return problem
