"""restless-gym compare"""

import gc
import os
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from restless_gym.cli.loading import loading
from restless_gym.cli.options import SetOption, env_settings

_AGENT_HELP = (
    "A name with settings (d-ucb,memory=64 or d-ucb,tuned), file.py:Class, module:Class or a saved .zip. "
    "LABEL=AGENT names it, and models under one label are one method's training runs. Repeat for more."
)


def compare(
    target: Annotated[str, typer.Argument(help="An env id, a suite's name or a TOML suite file.")],
    agent: Annotated[
        list[str] | None, typer.Option("--agent", "-a", metavar="AGENT", help=_AGENT_HELP)
    ] = None,
    assignments: SetOption = None,
    episodes: Annotated[
        int | None, typer.Option(help="For each env. By default the suite's, or 200.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(help="Fixes all randomness. By default the suite's, or 0.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Save here as work is done, and resume from here.")
    ] = None,
    workers: Annotated[int, typer.Option(help="Processes on this machine.")] = 1,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler.")] = None,
    format: Annotated[
        str, typer.Option(help="table, csv, json, markdown, latex, suite-markdown or suite-latex.")
    ] = "table",
) -> None:
    """Rank agents by regret on the same pay-offs. With no -a, run the baselines that apply."""
    with loading():
        from restless_gym.checks import one_of
        from restless_gym.evaluation.comparison import failure_report, planned, run_plan
        from restless_gym.report.tables import FORMATS

    one_of("format", format, FORMATS)
    agents, settings = _by_label(agent) if agent else None, env_settings(assignments)
    try:
        with redirect_stdout(sys.stderr):  # What an agent prints must not spoil the table.
            suite, rows, seed = planned(target, agents, episodes, seed, settings)
            results = run_plan(suite, rows, seed, workers, scheduler, out, True)
    except KeyboardInterrupt:
        advice = "The same command goes on from here." if out else "With --out FOLDER, a run can be resumed."
        print(f"Stopped. {advice}", file=sys.stderr)
        raise typer.Exit(130) from None
    sys.stdout.write(results.table(format))
    if not any(job.has_users_code for row in rows for job in row.jobs):
        gc.freeze()  # Nothing is left to close, so the exit need not search what compiling left behind.
    for failure in results.info.failures:
        print(failure_report(failure), file=sys.stderr)
    if results.info.failures:
        raise typer.Exit(1)


def _by_label(texts: list[str]) -> dict[str, list[str]]:
    from restless_gym.evaluation.entrants import free_label

    agents: dict[str, list[str]] = {}
    for text in texts:
        label, equals, named = text.partition("=")
        is_path = os.path.exists(text) or os.path.exists(text.rpartition(":")[0])
        if equals and "," not in label and not is_path:
            agents.setdefault(label.strip(), []).append(named)
        else:
            agents[free_label(text, agents)] = [text]
    return agents
