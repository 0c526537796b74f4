"""`compare`: agents on the same pay-offs, ranked by regret."""

import os
import reprlib
import warnings
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from restless_gym.checks import flag, whole_number
from restless_gym.errors import InputError
from restless_gym.evaluation.journal import Journal
from restless_gym.evaluation.plan import Row, make_plan
from restless_gym.evaluation.progress import Progress
from restless_gym.evaluation.recording import results_of
from restless_gym.evaluation.running import Run
from restless_gym.evaluation.suite import Suite, read_target
from restless_gym.evaluation.workers import Processes, Workers
from restless_gym.limits import MAX_EPISODES, MAX_SEED
from restless_gym.results.records import Failure
from restless_gym.results.results import Results
from restless_gym.waiting import waiting

MAX_WORKERS = 1_024

Target = str | os.PathLike[str] | Mapping[str, Any] | Sequence[Any]


def compare(
    target: Target,
    agents: Any = None,
    episodes: int | None = None,
    seed: int | None = None,
    *,
    env_kwargs: Mapping[str, Any] | None = None,
    workers: int = 1,
    scheduler: Any = None,
    out: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> Results:
    """Play every agent on the same episodes of `target`, and rank them by regret.

    `target` is an env id or a suite. A suite is given by its built-in name, as a TOML file, as a dict with
    that file's keys, or as a plain list of envs. `env_kwargs` are the keywords of every env.

    `agents` is a list, or a dict by label. By default, all the baselines that apply are played. On a suite,
    yours are added to its own. Each agent is one of these:

    - a name with any settings, such as "d-ucb,memory=64" or "d-ucb,tuned";
    - an Agent or BatchAgent, its class, or "file.py:Class" or "module:Class";
    - a model with `predict`, or the path of a saved .zip file;
    - under a label, a list of one method's training runs, which share a row of the results.

    `episodes` and `seed` default to the suite's, or else to 200 and 0. `workers` is the number of processes
    on this machine, and `scheduler` is a Dask scheduler's address or a Client. Neither changes any result.
    With `out`, work is saved in that folder as it goes, and the same call later does only what is missing.

    A recorded table with no `horizon` is played unbroken, and `episodes` counts the windows that are scored.

    An agent that raises gives a warning and is listed in `results.info.failures`, while the others finish.
    If none finishes, the failure is raised as an InputError.
    """
    with waiting("comparing the agents" if flag("progress", progress) else None):
        results = run_plan(
            *planned(target, agents, episodes, seed, env_kwargs), workers, scheduler, out, progress
        )
    reports = [failure_report(failure) for failure in results.info.failures]
    if reports and not results.info.agents:
        raise InputError(reports[0])
    for report in reports:
        warnings.warn(report, RuntimeWarning, stacklevel=2)
    return results


def failure_report(failure: Failure) -> str:
    when = (
        f"before its first {failure.unit}"
        if failure.episode is None
        else f"in {failure.unit} {failure.episode}"
    )
    return f"{failure.agent} failed on {failure.env}, {when}: {failure.error}\n{failure.traceback}".rstrip()


def planned(
    target: Target, agents: Any, episodes: int | None, seed: int | None, env_kwargs: Mapping[str, Any] | None
) -> tuple[Suite, list[Row], int]:
    """The envs, the rows to fill, and the seed."""
    if episodes is not None:
        whole_number("episodes", episodes, 1, MAX_EPISODES)
    keywords = {} if env_kwargs is None else env_kwargs
    if not isinstance(keywords, Mapping) or not all(isinstance(key, str) for key in keywords):
        raise InputError(f"env_kwargs is {reprlib.repr(keywords)}; give a dict, such as {{'n_arms': 10}}")
    suite = read_target(target, keywords)
    seed = whole_number("seed", suite.seed if seed is None else seed, 0, MAX_SEED)
    return suite, make_plan(suite, agents, episodes, seed), seed


def run_plan(
    suite: Suite, rows: list[Row], seed: int, workers: int, scheduler: Any, out: Any, shown: bool
) -> Results:
    """Restore, run and store. Failures are left in the results for the caller to report."""
    if not isinstance(out, str | os.PathLike | None):
        raise InputError(f"out is {reprlib.repr(out)}; give a folder's path")
    jobs = [job for row in rows if not row.fault for job in row.jobs]
    with ExitStack() as stack:
        progress = stack.enter_context(closing(Progress(shown)))
        if others := _workers(whole_number("workers", workers, 1, MAX_WORKERS), scheduler):
            stack.callback(others.close)
        journal = None if out is None else stack.enter_context(Journal(Path(out).expanduser(), progress.say))
        if journal:
            with waiting("checking the saved work"):
                for job in jobs:
                    journal.restore(job)
        progress.begin(jobs)
        Run(others, progress, journal).finish(jobs)
        results = results_of(suite, rows, seed)
        if journal:
            journal.publish(results)
    return results


def _workers(count: int, scheduler: Any) -> Workers | None:
    if scheduler is None:
        return Processes(count) if count > 1 else None
    if count > 1:
        raise InputError("a scheduler brings its own workers; give workers or scheduler, not both")
    from restless_gym.evaluation.cluster import Cluster

    return Cluster(scheduler)
