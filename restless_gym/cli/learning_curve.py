"""The learning curve against the baselines, as `restless-gym train` prints and draws it."""

import math
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from restless_gym.errors import NotApplicableError
from restless_gym.evaluation.single import tuning_regret
from restless_gym.report.figures import rendered
from restless_gym.report.style import COLOURS, DASHES, plain_ticks
from restless_gym.sb3.curve import CURVE_SEED, Point, curve_episodes, learning_curve
from restless_gym.sb3.training import algorithm_of, scenario_of
from restless_gym.simulator.scenario import Scenario
from restless_gym.waiting import waiting

_BASELINES = ["random", "mixing-ucb", "sweep-commit", "sweep-commit,m=best", "d-ucb,tuned"]
_REACTIVE_BASELINES = ["random", "wiql", "myopic", "whittle"]
_ROWS = 10
_BAR_WIDTH = 40


def show_learning_curve(models: Sequence[Any], picture: Path) -> None:
    """`models` are the runs of one method."""
    scenario, name = scenario_of(models[0]), algorithm_of(models[0])
    curves = {model.seed: learning_curve(model) for model in models}
    steps = {model.seed: model.num_timesteps for model in models}
    if not all(curve and curve[-1].steps == steps[seed] for seed, curve in curves.items()):
        print(f"No regret is shown: episodes of {scenario.horizon:,} steps take too long.", file=sys.stderr)
        return
    print("Playing the baselines.", file=sys.stderr)
    baselines = baseline_regrets(scenario)
    print(
        f"{scenario.headline} per step on {curve_episodes(scenario):,} tuning episodes of "
        f"{scenario.horizon:,} steps, with 95% intervals (lower is better):"
    )
    print(curve_text(name, curves, baselines))
    drawing = partial(_draw, scenario=scenario, name=name, curves=curves, baselines=baselines)
    with waiting("drawing the learning curve"):
        picture.write_bytes(rendered(drawing)["png"])
    print(f"Drew {picture}.", file=sys.stderr)


def baseline_regrets(scenario: Scenario) -> dict[str, float]:
    """The regret per step of each baseline that applies, on the curve's episodes."""
    regrets = {}
    for agent in _REACTIVE_BASELINES if scenario.reacts else _BASELINES:
        with suppress(NotApplicableError):
            regrets[agent] = tuning_regret(scenario, agent, CURVE_SEED, curve_episodes(scenario))
    return dict(sorted(regrets.items(), key=lambda entry: -entry[1]))


def curve_text(name: str, curves: dict[int, list[Point]], baselines: dict[str, float]) -> str:
    """One run's curve, or the ends of several."""
    if len(curves) == 1:
        (curve,) = curves.values()
        digits, stride = len(f"{curve[-1].steps:,}"), math.ceil(len(curve) / _ROWS)
        own = {f"{name} at step {point.steps:{digits},}": point for point in curve[::-stride][::-1]}
    else:
        own = {f"{name}, seed {seed}": curve[-1] for seed, curve in curves.items()}
    rows = {label: point.regret for label, point in own.items()} | baselines
    width, top = max(map(len, rows)), max(map(abs, rows.values())) or 1
    places = max(0, 2 - math.floor(math.log10(min(map(abs, rows.values())) or top)))
    digits = len(f"{top:,.{places}f}")
    margins = {label: f" ± {p.margin:,.{places}f}" for label, p in own.items() if math.isfinite(p.margin)}
    room = max(map(len, margins.values()), default=0)
    lines = [
        f"  {label:{width}}  {regret:{digits},.{places}f}{margins.get(label, ''):{room}}  "
        + "#" * round(_BAR_WIDTH * regret / top)
        for label, regret in rows.items()
    ]
    lines.insert(len(own), "Baselines:")
    return "\n".join(line.rstrip() for line in lines)


def _draw(
    figure: Figure, scenario: Scenario, name: str, curves: dict[int, list[Point]], baselines: dict[str, float]
) -> None:
    figure.set_size_inches(6.4, 3.4)
    axes = figure.subplots()
    for number, (label, regret) in enumerate(baselines.items(), 1):
        axes.axhline(regret, color=COLOURS[number], linestyle=DASHES[1 + number % 2], label=label)
    for number, curve in enumerate(curves.values()):
        steps, regrets, _ = zip(*curve, strict=True)
        axes.plot(steps, regrets, color=COLOURS[0], marker="o", label=None if number else name)
    if min([*baselines.values(), *(point.regret for curve in curves.values() for point in curve)]) > 0:
        axes.set_yscale("log")
    axes.set(
        title=scenario.env_id, xlabel="steps trained", ylabel=f"{scenario.headline} per step", xlim=(0, None)
    )
    axes.locator_params(axis="x", nbins=5)
    plain_ticks(axes.xaxis)
    plain_ticks(axes.yaxis)
    figure.legend(loc="outside right center")
