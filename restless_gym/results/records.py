"""What is known about a comparison besides its numbers. These records are stored as JSON."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Staying:
    """Always playing these arms of a table: the pay-off per step in the first part, and each window's total.

    `earlier` has the first part's windows too, as batches' means.
    """

    arms: Sequence[int]
    first_payoff: float
    payoffs: Sequence[float]
    earlier: Sequence[float]


@dataclass(frozen=True, kw_only=True)
class Unbroken:
    """A table that was played unbroken, and the agent and arms that earned most before row `split`."""

    rows: int
    split: int
    minimize: bool
    agent: str
    first_payoff: float
    fixed: Staying
    #: The arms that earned most in the windows that were scored.
    fixed_in_hindsight: Staying
    #: As in `drift.Past`.
    persistence: float
    lead: Sequence[float]
    #: The share of the table's cells that equal the one above.
    repeats: float


@dataclass(frozen=True, kw_only=True)
class EnvInfo:
    """One problem. `independent` is False where episodes are neighbouring windows of one table.

    `horizon` is the number of steps that an episode's totals span.
    Envs that share a `sweep` are drawn in one panel, along their `sweep_value`.
    """

    label: str
    id: str
    horizon: int
    arm_names: Sequence[str]
    #: The names of the env's running regrets, and the one of them that ranks agents and gives scores.
    measures: Sequence[str]
    headline: str
    #: A sentence on each measure, for the report.
    meanings: Mapping[str, str] = field(default_factory=dict)
    #: The keywords that are drawn afresh in each episode.
    drawn: Sequence[str] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    notes: Sequence[str] = ()
    independent: bool = True
    sweep: str | None = None
    sweep_value: Any = None
    unbroken: Unbroken | None = None

    @property
    def totalled(self) -> tuple[str, ...]:
        return ("payoff", *self.measures, "regret_uniform")

    @property
    def headline_first(self) -> list[str]:
        return sorted(self.measures, key=lambda measure: measure != self.headline)


@dataclass(frozen=True, kw_only=True)
class Bound:
    """A proved limit on the mean of a measure, at those steps where its conditions hold."""

    name: str
    regret: str
    steps: Sequence[int]
    values: Sequence[float]


@dataclass(frozen=True, kw_only=True)
class AgentInfo:
    """One agent on one env. `settings` are those it ran with, tuned ones included."""

    env: str
    label: str
    knows: str = "nothing"
    trained: bool = False
    tuned: bool = False
    #: Where the paper gives this agent, such as "Algorithm 1".
    in_paper: str = ""
    settings: Mapping[str, Any] = field(default_factory=dict)
    notes: Sequence[str] = ()
    bounds: Sequence[Bound] = ()
    fingerprint: str = ""
    #: Whether its runs are one agent's plays of a table, and not several training runs.
    replayed: bool = False
    #: In unbroken play: its totals in the first part as batches' means, and whether it kept to fixed arms.
    earlier: Mapping[str, Sequence[float]] = field(default_factory=dict)
    stayed: bool = False


@dataclass(frozen=True, kw_only=True)
class Skipped:
    """An agent that does not apply to an env."""

    env: str
    agent: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class Failure:
    """An agent that raised. `episode` is None where it failed before playing.

    In unbroken play it numbers a run through the table, and `unit` says so.
    """

    env: str
    agent: str
    episode: int | None
    error: str
    traceback: str
    unit: str = "episode"


@dataclass(frozen=True, kw_only=True)
class RunInfo:
    """A whole comparison. `recipe` holds whatever else is needed to repeat it."""

    title: str
    seed: int
    envs: Sequence[EnvInfo]
    agents: Sequence[AgentInfo]
    skipped: Sequence[Skipped] = ()
    failures: Sequence[Failure] = ()
    versions: Mapping[str, str] = field(default_factory=dict)
    recipe: Mapping[str, Any] = field(default_factory=dict)

    @property
    def measures(self) -> list[str]:
        """Every measure that any env has."""
        return list(dict.fromkeys(measure for env in self.envs for measure in env.measures))

    def env(self, label: str) -> EnvInfo:
        return next(env for env in self.envs if env.label == label)

    def agents_on(self, env: str) -> dict[str, AgentInfo]:
        return {agent.label: agent for agent in self.agents if agent.env == env}


def plain(value: Any) -> Any:
    """`value` in the types that strict JSON has. A user's object is described by its repr."""
    if isinstance(value, RunInfo | EnvInfo | AgentInfo | Bound | Skipped | Failure | Unbroken | Staying):
        return {entry.name: plain(getattr(value, entry.name)) for entry in fields(value)}
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return repr(value)
