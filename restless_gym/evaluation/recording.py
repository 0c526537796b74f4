"""Finished jobs, written up as Results."""

import platform
from functools import cache
from importlib.metadata import version
from itertools import chain

import gymnasium
import numba
import numpy as np

from restless_gym.agents.problem import KNOWLEDGE
from restless_gym.evaluation.job import Job
from restless_gym.evaluation.plan import Row
from restless_gym.evaluation.suite import Case, Suite
from restless_gym.evaluation.tasks import checkpoints
from restless_gym.evaluation.unbroken_results import (
    chosen_row,
    outcomes_of,
    record_of,
    timeline_of,
    with_past,
)
from restless_gym.jit.noise import Stream, episode_keys
from restless_gym.results.outcomes import Outcome
from restless_gym.results.records import AgentInfo, Bound, EnvInfo, Failure, RunInfo, Skipped
from restless_gym.results.results import Results
from restless_gym.simulator.scenario import Scenario
from restless_gym.waiting import waiting


@waiting("summing up the results")
def results_of(suite: Suite, rows: list[Row], seed: int) -> Results:
    finished, skipped, failures = [], [], []
    for row in rows:
        env, agent = row.jobs[0].env, row.jobs[0].label
        unit = "run" if row.jobs[0].scenario.windows else "episode"
        if not (fault := row.fault):
            finished.append(row.jobs)
        elif fault.inapplicable and row.optional:
            skipped.append(Skipped(env=env, agent=agent, reason=fault.inapplicable))
        else:
            error, trace = fault.error, fault.traceback
            failures.append(
                Failure(env=env, agent=agent, episode=fault.episode, error=error, traceback=trace, unit=unit)
            )
    named = [pair for row in rows for pair in zip(row.entrant.sources, row.entrant.runs, strict=True)]
    tables: dict[str, list[list[Job]]] = {}
    for jobs in finished:
        if jobs[0].scenario.windows:
            tables.setdefault(jobs[0].env, []).append(jobs)
    chosen = {env: chosen_row(candidates) for env, candidates in tables.items()}
    info = RunInfo(
        title=suite.title,
        seed=seed,
        envs=[_env_info(case, chosen.get(case.label)) for case in suite.cases],
        agents=[_agent_info(jobs) for jobs in finished],
        skipped=skipped,
        failures=failures,
        versions=_versions(),
        recipe={
            "episodes": {row.jobs[0].env: row.jobs[0].scored for row in rows},
            "agents": {row.jobs[0].label: row.entrant.sources for row in rows},
            "models": {source: run.weights for source, run in named if run.weights},
            "suite": suite.content,
        },
    )
    played = [outcomes_of(jobs) if jobs[0].scenario.windows else map(_outcome, jobs) for jobs in finished]
    return Results(info, chain.from_iterable(played), [timeline_of(jobs) for jobs in chosen.values()])


@cache
def _versions() -> dict[str, str]:
    libraries = {module.__name__: module.__version__ for module in (gymnasium, numba, np)}
    return {"restless-gym": version("restless-gym"), "python": platform.python_version(), **libraries}


def drawn_keywords(scenario: Scenario, seed: int, episodes: int) -> dict[str, np.ndarray]:
    """What the law drew in each evaluation episode."""
    return scenario.process.drawn(episode_keys(seed, Stream.EVALUATION, np.arange(episodes)))


def _env_info(case: Case, chosen: list[Job] | None) -> EnvInfo:
    scenario, process = case.scenario, case.scenario.process
    return EnvInfo(
        label=case.label,
        id=scenario.env_id,
        horizon=scenario.horizon,
        arm_names=process.arm_names or [str(arm) for arm in range(scenario.n_arms)],
        measures=list(scenario.measures),
        headline=scenario.headline,
        meanings=dict(scenario.measures),
        drawn=list(drawn_keywords(scenario, 0, 1)),
        # A table given in memory is recorded by its digest.
        settings={
            key: repr(process) if key == "data" and hasattr(value, "__array__") else value
            for key, value in scenario.settings.items()
        },
        notes=chosen[0].scenario.process.notes if chosen else process.notes,
        independent=process.independent_episodes,
        sweep=case.sweep,
        sweep_value=case.sweep_value,
        unbroken=record_of(chosen) if chosen else None,
    )


def _agent_info(jobs: list[Job]) -> AgentInfo:
    first, alone = jobs[0], len(jobs) == 1
    agent = AgentInfo(
        env=first.env,
        label=first.label,
        knows=max((job.contender.agent.knows for job in jobs), key=KNOWLEDGE.index),
        trained=any(job.contender.agent.trained is True for job in jobs),
        in_paper=first.contender.agent.in_paper,
        tuned=first.trials is not None,
        settings=first.contender.settings if alone else {},
        notes=list(dict.fromkeys(note for job in jobs for note in job.tally.notes)),
        bounds=_bounds(first) if alone and first.contender.agent.in_paper else [],
        fingerprint=" ".join(job.identity for job in jobs).strip(),
    )
    return with_past(agent, jobs) if first.scenario.windows else agent


def _bounds(job: Job) -> list[Bound]:
    from restless_gym.envs.guarantees import paper_bounds  # It needs scipy, and few agents have a bound.

    steps = checkpoints(job.scenario.horizon).tolist()
    bounds = paper_bounds(job.scenario, job.contender.agent, steps).items()
    return [Bound(name=name, regret=regret, steps=steps, values=values) for regret, (name, values) in bounds]


def _outcome(job: Job) -> Outcome:
    tally, scenario = job.tally, job.scenario
    columns = tally.columns | drawn_keywords(scenario, job.seed, job.episodes)
    curves = dict(zip(scenario.measures, np.moveaxis(tally.curves(), -1, 0), strict=True))
    return Outcome(
        job.env, job.label, columns, checkpoints(scenario.horizon), curves, tally.pulls / job.episodes
    )
