"""Who plays what. Every mistake that can be found before any work is found here."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from restless_gym.agents.base import BatchAgent
from restless_gym.agents.lookup import agent_names, look_up
from restless_gym.agents.pair import CompiledAgent
from restless_gym.agents.reacting import is_written_for
from restless_gym.checks import whole_number
from restless_gym.errors import InputError, NotApplicableError
from restless_gym.evaluation.contender import Contender
from restless_gym.evaluation.entrants import Entrant, free_label, read_entrants
from restless_gym.evaluation.job import Job
from restless_gym.evaluation.suite import Case, Suite, within
from restless_gym.evaluation.tally import CURVE_GROUPS
from restless_gym.evaluation.tasks import CHECKPOINTS, Fault
from restless_gym.evaluation.unbroken import as_compared
from restless_gym.jit.noise import Stream, episode_keys
from restless_gym.limits import MAX_EPISODES, check_memory
from restless_gym.processes.trace.unbroken import RUNS
from restless_gym.simulator.bounds import check_bounds
from restless_gym.simulator.episodes import Episodes
from restless_gym.simulator.scenario import Scenario
from restless_gym.waiting import waiting

DEFAULT_EPISODES = 200
MAX_PAYOFFS = 10**13  # for one agent on one env: about a day of one core
_VARIANTS = {"sweep-commit": "m=best"}
# A verdict on a table needs strong candidates. The strongest are tuned whatever its size.
_STRONGEST = ("recency", "d-ucb", "d-thompson")
_TUNED = (*_STRONGEST, "sw-ucb")
_OTHER_CLASSICS = ("sw-ucb", "glr-ucb", "exp3s", "epsilon-greedy", "ucb1")
_QUICK_TO_TUNE = 200_000  # steps times arms
_FEW_STATES = 5
_LOG_BYTES = 64  # for each arm played in an unbroken run, while it is scored
_ROW_BYTES = 200  # an episode's totals, in the tally and in the tables made from it


@dataclass(frozen=True)
class Row:
    """One entrant on one env: a job for each of its runs."""

    entrant: Entrant
    jobs: list[Job]
    #: Whether an agent that does not apply is left out, rather than an error.
    optional: bool

    @property
    def fault(self) -> Fault | None:
        return next((job.fault for job in self.jobs if job.fault), None)


@waiting("preparing the agents")
def make_plan(suite: Suite, agents: Any, episodes: int | None, seed: int) -> list[Row]:
    """On envs alone, `agents` replace the baselines. On a suite, they join its own."""
    asked = [] if agents is None else read_entrants(agents)
    if suite.content is None and agents is not None and not asked:
        raise InputError("the list of agents is empty; name some, or leave it out to run the baselines")
    with_baselines = suite.entrants is None and (suite.content is not None or not asked)
    optional = suite.content is not None or len(suite.cases) > 1 or not asked
    baseline, rows = cache(read_entrants), []
    with within(suite.source):
        for case in suite.cases:
            scenario = as_compared(case.scenario)
            own = [*(suite.entrants or []), *case.entrants]
            if with_baselines:
                own += [entrant for name in _baseline_names(scenario) for entrant in baseline(name)]
            if not own + asked:
                raise InputError(f"it names no agents for {case.label}; list some, or add one with -a")
            count = _episodes(case, episodes)
            if scenario.reacts:
                check_bounds(scenario)
            for label, entrant in _together(own, asked).items():
                runs = enumerate(entrant.runs)
                jobs = [Job(case.label, label, run, scenario, one, count, seed) for run, one in runs]
                rows.append(Row(entrant, [_prepared(job, optional) for job in jobs], optional))
    for entrant in asked:
        reasons = [row.fault and row.fault.inapplicable for row in rows if row.entrant is entrant]
        if reasons and all(reasons):
            raise NotApplicableError(f"{entrant.label} applies to none of the suite's envs: {reasons[0]}")
    size = sum(_result_bytes(job) for row in rows if not row.fault for job in row.jobs)
    check_memory("the results", size, "ask for fewer episodes, agents or envs")
    return rows


def _together(own: list[Entrant], asked: list[Entrant]) -> dict[str, Entrant]:
    """By distinct labels. A class that is named twice in the same words is played once."""

    def words(one: Entrant) -> tuple[object, ...]:
        return one.label, one.sources, *(run.kind if run.agent is None else run for run in one.runs)

    once = {words(one): one for one in own}
    extra = [one for one in asked if words(one) not in once]
    labelled: dict[str, Entrant] = {}
    for entrant in [*once.values(), *extra]:
        labelled[free_label(entrant.label, labelled)] = entrant
    return labelled


def _baseline_names(scenario: Scenario) -> Iterator[str]:
    quick = scenario.horizon * scenario.n_arms <= _QUICK_TO_TUNE
    tuned = _STRONGEST + _OTHER_CLASSICS * quick if scenario.windows else _TUNED * quick
    for name in agent_names():
        if _is_slow(name, scenario) or not is_written_for(look_up(name).found, scenario.reacts):
            continue
        yield name
        if name in _VARIANTS:
            yield f"{name},{_VARIANTS[name]}"
        if name in tuned:
            yield f"{name},tuned"


def _is_slow(name: str, scenario: Scenario) -> bool:
    """Two agents solve a model at every step, and play unasked only where that is quick."""
    if not scenario.reacts or name not in ("lp-update", "whittle-thompson"):
        return False
    law = scenario.reacting
    return law.arms.n_states > _FEW_STATES or (name == "lp-update" and not law.alike)


def _episodes(case: Case, asked: int | None) -> int:
    """A recorded table is played whole, unless a number is given."""
    scenario, count = case.scenario, case.episodes if asked is None else asked
    if count is None:
        limit = scenario.episode_limit(Stream.EVALUATION)
        count = DEFAULT_EPISODES if limit is None else min(limit, MAX_EPISODES)
    count = whole_number("episodes", count, 1, MAX_EPISODES)
    scenario.check_episodes(Stream.EVALUATION, count)
    if (payoffs := count * scenario.horizon * scenario.n_arms) > MAX_PAYOFFS:
        raise InputError(
            f"{count:,} episodes of {case.label} hold {payoffs:.1e} pay-offs, past the limit of "
            f"{MAX_PAYOFFS:.0e}; ask for fewer episodes, steps or arms"
        )
    return count


def _prepared(job: Job, optional: bool) -> Job:
    """The job with its agent built. A model or a compiled agent that does not apply says so now."""
    entered, fault = job.entered, None
    try:
        built = _specimen(entered)
        job.entered = entered if entered.space else built
        if built.trained:
            job.scenario = built.agent.scenario_for(job.scenario)
        elif isinstance(built.agent, CompiledAgent):
            first = Episodes(job.scenario, episode_keys(0, Stream.TUNING, 0))
            with built.imports():
                copy.copy(built.agent).begin(first.problem(0, built.agent.knows), first.keys[0])
    except InputError as error:
        if not (optional and (isinstance(error, NotApplicableError) or entered.trained)):
            raise type(error)(f"{job.label} on {job.env}: {error}") from error
        fault = Fault(str(error), inapplicable=str(error))
    except (Exception, SystemExit) as error:
        fault = Fault.of(error)
    if job.scenario.windows and not fault:
        at_once = RUNS if issubclass(entered.kind, BatchAgent) else 1
        size = _LOG_BYTES * at_once * job.scenario.horizon * job.scenario.played
        check_memory(f"the log of {job.label}'s play of {job.env}", size, "give a horizon, or fewer rows")
    job.restart()
    job.fault = fault
    return job


def _specimen(contender: Contender) -> Contender:
    """Built with the middle of each search, since a constructor may refuse the ends."""
    middles = {name: (search.low * search.high) ** 0.5 for name, search in contender.space.items()}
    whole = {name: round(middles[name]) for name, search in contender.space.items() if search.integer}
    return contender.built(**middles | whole)


def _result_bytes(job: Job) -> int:
    curves = 8 * len(job.scenario.measures) * CHECKPOINTS * min(job.episodes, CURVE_GROUPS)
    windows = job.scored if job.scenario.windows else 1
    return windows * (_ROW_BYTES * (job.episodes + job.scenario.n_arms) + curves)
