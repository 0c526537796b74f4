"""Figures with a row for each agent or env: the ranking, the scores and the pulls."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from restless_gym.report.layout import count, knowledge, title_of, training_runs
from restless_gym.report.rounding import with_margins
from restless_gym.report.style import COLOURS, literal, plain_ticks
from restless_gym.results.results import Results

# Darker is more, in colour and in grey alike.
SHADES = colormaps["Blues"].with_extremes(bad="white")
MOST_NAMED_ARMS = 25


def draw_ranking(figure: Figure, results: Results, env: str) -> None:
    """Each agent's headline regret per step on one env, with a tick for each training run."""
    rows, runs = (table[table["env"] == env] for table in (results.per_step(), training_runs(results)))
    axes = room_for(figure, len(rows))
    _dots(axes, rows, results.summary(), "regret")
    if len(runs):
        places = pd.Index(rows["agent"]).get_indexer(runs["agent"])
        axes.scatter(
            runs["regret"], places, s=90, marker="|", color=COLOURS[1], linewidths=1, label="one run"
        )
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0, handlelength=1)
    title = title_of(results.info.env(env).headline)
    axes.set_xlabel(literal(f"{title} per step, with 95% interval (lower is better)", 80))
    figure.suptitle(literal(env, 70))


def draw_overall(figure: Figure, summary: pd.DataFrame, overall: pd.DataFrame) -> None:
    """Each agent's mean score over a suite."""
    overall_panel(room_for(figure, len(overall)), summary, overall)


def overall_panel(axes: Axes, summary: pd.DataFrame, overall: pd.DataFrame) -> None:
    _dots(axes, overall, summary, "score")
    envs = count(overall["envs"].iloc[0], "env")
    axes.set_xlabel(f"mean score over {envs}\n(0: uniform play, 1: no regret)")


def room_for(figure: Figure, rows: int) -> Axes:
    figure.set_size_inches(7, 1.2 + 0.24 * rows)
    return figure.subplots()


def _dots(axes: Axes, rows: pd.DataFrame, summary: pd.DataFrame, measure: str) -> None:
    """A dot and interval for each row, with the figures on the right. Hollow dots had help."""
    knows = knowledge(summary)
    places = np.arange(len(rows))
    helped = np.array([knows[agent] != "nothing" for agent in rows["agent"]])
    axes.axvline(0, color="0.6", linewidth=0.8)
    axes.hlines(places, rows[f"{measure}_low"], rows[f"{measure}_high"], color=COLOURS[0], zorder=4)
    axes.scatter(
        rows[measure], places, s=26, c=np.where(helped, "white", COLOURS[0]), edgecolors=COLOURS[0], zorder=3
    )
    labels = [_marked(agent, knows[agent]) for agent in rows["agent"]]
    label_rows(axes, labels, [" ".join(cell.split()) for cell in with_margins(rows, measure)])


def label_rows(axes: Axes, labels: Sequence[str], cells: Sequence[str]) -> None:
    """Rows run from the top, each with its label on the left and its figures on the right."""
    places = range(len(labels))
    axes.set_yticks(places, [literal(label, 44) for label in labels])
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.grid(axis="y")
    plain_ticks(axes.xaxis)
    figures = axes.secondary_yaxis("right")
    figures.set_yticks(places, cells, fontsize=8)
    for side in (axes, figures):
        side.tick_params(axis="y", length=0)
        side.spines[["left", "right"]].set_visible(False)


def _marked(agent: str, knows: str) -> str:
    return agent if knows == "nothing" or agent.endswith(f",{knows}") else f"{agent} [{knows}]"


def draw_scores(figure: Figure, summary: pd.DataFrame) -> None:
    """The score of each agent on each env: where it is good, and where it is not."""
    rows = summary.dropna(subset="score")
    behind = rows["score"] - rows.groupby("env")["score"].transform("max")
    agents = (
        behind.groupby(rows["agent"], sort=False).mean().sort_values(ascending=False, kind="stable").index
    )
    rows = rows.assign(unbeaten=(rows["rank"] == 1) & rows["score_low"].notna())
    scores, unbeaten = (
        rows.pivot(index="env", columns="agent", values=name).reindex(
            index=rows["env"].unique(), columns=agents
        )
        for name in ("score", "unbeaten")
    )
    axes = _shaded(figure, scores, top=1)
    for (row, column), score in np.ndenumerate(scores.to_numpy()):
        text = "\N{EN DASH}" if np.isnan(score) else f"{round(score, 2) + 0.0:.2f}"
        boxed = not np.isnan(score) and bool(unbeaten.iat[row, column])
        _write(axes, row, column, text, dark=score > 0.6, boxed=boxed)
    figure.supxlabel(
        "Score, from 0 (uniform play) to 1 (no regret).\nBoxed: no agent is shown to be better on that env."
    )


def draw_pulls(figure: Figure, summary: pd.DataFrame, pulls: pd.DataFrame, env: str) -> None:
    """The share of its pulls that each agent gave each arm."""
    rows = pulls[pulls["env"] == env]
    agents = summary.loc[summary["env"] == env, "agent"]
    shares = rows.pivot(index="agent", columns="arm", values="share").reindex(agents)
    shares.columns = rows["name"].iloc[: shares.shape[1]]
    top = shares.max(axis=None)
    if shares.shape[1] <= MOST_NAMED_ARMS:
        axes = _shaded(figure, shares, top)
        for (row, column), share in np.ndenumerate(shares.to_numpy()):
            _write(axes, row, column, f"{share:.0%}", dark=share > 0.6 * top)
    else:
        figure.set_size_inches(9, 1.4 + 0.24 * len(shares))
        axes = figure.subplots()
        image = axes.imshow(shares, cmap=SHADES, vmin=0, aspect="auto", interpolation="nearest")
        figure.colorbar(image, format=PercentFormatter(1))
        axes.set_yticks(range(len(shares)), [literal(label, 44) for label in shares.index])
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set_xlabel("arm")
    figure.suptitle(literal(f"Share of pulls by arm: {env}", 60))


def _shaded(figure: Figure, table: pd.DataFrame, top: float) -> Axes:
    """A grid of shaded cells, on a figure sized for them and their labels."""
    rows, columns = ([literal(label, 44) for label in labels] for labels in (table.index, table.columns))
    slanted = _inches(columns) > 0.4
    row_height = 0.1 + 0.14 * max(label.count("\n") + 1 for label in rows)
    width = 0.5 + _inches(rows) + 0.42 * len(columns) + slanted * 0.5 * _inches(columns)
    figure.set_size_inches(max(width, 5), 1 + row_height * len(rows) + slanted * 0.7 * _inches(columns))
    axes = figure.subplots()
    edges = [np.arange(size + 1) - 0.5 for size in (len(columns), len(rows))]
    axes.pcolormesh(
        *edges, table.to_numpy(), cmap=SHADES, vmin=0, vmax=top * 1.05, edgecolors="white", linewidth=1
    )
    axes.invert_yaxis()
    axes.xaxis.tick_top()
    slant: dict[str, Any] = {"rotation": 45, "ha": "left", "rotation_mode": "anchor"} if slanted else {}
    axes.set_xticks(range(len(columns)), columns, **slant)
    axes.set_yticks(range(len(rows)), rows)
    axes.tick_params(length=0, labelsize=8)
    axes.spines[:].set_visible(False)
    return axes


def _inches(labels: Sequence[str]) -> float:
    return 0.065 * max(len(line) for label in labels for line in label.split("\n"))


def _write(axes: Axes, row: int, column: int, text: str, dark: bool, boxed: bool = False) -> None:
    ink = "white" if dark else "black"
    box = {"boxstyle": "square,pad=0.2", "facecolor": "none", "edgecolor": ink, "linewidth": 0.8}
    style: dict[str, Any] = {"bbox": box, "fontweight": "bold"} if boxed else {}
    axes.text(column, row, text, color=ink, fontsize=7.5, ha="center", va="center", in_layout=False, **style)
