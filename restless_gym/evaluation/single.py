"""One agent on one env, outside a comparison: step by step, or on tuning episodes."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from restless_gym.errors import InputError
from restless_gym.evaluation.comparison import planned
from restless_gym.evaluation.job import Job
from restless_gym.evaluation.plan import make_plan
from restless_gym.evaluation.suite import Case, Suite
from restless_gym.evaluation.tasks import perform
from restless_gym.evaluation.unbroken import columns_played, in_windows, law_of
from restless_gym.jit.noise import Stream
from restless_gym.limits import check_memory
from restless_gym.simulator.scenario import Scenario
from restless_gym.simulator.scorecard import Played
from restless_gym.waiting import waiting


def rollout(
    env_id: str,
    agent: Any,
    episodes: int | None = 10,
    seed: int = 0,
    env_kwargs: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """Every step of the episodes that `compare` plays with this agent and seed.

    The columns are `episode`, `step` (from 0), `arm` (the action), `payoff` and the env's running measures.
    Under a budget there is a row for each arm played. Of a table played unbroken, these are the scored
    windows of run 0, with the table's `row` and the arm's `name`.
    """
    suite, rows, seed = planned(env_id, [agent], episodes, seed, env_kwargs)
    if len(suite.cases) > 1 or len(rows) > 1 or len(rows[0].jobs) > 1:
        raise InputError("rollout plays one agent on one env; give an env id, and a single agent or model")
    (job,) = rows[0].jobs
    scenario = job.scenario.windows or job.scenario
    shape = (job.scored, scenario.horizon)
    size = 24 * (4 + len(scenario.measures)) * math.prod(shape) * scenario.played
    check_memory(f"a log of {math.prod(shape):,} steps", size, "ask for fewer episodes, or shorter ones")
    marks = np.arange(1, scenario.horizon + 1)
    if job.scenario.windows:
        played = _first_run(job, scenario, marks)
    else:
        played = _play(job, job.episodes, Stream.EVALUATION, marks)
    episode, step = np.indices(shape)
    measures = dict(zip(scenario.measures, np.moveaxis(played.curves, -1, 0), strict=True))
    columns = {"episode": episode, "step": step, **played.log, **measures}
    plays = played.log["arm"].size
    return pd.DataFrame({name: values.repeat(plays // values.size) for name, values in columns.items()})


def _first_run(job: Job, windows: Scenario, marks: np.ndarray) -> Played:
    """The scored windows of an unbroken run, logged with the table's rows and names."""
    run = _play(job, 1, Stream.EVALUATION, np.array([job.scenario.horizon]))
    trace = law_of(job.scenario).trace
    (columns,) = columns_played(job.scenario, job.seed, 0, run)
    played = in_windows(windows, columns[trace.split :], marks, logged=True)[: job.scored]
    rows = trace.split + np.arange(job.scored * len(marks))
    names = np.array(trace.arm_names, object)[columns[rows]]
    return replace(played, log=played.log | {"arm": run.log["arm"][0, rows], "row": rows, "name": names})


def tuning_regret(scenario: Scenario, agent: Any, seed: int, episodes: int) -> float:
    """The mean headline regret per step of anything that `compare` takes, on the tuning stream."""
    # Training plays a table in windows, and so must the baselines that it is measured against.
    scenario = replace(scenario, settings=scenario.settings | {"horizon": scenario.horizon})
    suite = Suite(scenario.env_id, [Case(scenario.env_id, scenario)], None)
    (job,) = make_plan(suite, [agent], 1, seed)[0].jobs
    return float(_play(job, episodes, Stream.TUNING).columns[scenario.headline].mean()) / scenario.horizon


@waiting("playing episodes")
def _play(job: Job, episodes: int, stream: Stream, steps: np.ndarray | None = None) -> Played:
    if job.contender.space and not job.fault:
        job.enter(perform(job.tasks()[0], job.scenario, job.contender, math.inf))
    if job.fault:
        raise InputError(f"{job.label} failed: {job.fault.error}\n{job.fault.traceback}".rstrip())
    strides = job.contender.strides(
        job.scenario, job.seed, range(episodes), math.inf, stream, steps, steps is not None
    )
    return Played.joined(list(strides))
