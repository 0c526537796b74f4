"""Timing one piece of our work beside its peers. Only ratios within a run mean anything."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

ROUNDS = 3
ROUND_SECONDS = 0.06
LONG_SECONDS = 0.4
_ARRAYS = ("data", "process", "transitions", "rewards")


@dataclass
class Job:
    """`run()` does some work and returns how many steps (or values, or runs) that was."""

    name: str
    run: Callable[[], int]
    clock: Callable[[], float] = time.process_time
    #: A job that takes longer than this is timed only once.
    repeated_seconds: float = LONG_SECONDS
    #: What to do before timing, if not `run`.
    warm_up: Callable[[], object] | None = None
    best: float = 0.0
    longest: float = 0.0

    def measure(self):
        if self.longest > self.repeated_seconds:
            return
        start, done = self.clock(), self.run()
        while self.clock() - start < ROUND_SECONDS:
            done += self.run()
        seconds = self.clock() - start
        self.best, self.longest = max(self.best, done / seconds), max(self.longest, seconds)


@dataclass
class Row:
    interface: str
    ours: Job
    peers: list[Job] = field(default_factory=list)
    target: float = 2.0
    headline: bool = False

    def measure(self):
        """Ours and the peers take turns, so that a slow spell of the machine hits both."""
        for job in (self.ours, *self.peers):
            if not job.best:
                (job.warm_up or job.run)()
        for _ in range(ROUNDS):
            for job in (self.ours, *self.peers):
                job.measure()
        peer = max(self.peers, key=lambda job: job.best, default=None)
        ratio = self.ours.best / peer.best if peer else None
        return Timing(
            self.interface,
            self.ours.name,
            self.ours.best,
            peer and peer.name,
            ratio,
            self.target,
            self.headline,
        )


@dataclass
class Timing:
    interface: str
    work: str
    rate: float
    peer: str | None
    ratio: float | None
    target: float
    headline: bool

    @property
    def short(self):
        return self.ratio is not None and self.ratio < self.target


def named(env_id, **settings):
    short = env_id.removeprefix("Restless").removesuffix("-v0") or "own process"
    shown = [f"{key}={value}" for key, value in settings.items() if key not in _ARRAYS]
    return ", ".join([short, *shown])
