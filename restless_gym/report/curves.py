"""Line figures: regret against time, along a sweep, and against a drawn keyword."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from restless_gym.report.layout import MEASURES_SHOWN, headline_title, title_of
from restless_gym.report.style import agent_styles, legend, literal, plain_ticks, tick_text, tiers
from restless_gym.results.intervals import with_interval
from restless_gym.results.records import AgentInfo, RunInfo, plain
from restless_gym.results.results import Results
from restless_gym.results.statistics import per_step

Styles = Mapping[str, Mapping[str, Any]]
Entries = list[tuple[Artist, str]]


def draw_regret(figure: Figure, info: RunInfo, curves: pd.DataFrame, env: str) -> None:
    """Mean regrets with 95% bands and proved bounds. Many agents take several rows, best first."""
    by_agent = {str(agent): rows for agent, rows in curves[curves["env"] == env].groupby("agent", sort=False)}
    shown = info.env(env).headline_first[:MEASURES_SHOWN]
    groups = tiers(sorted(by_agent, key=lambda agent: by_agent[agent][shown[0]].iloc[-1]))
    described = info.agents_on(env)
    figure.set_size_inches(2.6 + 3.2 * len(shown), 0.8 + 2.3 * len(groups))
    grid = figure.subplots(len(groups), len(shown), sharex=True, squeeze=False)
    for row, group in zip(grid, groups, strict=True):
        agents, styles = [described[label] for label in group], agent_styles(info, group)
        bounds: Entries = []
        for axes, regret in zip(row, shown, strict=True):
            lines = _bands(axes, {label: by_agent[label] for label in group}, regret, styles)
            bounds += _bounds(axes, agents, regret, styles)
            axes.set_xlim(0, info.env(env).horizon * 1.02)
            axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=(1, 2, 2.5, 5, 10)))
            _finish(axes, literal(title_of(regret)))
        legend(row[-1], lines + bounds, loc="upper left", bbox_to_anchor=(1.02, 1), borderaxespad=0)
    for axes in grid[-1]:
        axes.set_xlabel("step")
    figure.align_ylabels()
    figure.suptitle(
        literal(env, 100) + ("\n(best agents first; each panel has its own scale)" if groups[1:] else "")
    )


def _bands(axes: Axes, curves: Mapping[str, pd.DataFrame], regret: str, styles: Styles) -> Entries:
    entries: Entries = []
    for place, (label, curve) in enumerate(curves.items()):
        # Every regret is 0 before the first step.
        step, mean, low, high = np.pad(
            curve[["step", *with_interval(regret)]].to_numpy(float), ((1, 0), (0, 0))
        ).T
        every = max(len(step) // 5, 1)
        (line,) = axes.plot(step, mean, markevery=(1 + place % every, every), **styles[label])
        axes.fill_between(step, low, high, color=line.get_color(), alpha=0.18, linewidth=0)
        entries.append((line, label))
    return entries


def _bounds(axes: Axes, agents: Sequence[AgentInfo], regret: str, styles: Styles) -> Entries:
    """Dotted lines. Where a loose bound would flatten the curves, the axis turns logarithmic above them."""
    low, high = axes.dataLim.intervaly
    entries: Entries = []
    for agent in agents:
        for bound in agent.bounds:
            if bound.regret == regret and len(bound.steps):
                dotted = {**styles[agent.label], "linestyle": (0, (1, 1.5)), "markevery": [-1]}
                (line,) = axes.plot(bound.steps, bound.values, **dotted)
                entries.append((line, f"bound for {agent.label} ({bound.name})"))
    if entries and 0 < 3 * max(-low, high) < axes.dataLim.y1:
        _compress_top(axes, low, high)
    return entries


def _compress_top(axes: Axes, low: float, high: float) -> None:
    """Keep two thirds of the axis for curves from `low` to `high`, and fit the rest in by its logarithm."""
    ticks = MaxNLocator(4, steps=(1, 2, 5, 10)).tick_values(low, high)
    bottom, knee, top = ticks[0], ticks[-1], axes.dataLim.y1
    span = knee - bottom
    rate = 2 * np.log1p((top - knee) / span) / span

    def forward(y: np.ndarray) -> np.ndarray:
        return np.minimum(y, knee) + np.log1p(np.maximum(y - knee, 0) / span) / rate

    def inverse(y: np.ndarray) -> np.ndarray:
        return np.minimum(y, knee) + np.expm1(np.maximum(y - knee, 0) * rate) * span

    axes.set_yscale("function", functions=(forward, inverse))
    above = inverse(knee + span * np.array([0.25, 0.5]))
    axes.set_yticks([*ticks, *(float(f"{tick:.2g}") for tick in above)])
    axes.set_ylim(bottom - 0.05 * span, float(inverse(np.array(knee + 0.58 * span))))
    axes.axhspan(knee, axes.get_ylim()[1], color="0.95", linewidth=0, zorder=0)
    axes.text(0.02, 0.99, "log scale", transform=axes.transAxes, va="top", fontsize=7, color="0.35")


def _finish(axes: Axes, y_title: str) -> None:
    axes.set_ylabel(y_title)
    axes.grid(axis="y")
    plain_ticks(axes.xaxis)
    plain_ticks(axes.yaxis)


def sweeps_of(info: RunInfo, summary: pd.DataFrame) -> list[str]:
    played = set(summary["env"])
    return list(dict.fromkeys(env.sweep for env in info.envs if env.sweep and env.label in played))


def in_panels(figure: Figure, agents: list[str], panel: Callable[[Axes, list[str]], Entries]) -> None:
    """Lines for `agents`, best first, in as many panels as keep them apart."""
    groups = tiers(agents)
    columns = len(groups) if len(groups) <= 4 else 3
    rows = -(-len(groups) // columns)
    figure.set_size_inches(max(6.5, 3.4 * columns), 3.4 if len(groups) == 1 else 4.6 * rows)
    grid = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    beside = {"loc": "upper left", "bbox_to_anchor": (1.02, 1)}
    above = {"loc": "lower left", "bbox_to_anchor": (0, 1)}
    for place, (axes, group) in enumerate(zip(grid, groups, strict=False)):
        legend(axes, panel(axes, group), **(beside if len(groups) == 1 else above))
        axes.yaxis.label.set_visible(place % columns == 0)
    for axes in grid[len(groups) :]:
        axes.remove()


def draw_sweep(figure: Figure, info: RunInfo, summary: pd.DataFrame, sweep: str) -> None:
    """Regret per step along a sweep."""
    agents = ranked_along(info, summary, sweep)
    in_panels(figure, agents, lambda axes, group: sweep_panel(axes, info, summary, sweep, group))


def draw_drawn(figure: Figure, results: Results, env: str, keyword: str) -> None:
    """Regret per step against the value that each episode drew for a keyword."""
    info, rows = results.info, results.by_draw(keyword).query("env == @env")
    binned, values = (rows["value_min"] != rows["value_max"]).any(), list(rows["value"])

    def panel(axes: Axes, agents: list[str]) -> Entries:
        places = _place_bins(axes, values) if binned else _place_values(axes, values)
        regret = title_of(info.env(env).headline)
        axes.set(xlabel=literal(keyword, 36), ylabel=literal(f"{regret} per step"))
        return _regret_lines(axes, info, rows.assign(x=places), agents)

    in_panels(figure, list(results.summary().query("env == @env")["agent"]), panel)
    figure.suptitle(literal(env, 70))


def _along(info: RunInfo, summary: pd.DataFrame, sweep: str) -> pd.DataFrame:
    """A sweep's rows, with regrets per step and each env's value."""
    envs = {env.label: env for env in info.envs if env.sweep == sweep}
    rows = per_step(info, summary[summary["env"].isin(envs)])
    return rows.assign(value=[envs[env].sweep_value for env in rows["env"]])


def ranked_along(info: RunInfo, summary: pd.DataFrame, sweep: str) -> list[str]:
    rows = _along(info, summary, sweep)
    places = rows.groupby("env")["regret"].rank()
    return list(places.groupby(rows["agent"], sort=False).mean().sort_values(kind="stable").index)


def sweep_panel(
    axes: Axes, info: RunInfo, summary: pd.DataFrame, sweep: str, agents: Sequence[str]
) -> Entries:
    rows = _along(info, summary, sweep)
    regret = headline_title(env for env in info.envs if env.sweep == sweep)
    axes.set(xlabel=literal(sweep, 36), ylabel=literal(f"{regret} per step"))
    return _regret_lines(axes, info, rows.assign(x=_place_values(axes, list(rows["value"]))), agents)


def _regret_lines(axes: Axes, info: RunInfo, rows: pd.DataFrame, agents: Sequence[str]) -> Entries:
    rows = rows.sort_values("x", kind="stable")
    styles = agent_styles(info, agents)
    entries: Entries = []
    for agent in agents:
        x, mean, low, high = rows.loc[rows["agent"] == agent, ["x", *with_interval("regret")]].to_numpy().T
        (line,) = axes.plot(x, mean, **styles[agent])
        axes.vlines(x, low, high, color=line.get_color(), linewidth=1)
        entries.append((line, agent))
    means = rows["regret"]
    if 0 < 5 * means.min() < means.max():
        axes.set_yscale("log")
        axes.set_ylim(means.min() / 1.3, means.max() * 1.3)
    axes.grid(axis="y")
    plain_ticks(axes.yaxis)
    return entries


def _place_bins(axes: Axes, values: list[float]) -> list[float]:
    """Bins hold equal numbers of episodes, so the axis is logarithmic where that spreads them more evenly."""
    middles = np.unique(values)
    if 0 < 5 * middles[0] < middles[-1]:
        linear, logarithmic = (np.diff(scale).max() / np.ptp(scale) for scale in (middles, np.log(middles)))
        if logarithmic < linear:
            axes.set(xscale="log", xlim=(middles[0] / 1.2, middles[-1] * 1.2))
    plain_ticks(axes.xaxis)
    return values


def _place_values(axes: Axes, values: list[Any]) -> list[float]:
    """Put a tick at each value of a sweep: to scale where their labels would not collide, else evenly."""
    values = [value if type(value) in (int, float) else str(value) for value in plain(values)]
    ticks = list(dict.fromkeys(values))
    places = np.arange(len(ticks), dtype=float)
    if all(isinstance(value, int | float) for value in ticks):
        ticks.sort()
        numbers = np.array(ticks, dtype=float)
        scales = [numbers, np.log(numbers)] if numbers[0] > 0 else [numbers]
        roomy = (scale for scale in scales if np.all(np.diff(scale) >= np.ptp(scale) / (1.6 * len(ticks))))
        places = next(roomy, places)
        axes.set_xticks(places, [tick_text(number) for number in numbers], fontsize=8)
    else:
        crowded = len(ticks) > 4
        slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
        axes.set_xticks(places, [literal(tick, 24 if crowded else 12) for tick in ticks], fontsize=8, **slant)
    return [float(places[ticks.index(value)]) for value in values]
