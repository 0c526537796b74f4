"""The results of a comparison, and all that can be made of them. Each table is made when first used."""

from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from restless_gym import checks
from restless_gym.errors import InputError
from restless_gym.results import aggregates, breakdowns, outcomes, statistics, storage, verdicts
from restless_gym.results.records import RunInfo
from restless_gym.results.totals import AllTotals
from restless_gym.waiting import waiting

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Results:
    """What `compare` and `load_results` return. Print it for the ranking.

    `info` describes the run: its seed, envs and agents, and any that were skipped or failed.
    """

    def __init__(
        self, info: RunInfo, played: Iterable[outcomes.Outcome], timelines: Sequence[pd.DataFrame] = ()
    ) -> None:
        self.info, self._timelines = info, timelines
        self._rows = outcomes.rows_of(played)

    @cached_property
    def episodes(self) -> pd.DataFrame:
        """Totals: env, agent, episode, payoff, each regret, run, regret_uniform and drawn keywords."""
        return outcomes.episodes_table(self.info, self._rows)

    @cached_property
    def curves(self) -> pd.DataFrame:
        """Mean regrets and their 95% intervals at checkpoints in time."""
        return outcomes.curves_table(self.info, self._rows)

    @cached_property
    def pulls(self) -> pd.DataFrame:
        """Mean pulls of each arm in an episode. Arms are in the process's own order, not as permuted."""
        return outcomes.pulls_table(self.info, self._rows)

    @cached_property
    def timeline(self) -> pd.DataFrame:
        """For each table played unbroken: its arms over time, and the verdict's policy's play of them."""
        if not self._timelines:
            return pd.DataFrame(columns=outcomes.TIMELINE_COLUMNS)
        return pd.concat(self._timelines, ignore_index=True)

    @cached_property
    def _totals(self) -> AllTotals:
        return outcomes.totals_of(self.info, self._rows)

    @cached_property
    @waiting("testing every pair of agents")
    def _all_pairs(self) -> list[statistics.Pair]:
        return statistics.pairs(self.info, self._totals)

    @cached_property
    def _summary(self) -> pd.DataFrame:
        return statistics.summary(self.info, self._totals, self._all_pairs)

    @cached_property
    def _overall(self) -> pd.DataFrame:
        return statistics.overall(self._totals)

    @cached_property
    def _runs(self) -> pd.DataFrame:
        return breakdowns.by_run(self.info, self._totals)

    @cached_property
    def _run_scores(self) -> dict[str, aggregates.RunScores]:
        return aggregates.run_scores(self._totals)

    def summary(self) -> pd.DataFrame:
        """A row for each env and agent, best first: rank, pay-off, regrets and score, with intervals."""
        return self._summary.copy()

    def verdict(self) -> pd.DataFrame:
        """For each table played unbroken: what the best policy gained per step over the best fixed arm.

        Both are chosen on the first 70% of the table, and the gain is measured on the rest.
        """
        return pd.DataFrame(verdicts.verdicts(self.info, self._totals), columns=verdicts.Verdict._fields)

    def gains(self) -> pd.DataFrame:
        """For each table played unbroken, every agent's gain per step over the verdict's fixed arm."""
        return verdicts.gains(self._totals)

    def per_step(self) -> pd.DataFrame:
        """The headline regret per step, for each env and agent. `least` marks an env's lowest mean."""
        rows = statistics.per_step(self.info, self._summary)
        least = {env: statistics.tiers(statistics.regrets_of(own))[0] for env, own in self._totals.items()}
        rows["least"] = [agent in least[env] for env, agent in zip(rows["env"], rows["agent"], strict=True)]
        return rows[["env", "agent", "rank", "least", "regret", "regret_low", "regret_high"]]

    def runs(self) -> pd.DataFrame:
        """Each run's own means on each env: `regret` per step, `score`, then the totals of an episode."""
        return self._runs.copy()

    def by_draw(self, keyword: str) -> pd.DataFrame:
        """Regret per step for each value of a keyword that episodes draw. Many numbers are put in bins."""
        drawn = dict.fromkeys(name for env in self.info.envs for name in env.drawn)
        if not drawn:
            raise InputError(
                f"no env here draws {keyword!r}; give it a distribution, such as rg.Uniform(0, 1)"
            )
        return breakdowns.by_draw(self._totals, self.episodes, checks.one_of("drawn keyword", keyword, drawn))

    def overall(self) -> pd.DataFrame:
        """The mean score over envs, with its interval and rank, of each agent that played them all."""
        return self._overall.copy()

    def iqm(self) -> pd.DataFrame:
        """The interquartile mean of each agent's scores over runs and envs, best first.

        Here, in `profile` and in `improvement`, `_low` and `_high` come from rliable's stratified bootstrap.
        `_runs_low` and `_runs_high` resample whole runs: quote these where the same models play every env.
        """
        return aggregates.interquartile_means(self._run_scores)

    def profile(self, thresholds: ArrayLike | None = None) -> pd.DataFrame:
        """The share of each agent's runs and envs that score above each threshold, by default 0 to 1."""
        levels = (
            np.arange(101) / 100 if thresholds is None else checks.real_array("thresholds", thresholds, 1)
        )
        return aggregates.profiles(self._run_scores.values(), levels)

    def improvement(self, a: str | None = None, b: str | None = None) -> pd.DataFrame:
        """The probability that a run of `a` beats a run of `b` on a random env. Pairs are as in `paired`."""
        named, agents = self._named(a, b), self._run_scores
        for agent in named:
            if agent not in agents:
                raise InputError(f"{agent!r} lacks a score on some env; compare it there with paired()")
        return aggregates.improvements(agents, statistics.chosen_pairs(list(agents), *named))

    def _named(self, *given: str | None) -> list[str]:
        labels = dict.fromkeys(agent for agents in self._totals.values() for agent in agents)
        named = [checks.one_of("agent", label, labels) for label in given if label is not None]
        if len(named) > len(set(named)):
            raise InputError(f"both agents are {named[0]!r}; name two different ones")
        return named

    def paired(self, a: str | None = None, b: str | None = None) -> pd.DataFrame:
        """a's regret minus b's on each env, episode by episode: negative where `a` is better.

        Without `b`, `a` meets every other agent; without either, all pairs meet. `winner` is named only
        where the p-value, after Holm's correction over the rows returned, is below 0.05.
        """
        named = self._named(a, b)
        if len(named) == 2 and not any(set(named) <= set(agents) for agents in self._totals.values()):
            raise InputError(f"{a!r} and {b!r} have no env in common; compare them on one where both apply")
        pairs = statistics.pairs(self.info, self._totals, *named) if named else self._all_pairs
        return pd.DataFrame(pairs, columns=statistics.Pair._fields)

    def table(self, format: str = "table") -> str:
        """The summary as a text "table", "csv", "json", "markdown" or "latex".

        "suite-markdown" and "suite-latex" give one table of regret per step, agents by envs.
        """
        from restless_gym.report.tables import FORMATS

        render = FORMATS[checks.one_of("format", format, FORMATS)]
        return render(self)

    @waiting("drawing the figure")
    def plot(self, kind: str | None = None, of: str | None = None) -> "Figure":
        """A pyplot figure: by default one env's "regret" curves, or a suite's "scores".

        "regret", "ranking", "pulls" and a table's "timeline" are `of` one env, "sweep" of one sweep, "drawn"
        of a drawn keyword, and "runs" and "improvement" of one agent; name it where there are several.
        "scores", "overall", "iqm" and "profile" show all agents on all envs.
        """
        from matplotlib import pyplot

        from restless_gym.report.figures import drawings, drawn

        by_kind = drawings(self)
        if kind is None:
            kind = "scores" if of is None and len(by_kind["regret"]) > 1 else "regret"
        subjects = by_kind[checks.one_of("kind of figure", kind, by_kind)]
        if not subjects:
            drawable = ", ".join(name for name in by_kind if by_kind[name]) or "none, since no agent finished"
            raise InputError(f"these results have no {kind!r} figure; they have {drawable}")
        if of is None and len(subjects) > 1:
            raise InputError(
                f"there are several {kind!r} figures; pass of= one of {', '.join(map(repr, subjects))}"
            )
        named = [subject for subject in subjects if subject]
        subject = next(iter(subjects)) if of is None else checks.one_of(f"{kind!r} figure", of, named)
        return drawn(subjects[subject], pyplot.figure)

    def report(self, folder: str | PathLike[str], progress: bool = False) -> Path:
        """Write report.html, figures/ and tables/ into `folder`, and return the page's path."""
        from rich.console import Console
        from rich.progress import track

        from restless_gym.report.page import write_report

        console = Console(stderr=True)
        shown = progress and console.is_terminal
        bar = partial(
            track, description="Drawing figures", console=console, transient=True, disable=not shown
        )
        path = Path(folder).expanduser()
        with waiting("writing the report"), storage.locked(path), storage.writing_to(path):
            return write_report(self, path, bar)

    def save(self, folder: str | PathLike[str], overwrite: bool = False) -> Path:
        """Store the results, all or nothing, for `load_results` or pandas. Other files in `folder` stay."""
        path = Path(folder).expanduser()
        stored = {name: getattr(self, name) for name in outcomes.TABLES}
        storage.write(path, self.info, stored, checks.flag("overwrite", overwrite))
        return path

    def __repr__(self) -> str:
        return self.table().rstrip()


def load_results(folder: str | PathLike[str]) -> Results:
    """What `Results.save` or `restless-gym compare --out` stored, in this release or an earlier one."""
    info, stored = storage.read(Path(folder).expanduser())
    results = Results(info, ())
    vars(results).update(stored, _totals=outcomes.totals_in(info, stored["episodes"]))
    return results
