"""One table of a whole suite: regret per step, with a row for each agent and a column for each env."""

import pandas as pd

from restless_gym.report.layout import Column, Section, count, headline_title, marked, paper_note
from restless_gym.report.rounding import with_margins
from restless_gym.results.results import Results

KEY = (
    "Lower is better, and ± gives a 95% interval. Bold marks the lowest mean on an env, and italics mark "
    "the other agents that are not significantly beaten there. A dash means that an agent did not play."
)


def suite_section(results: Results) -> Section:
    """Agents in their overall order, then those that missed an env."""
    info, regrets = results.info, results.per_step()
    agents = list(dict.fromkeys([*results.overall()["agent"], *regrets["agent"]]))
    by_env = {str(env): rows.set_index("agent") for env, rows in regrets.groupby("env", sort=False)}
    columns = [_env_column(env, rows, agents) for env, rows in by_env.items()]
    return Section(
        f"{headline_title(map(info.env, by_env)).capitalize()} per step",
        f"{count(len(agents), 'agent')} on {count(len(columns), 'env')}",
        [Column("agent", marked(info, agents)), *columns] if agents else [],
        [KEY, *paper_note(info, agents)],
    )


def _env_column(env: str, rows: pd.DataFrame, agents: list[str]) -> Column:
    unbeaten = rows.index[(rows["rank"] == 1) & rows["regret_low"].notna()]
    emphasis = dict.fromkeys(unbeaten, "italic") | dict.fromkeys(rows.index[rows["least"]], "bold")
    cells = with_margins(rows.reindex(agents), "regret")
    return Column(
        env, cells, numeric=True, emphasis={agents.index(key): how for key, how in emphasis.items()}
    )
