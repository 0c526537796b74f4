"""Progress on standard error, for work that lasts: a bar on a terminal, and now and then a line in a log."""

import sys
import threading
from time import monotonic
from typing import Any

from restless_gym.evaluation.job import Job
from restless_gym.waiting import QUIET_SECONDS

_SECONDS_BETWEEN_LINES = 10


class Progress:
    def __init__(self, shown: bool) -> None:
        self._done = self._total = 0
        self._shown, self._doing = shown, "starting"
        self._next = monotonic() + QUIET_SECONDS
        self._bar: Any = None
        self._drawing = threading.Lock()

    def say(self, message: str) -> None:
        if self._shown:
            print(message, file=sys.stderr, flush=True)

    def begin(self, jobs: list[Job]) -> None:
        self._total = sum(job.episodes for job in jobs)
        self._done = sum(int(job.tally.filled.sum()) for job in jobs)
        if self._done:
            self.say(f"Resuming: {self._done:,} of {self._total:,} episodes are already played.")

    def note(self, job: Job, episodes: int = 0) -> None:
        self._done += episodes
        self._doing = f"{'tuning ' if job.contender.space else ''}{job.label} on {job.env}"
        self.show()

    def show(self) -> None:
        """Another thread calls this too, since one episode may last."""
        with self._drawing:
            if self._shown and monotonic() >= self._next and self._done < self._total:
                self._draw()

    def _draw(self) -> None:
        if sys.stderr.isatty() or "ipykernel" in sys.modules:
            self._bar = self._bar or self._start_bar()
            self._bar.update(self._bar.task_ids[0], completed=self._done, description=self._doing)
        else:
            self.say(f"{self._done:,} of {self._total:,} episodes: {self._doing}")
            self._next = monotonic() + _SECONDS_BETWEEN_LINES

    def _start_bar(self) -> Any:
        from rich import progress
        from rich.console import Console

        bar = progress.Progress(
            progress.BarColumn(bar_width=20),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.description}", markup=False),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        bar.add_task(self._doing, total=self._total, completed=self._done)
        bar.start()
        return bar

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
