"""A task is about a second of work, which any worker can do."""

import threading
import traceback
from dataclasses import dataclass
from time import monotonic

import numpy as np

from restless_gym.agents.user_code import one_line
from restless_gym.errors import NotApplicableError
from restless_gym.evaluation.contender import Contender, group_end
from restless_gym.evaluation.tuning import Trials, tune
from restless_gym.evaluation.unbroken import as_tuned, scored
from restless_gym.simulator.players import group_size
from restless_gym.simulator.scenario import Scenario
from restless_gym.simulator.scorecard import Played

TASK_SECONDS = 1.0
CHECKPOINTS = 40
_MOST_VALUES = 2**19  # in one task's result
# Play seeds the global generators, so a worker's threads must take turns.
_ONE_AT_A_TIME = threading.RLock()


def checkpoints(horizon: int) -> np.ndarray:
    """The step counts at which curves are recorded, ending at the horizon."""
    return np.unique(-(-np.arange(1, CHECKPOINTS + 1) * horizon // CHECKPOINTS))


@dataclass(frozen=True)
class Task:
    """Play the first of `episodes` or, given `trials`, carry a tuning on."""

    seed: int
    episodes: range = range(0)
    trials: Trials | None = None


@dataclass(frozen=True)
class Fault:
    """An exception as text, since the exception itself may not survive the way back from a worker."""

    error: str
    traceback: str = ""
    episode: int | None = None
    #: Why the agent does not apply, if that is the fault.
    inapplicable: str = ""

    @classmethod
    def of(cls, error: BaseException, episode: int | None = None) -> "Fault":
        reason = str(error) if isinstance(error, NotApplicableError) else ""
        return cls(one_line(error), "".join(traceback.format_exception(error)), episode, reason)


@dataclass(frozen=True)
class Done:
    """What came of a task. Episodes that were played before a fault still count."""

    start: int = 0
    played: Played | None = None
    trials: Trials | None = None
    fault: Fault | None = None


def perform(task: Task, scenario: Scenario, contender: Contender, seconds: float | None = None) -> Done:
    parts: list[Played] = []
    fault, start, marks = None, task.episodes.start, checkpoints((scenario.windows or scenario).horizon)
    with _ONE_AT_A_TIME:
        deadline = monotonic() + (TASK_SECONDS if seconds is None else seconds)
        try:
            if task.trials:
                return Done(trials=tune(contender, as_tuned(scenario), task.seed, task.trials, deadline))
            group = group_size(contender.agent, scenario)
            most = _MOST_VALUES // (len(scenario.measures) * len(marks) + scenario.n_arms)
            episodes = range(start, min(task.episodes.stop, group_end(start + most + 1, group)))
            if scenario.windows:
                for runs in contender.strides(scenario, task.seed, episodes, deadline, logged=True):
                    parts.append(scored(scenario, task.seed, start + sum(map(len, parts)), runs, marks))
            else:
                for played in contender.strides(scenario, task.seed, episodes, deadline, checkpoints=marks):
                    parts.append(played)
        except (Exception, SystemExit) as error:
            episode = vars(error).get("episode", start + sum(map(len, parts)))
            fault = Fault.of(error, None if task.trials else episode)
    return Done(start, Played.joined(parts) if parts else None, fault=fault)
