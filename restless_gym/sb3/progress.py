"""What a run says while it trains: a bar for each seed in a terminal, and otherwise lines."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from rich.console import Console
from rich.progress import Progress, TextColumn

from restless_gym.sb3.run import Status
from restless_gym.sb3.training import Training


def say(text: str) -> None:
    """A closed terminal or pipe must not end a run before it has saved."""
    with suppress(OSError):
        print(text, file=sys.stderr)


@contextmanager
def shown_progress(training: Training, seeds: Sequence[int]) -> Iterator[Callable[[Status], None]]:
    scenario, console = training.scenario, Console(stderr=True)
    say(
        f"Training {training.algorithm} on {scenario.env_id} with {scenario.n_arms:,} arms for "
        f"{training.steps:,} steps, with seed{'s' * (len(seeds) > 1)} {', '.join(map(str, seeds))}."
    )
    columns = (*Progress.get_default_columns(), TextColumn("{task.fields[regret]}"))
    bars = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    tasks = {seed: bars.add_task(f"seed {seed}", total=100, regret="") for seed in seeds}
    told = {seed: Status(seed, 0, None) for seed in seeds}

    def show(status: Status) -> None:
        seed, percent, point = status
        figure = f"{scenario.headline} {point} per step, after {point.steps:,} steps" if point else ""
        bars.update(tasks[seed], completed=percent, regret=figure)
        is_new = point != told[seed].latest
        if not console.is_terminal and (is_new or percent // 10 > told[seed].percent // 10):
            say(f"{f'seed {seed} ' * (len(seeds) > 1)}{percent:3}%  {figure * is_new}".rstrip())
        told[seed] = status

    bars.start()
    try:
        yield show
    finally:
        with suppress(OSError):
            bars.stop()
