"""What people read: titled tables of rounded numbers with their notes, before any markup."""

import re
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from restless_gym.report.rounding import with_margins
from restless_gym.report.verdict import verdict_text
from restless_gym.results.intervals import FEWEST_EPISODES, FEWEST_WINDOWS, independent_units, with_interval
from restless_gym.results.records import EnvInfo, RunInfo, plain
from restless_gym.results.results import Results
from restless_gym.results.verdicts import Verdict

#: Printed tables and curves have room for this many measures: the headline, then the others in order.
MEASURES_SHOWN = 2
PAPER_MARK = "\N{DAGGER}"
RELIABLE_EPISODES = 30
RELIABLE_RUNS = 5
SLOW_DRIFT = 0.4
KEY = (
    "Regrets are means per step (lower is better), ± gives a 95% interval, and scores run from 0 (uniform "
    "play) to 1 (no regret). The rank is 1 plus the number of agents shown to be better by paired tests, "
    "with Holm's correction."
)


@dataclass(frozen=True)
class Column:
    heading: str
    cells: Sequence[str]
    numeric: bool = False
    #: "bold" or "italic", by row.
    emphasis: Mapping[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Section:
    """A table with a row for each agent. It has no columns if nobody finished."""

    title: str
    detail: str
    columns: Sequence[Column]
    notes: Sequence[str]
    #: On a table played unbroken: the finding in a few words, and what it rests on.
    verdict: tuple[str, str] | None = None

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*(column.cells for column in self.columns), strict=True))


def one_line(text: str) -> str:
    """Line breaks and terminal escapes, written out."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", lambda match: repr(match[0])[1:-1], text)


def title_of(measure: str) -> str:
    """In words: "regret_best_mean" is "best-mean regret"."""
    kind, _, against = measure.partition("_")
    return f"{against.replace('_', '-')} {kind}".strip()


def headline_title(envs: Iterable[EnvInfo]) -> str:
    titles = {title_of(env.headline) for env in envs}
    return titles.pop() if len(titles) == 1 else "regret"


def sections(results: Results) -> list[Section]:
    """A section for each env and, for a suite, one for the aggregate, which comes last."""
    by_env = env_sections(results)
    if len(by_env) < 2:
        return by_env
    return [*by_env, overall_section(results.info, results.summary(), results.overall())]


def training_runs(results: Results) -> pd.DataFrame:
    """The runs of rows that have several, but for one agent's plays of a table."""
    info, runs = results.info, results.runs()
    counted = [(own.env, own.label) for own in info.agents if not own.replayed]
    return runs[
        runs.duplicated(["env", "agent"], keep=False) & runs.set_index(["env", "agent"]).index.isin(counted)
    ]


def env_sections(results: Results, most_measures: int | None = MEASURES_SHOWN) -> list[Section]:
    info, tables = results.info, (results.summary(), training_runs(results), results.gains())
    verdicts = {row.env: Verdict(*row) for row in results.verdict().itertuples(index=False)}
    found = []
    for env in info.envs:
        rows, runs, gains = (table[table["env"] == env.label] for table in tables)
        verdict = verdict_text(verdicts[env.label], env.unbroken) if env.unbroken else None
        found.append(replace(_env_section(info, env, rows, runs, gains, most_measures), verdict=verdict))
    return found


def _env_section(
    info: RunInfo,
    env: EnvInfo,
    rows: pd.DataFrame,
    runs: pd.DataFrame,
    gains: pd.DataFrame,
    most_measures: int | None,
) -> Section:
    detail = f"{count(len(env.arm_names), 'arm')}, {count(env.horizon, 'step')}"
    if rows.empty:
        return Section(env.label, detail, [], [*env.notes, *_absences(info, env)])
    episodes = int(rows["episodes"].iloc[0])
    regrets = rows[with_interval(*env.measures)] / env.horizon
    # On a table the other regrets mostly follow the common level, and the gain says more.
    measures = env.headline_first[: 1 if env.unbroken else most_measures]
    figures = {title_of(measure): with_margins(regrets, measure) for measure in measures}
    if env.unbroken:
        figures[f"{'saving' if env.unbroken.minimize else 'gain'} over fixed"] = with_margins(gains, "gain")
    figures["score"] = with_margins(rows, "score", most_decimals=3)
    columns = [*_who(info, rows, rows), *(Column(*figure, numeric=True) for figure in figures.items())]
    notes = [
        *_winner(rows, env.headline, env.unbroken is not None),
        *paper_note(info, rows["agent"]),
        *_cautions(env, episodes, rows),
        *env.notes,
        *_agent_notes(info, env, rows),
        *_run_notes(env, runs),
        *_absences(info, env),
    ]
    detail += f", {count(episodes, 'episode')}"
    if env.unbroken:
        detail = (
            f"{count(len(env.arm_names), 'arm')}, {count(env.unbroken.rows, 'row')} played unbroken, "
            f"{count(episodes, 'window')} of {env.horizon:,} scored"
        )
    return Section(env.label, f"{detail}, seed {info.seed}", columns, notes)


def overall_section(info: RunInfo, summary: pd.DataFrame, overall: pd.DataFrame) -> Section:
    scored = summary.dropna(subset="score")
    ranked = set(overall["agent"])
    partial = [agent for agent in scored["agent"].unique() if agent not in ranked]
    notes = [*_winner(overall, "score"), *paper_note(info, overall["agent"])]
    if partial:
        notes.append(f"Not ranked here, since they did not play every env: {'; '.join(partial)}.")
    score = Column("score", with_margins(overall, "score", most_decimals=4), numeric=True)
    columns = [] if overall.empty else [*_who(info, overall, summary), score]
    return Section("Overall", f"mean score over {count(scored['env'].nunique(), 'env')}", columns, notes)


def _who(info: RunInfo, rows: pd.DataFrame, summary: pd.DataFrame) -> list[Column]:
    tested = rows[[column for column in rows if column.endswith("_low")]].notna().any(axis=None)
    ranks = [f"{'*' * star}{rank}" for rank, star in zip(rows["rank"], _out_of_order(rows), strict=True)]
    return [
        Column("rank", ranks if tested else ["-"] * len(rows), numeric=True),
        Column("agent", marked(info, rows["agent"])),
        Column("knows", list(rows["agent"].map(knowledge(summary)))),
    ]


def _places_in_paper(info: RunInfo) -> dict[str, str]:
    return {agent.label: agent.in_paper for agent in info.agents if agent.in_paper}


def marked(info: RunInfo, agents: Iterable[str]) -> list[str]:
    """Labels, with a mark on the paper's algorithms."""
    places = _places_in_paper(info)
    return [f"{agent} {PAPER_MARK}" if agent in places else agent for agent in agents]


def paper_note(info: RunInfo, agents: Iterable[str]) -> list[str]:
    places = _places_in_paper(info)
    listed = "; ".join(f"{agent} ({places[agent]})" for agent in agents if agent in places)
    return [f"{PAPER_MARK} From Grünewälder and Khaleghi's paper: {listed}."] if listed else []


def knowledge(summary: pd.DataFrame) -> dict[str, str]:
    """What each agent knew or had practised, on any env."""
    marks: dict[str, list[str]] = {}
    for agent, knows, trained, tuned in summary[["agent", "knows", "trained", "tuned"]].to_numpy():
        found = {knows: knows != "nothing", "trained": trained, "tuned": tuned}
        marks.setdefault(agent, []).extend(mark for mark, holds in found.items() if holds)
    return {agent: ", ".join(dict.fromkeys(found)) or "nothing" for agent, found in marks.items()}


def _winner(rows: pd.DataFrame, measure: str, has_verdict: bool = False) -> list[str]:
    if len(rows) < 2 or rows[f"{measure}_low"].isna().all():
        return []
    unbeaten = list(rows["agent"][rows["rank"] == 1])
    tie = f"No winner: the data cannot tell apart the {len(unbeaten)} agents of rank 1."
    notes = [f"Best: {unbeaten[0]}." if len(unbeaten) == 1 else tie]
    if has_verdict:
        notes = ["Ranks test every pair on the scored rows, so they are more cautious than the verdict."]
    if noisy := list(rows["agent"][_out_of_order(rows)]):
        notes.append(
            "A star marks an agent that outranks one with a better mean, because its results vary too much "
            f"for as many rivals to be shown better: {'; '.join(noisy)}."
        )
    return notes


def _out_of_order(rows: pd.DataFrame) -> pd.Series:
    """Rows that outrank an agent with a better mean."""
    return rows["rank"] < rows["rank"].cummax()


def _cautions(env: EnvInfo, episodes: int, rows: pd.DataFrame) -> list[str]:
    units = independent_units(episodes, env.independent)
    cautions = []
    if units < FEWEST_EPISODES:
        fix = "" if env.unbroken else "; shorten the horizon"
        needed = FEWEST_EPISODES if env.independent else f"{FEWEST_WINDOWS} windows{fix}"
        cautions.append(f"Too few episodes for intervals or ranks, which need {needed}.")
    elif episodes < RELIABLE_EPISODES and not env.unbroken:
        cautions.append(f"With fewer than {RELIABLE_EPISODES} episodes, intervals are rough.")
    if env.unbroken and units >= FEWEST_EPISODES:
        cautions.append(
            "Intervals are for the long run. They allow for drift, and for how an agent's runs vary."
        )
        if env.unbroken.persistence > SLOW_DRIFT:
            cautions.append("Here the gaps between arms drift slowly, so the intervals are wide.")
    elif not env.independent and units >= FEWEST_EPISODES:
        cautions.append(f"Neighbouring windows are dependent, so intervals rest on {units} batches of them.")
    if rows["score"].isna().all():
        cautions.append("No score: uniform play has no regret here.")
    return cautions


def _agent_notes(info: RunInfo, env: EnvInfo, rows: pd.DataFrame) -> list[str]:
    """Each remark once, after the agents that it concerns."""
    described = info.agents_on(env.label)
    agents_by_remark: dict[str, list[str]] = {}
    for label, runs in zip(rows["agent"], rows["runs"], strict=True):
        agent = described[label]
        remarks = list(agent.notes)
        if agent.tuned and agent.settings:
            remarks.append(f"tuned to {settings_text(agent.settings)}")
        if runs > 1 and not agent.replayed:
            rough = f" (roughly, with fewer than {RELIABLE_RUNS})" if runs < RELIABLE_RUNS else ""
            remarks.append(f"mean of {runs} runs, whose variation the intervals include{rough}")
        elif agent.trained:
            remarks.append("one training run, so the intervals leave out how training varies")
        for remark in remarks:
            agents_by_remark.setdefault(remark, []).append(label)
    return [f"{'; '.join(agents)}: {remark}" for remark, agents in agents_by_remark.items()]


def _run_notes(env: EnvInfo, runs: pd.DataFrame) -> list[str]:
    return [
        f"{agent}, {title_of(env.headline)} per step in each run: "
        + ", ".join(f"{mean:#.3g}" for mean in means)
        for agent, means in runs.groupby("agent", sort=False)["regret"]
    ]


def _absences(info: RunInfo, env: EnvInfo) -> list[str]:
    skipped = [entry.agent for entry in info.skipped if entry.env == env.label]
    notes = [f"Not applicable here: {'; '.join(skipped)}."] if skipped else []
    for failure in info.failures:
        if failure.env == env.label:
            when = "before playing" if failure.episode is None else f"in {failure.unit} {failure.episode}"
            notes.append(f"FAILED: {failure.agent}, {when}: {failure.error}")
    return notes


def settings_text(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={_setting_text(value)}" for key, value in plain(settings).items())


def _setting_text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:g}"
    return value if isinstance(value, str) else reprlib.repr(value)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
