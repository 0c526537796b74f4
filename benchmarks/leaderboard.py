"""Write docs/leaderboard.md and its figures. It takes about half an hour of one core.

python benchmarks/leaderboard.py --workers 2

Models and results are kept in out/leaderboard, so a run that is stopped goes on where it was.
"""

import argparse
from functools import partial
from pathlib import Path

import restless_gym as rg
from restless_gym.report import charts, curves, layout, style, tables
from restless_gym.report.figures import rendered
from restless_gym.report.suite_table import suite_section

ROOT = Path(__file__).parents[1]
ENVS = ("GP", "GPSmooth", "GPRough", "Channel", "Ads", "Jumps", "Meta", "Mixing", "MovingAverage")
CLASSICS = ("d-ucb,tuned", "sw-ucb,tuned", "d-thompson,tuned", "recency,tuned")
CHALLENGERS = ("adaptive", "generalist", "ppo", "kalman-ucb", "myopic", "sweep-commit,m=best", "mixing-ucb")
# Shown along the sweeps, beside the best agent of each kind.
LANDMARKS = ("sweep-commit", "sweep-commit,m=best", "mixing-ucb", "ucb1", "random")
# Nothing in the project was fitted or chosen on this seed's episodes.
SEED = 2027

PAGE = """\
# Leaderboard

How far are the paper's algorithms from the best that can be done on restless arms, and does a learnt policy
get closer? This page ranks the shipped agents on the same pay-offs, with seed {seed} and version {version}.
`python benchmarks/leaderboard.py --workers 2` writes it, and [Results](results.md) gives the methods.
[Arms that react](reactive.md) have their own figures.

## The default envs

The table gives hindsight regret per step, over {episodes} episodes. The column "knows" says what an agent had
besides its own pay-offs:

| Knows | Meaning |
|---|---|
| nothing | Only the number of arms, the horizon and the range. \
`generalist` was trained on `Meta` alone, and `adaptive` on many laws, most of these among them. |
| tuned | Its settings were searched for each env, on other episodes. |
| trained | One default run of `restless-gym train` on each env. Its interval covers that run alone. |
| bounds | The paper's inputs: the mixing sum, or the Hölder constants. |
| model | The arms' law. |

{regrets}

### Against the best tuned classic

A factor is the regret of the best of {classics}
divided by the agent's, so above 1 the agent is better. Each has a 95% interval.

{factors}

## Along dependence, smoothness, arms and horizon

These figures come from the `full` suite, of {envs}. To add an agent of your own, run
`restless-gym compare full -a my_agent.py:Mine`. A score runs from 0 (uniform play) to 1 (hindsight oracle).

![Mean scores, and regret against {sweep}](images/leaderboard.png)

![The score of every agent on every env](images/leaderboard-scores.png)

Each panel shows the sweep's best agent of each kind, with the paper's algorithms, UCB1 and uniform play.

![Regret per step along each sweep](images/leaderboard-sweeps.png)
"""


def trained(env, folder):
    from restless_gym.sb3 import train

    if not (path := folder / f"{env}.zip").exists():
        train(f"Restless{env}-v0", path, seed=0)
    return str(path)


def on_default_envs(folder, workers):
    envs = [
        {
            "id": f"Restless{env}-v0",
            "label": env,
            "episodes": 250 if env in ("Mixing", "MovingAverage") else 1000,  # Theirs are ten times as long.
            "agents": {"ppo": trained(env, folder)},
        }
        for env in ENVS
    ]
    suite = {
        "title": "Default envs",
        "agents": [*rg.agent_names(), "sweep-commit,m=best", *CLASSICS],
        "envs": envs,
    }
    return rg.compare(suite, seed=SEED, workers=workers, out=folder / "defaults")


def regret_table(results):
    section, knows = suite_section(results), layout.knowledge(results.summary())
    agents, *envs = section.columns
    known = layout.Column("knows", [knows[label.rstrip(" †")] for label in agents.cells])
    return "\n\n".join([tables.markdown_table([agents, known, *envs]), " ".join(section.notes)])


def factor(yardstick, regrets):
    """The ratio of two means on the same episodes, with a 95% interval by the delta method."""
    ratio = yardstick.mean() / regrets.mean()
    return f"{ratio:.2f} ± {max(1.96 * (yardstick - ratio * regrets).sem() / regrets.mean(), 0.01):.2f}"


def factor_table(results):
    columns = [layout.Column("agent", [*CHALLENGERS, "the best tuned classic"])]
    for env, rows in results.episodes.groupby("env", sort=False):
        totals = rows.pivot(index="episode", columns="agent", values="regret_hindsight")
        best = totals[list(CLASSICS)].mean().idxmin()
        cells = [factor(totals[best], totals[agent]) if agent in totals else "-" for agent in CHALLENGERS]
        columns.append(layout.Column(env, [*cells, best.removesuffix(",tuned")], numeric=True))
    return tables.markdown_table(columns)


def featured(info, summary, sweep):
    """The best agent for each thing that agents may know, then the landmarks, best first."""
    ranked = curves.ranked_along(info, summary, sweep)
    knows = layout.knowledge(summary)
    best = {knows[agent]: agent for agent in reversed(ranked)}
    kinds = [best.get(kind) for kind in ("nothing", "model", "tuned", "bounds")]
    return [agent for agent in ranked if agent in (*kinds, *LANDMARKS)]


def draw_featured(axes, info, summary, sweep):
    lines = curves.sweep_panel(axes, info, summary, sweep, featured(info, summary, sweep))
    style.legend(axes, lines, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)


def draw_chief(figure, info, summary, overall):
    figure.set_size_inches(10, max(4.2, 1.2 + 0.24 * len(overall)))
    left, right = figure.subfigures(1, 2, width_ratios=(1.15, 1), wspace=0.04)
    charts.overall_panel(left.subplots(), summary, overall)
    draw_featured(right.subplots(), info, summary, curves.sweeps_of(info, summary)[0])


def draw_sweeps(figure, info, summary):
    sweeps = curves.sweeps_of(info, summary)
    rows = -(-len(sweeps) // 2)
    figure.set_size_inches(9.5, 3.9 * rows)
    for panel, sweep in zip(
        figure.subfigures(rows, 2, squeeze=False, hspace=0.06, wspace=0.05).flat, sweeps, strict=False
    ):
        draw_featured(panel.subplots(), info, summary, sweep)


def write(defaults, full, docs):
    for failure in (*defaults.info.failures, *full.info.failures):
        raise SystemExit(f"{failure.agent} failed on {failure.env}; fix that first")
    info, summary, overall = full.info, full.summary(), full.overall()
    (docs / "images").mkdir(parents=True, exist_ok=True)
    for name, drawing in {
        "leaderboard": partial(draw_chief, info=info, summary=summary, overall=overall),
        "leaderboard-scores": partial(charts.draw_scores, summary=summary),
        "leaderboard-sweeps": partial(draw_sweeps, info=info, summary=summary),
    }.items():
        (docs / "images" / f"{name}.png").write_bytes(rendered(drawing)["png"])
    page = PAGE.format(
        seed=SEED,
        version=info.versions["restless-gym"],
        episodes=" or ".join(f"{count:,}" for count in sorted(set(defaults.summary()["episodes"]))),
        regrets=regret_table(defaults),
        classics=", ".join(f"`{name}`" for name in CLASSICS),
        factors=factor_table(defaults),
        envs=layout.count(len(info.envs), "env"),
        sweep=curves.sweeps_of(info, summary)[0],
    )
    (docs / "leaderboard.md").write_text(page, encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument(
        "--out", type=Path, default=ROOT / "out" / "leaderboard", help="for models and results"
    )
    options = parser.parse_args()
    defaults = on_default_envs(options.out, options.workers)
    full = rg.compare("full", seed=SEED, workers=options.workers, out=options.out / "full")
    write(defaults, full, ROOT / "docs")
    print(ROOT / "docs" / "leaderboard.md")


if __name__ == "__main__":
    main()
