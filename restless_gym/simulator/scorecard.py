"""Scoring the arms that were played, a block of steps at a time, whoever chose them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from restless_gym.jit.compiling import inlined
from restless_gym.simulator.episodes import Episodes
from restless_gym.simulator.measures import enter, if_wide, new_ledger, pulls_in, uniform_regret_in


@dataclass(frozen=True)
class Played:
    """What came of some episodes. Every array's first axis is the episode."""

    #: Each episode's totals: "payoff", the measures and "regret_uniform".
    columns: dict[str, np.ndarray]
    curves: np.ndarray  # [episode, checkpoint, measure]
    pulls: np.ndarray  # [episode, arm], in the process's order
    #: A digest of every arm played and pay-off seen, in order.
    digests: np.ndarray
    #: "arm", "payoff" and so on, as [episode, step] or under a budget [episode, step, place], if asked for.
    log: dict[str, np.ndarray]
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.digests)

    def __getitem__(self, which: slice | np.ndarray) -> "Played":
        columns, log = ({name: part[name][which] for name in part} for part in (self.columns, self.log))
        return Played(columns, self.curves[which], self.pulls[which], self.digests[which], log, self.notes)

    def equals(self, other: "Played") -> bool:
        """Whether every action, every pay-off and every total is the same."""
        return np.array_equal(self.digests, other.digests) and all(
            np.array_equal(values, other.columns.get(name, ())) for name, values in self.columns.items()
        )

    @classmethod
    def joined(cls, parts: Sequence["Played"]) -> "Played":
        return cls(
            {name: np.concatenate([part.columns[name] for part in parts]) for name in parts[0].columns},
            np.concatenate([part.curves for part in parts]),
            np.concatenate([part.pulls for part in parts]),
            np.concatenate([part.digests for part in parts]),
            {name: np.concatenate([part.log[name] for part in parts]) for name in parts[0].log},
            parts[0].notes,
        )


class Scorecard(ABC):
    """The record of one batch of episodes. Curves are read at the `checkpoints`, which are step counts."""

    #: A row for each episode, which starts with the measures and the pay-off.
    _ledger: np.ndarray

    def __init__(self, batch: Episodes, checkpoints: np.ndarray, logged: bool) -> None:
        self._batch, self._checkpoints, self._logged = batch, checkpoints, logged
        self._curves = np.empty((len(batch.keys), len(checkpoints), len(batch.scenario.measures)))
        self._digests = np.zeros(len(batch.keys), np.uint64)
        self._log: list[dict[str, np.ndarray]] = []
        self._open()

    @abstractmethod
    def _open(self) -> None: ...

    @abstractmethod
    def _score(self, block: np.ndarray, played: np.ndarray, time: int) -> None: ...

    @abstractmethod
    def _entries(self, block: np.ndarray, played: np.ndarray) -> dict[str, np.ndarray]:
        """The log's columns besides "arm", for the block just scored."""

    @abstractmethod
    def _uniform_regrets_and_pulls(self) -> tuple[np.ndarray, np.ndarray]: ...

    def _digest(self, block: np.ndarray, played: np.ndarray) -> None:
        _digest(block.view(np.uint64), played.reshape(*block.shape[:2], -1), self._digests)

    def enter(self, block: np.ndarray, played: np.ndarray) -> None:
        """The batch's latest block, and its columns `played[episode, step]`, or `[episode, step, place]`."""
        self._score(block, played, self._batch.time - block.shape[1])
        self._digest(block, played)
        if self._logged:
            arms = np.take_along_axis(self._batch.order.argsort(), played.reshape(len(played), -1), 1)
            self._log.append({"arm": arms.reshape(played.shape), **self._entries(block, played)})

    def result(self, notes: Sequence[str]) -> Played:
        measures, (uniform, pulls) = self._batch.scenario.measures, self._uniform_regrets_and_pulls()
        *totals, payoff = self._ledger[:, : len(measures) + 1].T.copy()
        columns = {"payoff": payoff, **dict(zip(measures, totals, strict=True)), "regret_uniform": uniform}
        log = {name: np.hstack([part[name] for part in self._log]) for name in (self._log or [{}])[0]}
        return Played(columns, self._curves, pulls, self._digests, log, tuple(notes))


class OneArmScorecard(Scorecard):
    def _open(self) -> None:
        self._ledger = new_ledger(self._batch.means)

    def _score(self, block: np.ndarray, played: np.ndarray, time: int) -> None:
        _score(self._ledger, block, played, time, self._checkpoints, if_wide(block.shape[2]), self._curves)

    def _entries(self, block: np.ndarray, played: np.ndarray) -> dict[str, np.ndarray]:
        paid = np.take_along_axis(block, played.reshape(*block.shape[:2], -1), 2)
        return {"payoff": paid.reshape(played.shape)}

    def _uniform_regrets_and_pulls(self) -> tuple[np.ndarray, np.ndarray]:
        return uniform_regret_in(self._ledger, self._batch.scenario.played), pulls_in(self._ledger)


@inlined
def next_mark(marks: np.ndarray, time: int) -> int:
    low, high = 0, marks.size
    while low < high:
        middle = (low + high) >> 1
        if marks[middle] <= time:
            low = middle + 1
        else:
            high = middle
    return low


@inlined
def note_mark(row: np.ndarray, curve: np.ndarray, mark: int) -> int:
    for measure in range(curve.shape[1]):
        curve[mark, measure] = row[measure]
    return mark + 1


@inlined
def _score(
    ledger: np.ndarray,
    block: np.ndarray,
    played: np.ndarray,
    time: int,
    marks: np.ndarray,
    wide: bool | None,
    out: np.ndarray,
) -> None:
    for episode in range(len(ledger)):
        row, mark = ledger[episode], next_mark(marks, time)
        for step in range(block.shape[1]):
            enter(row, block[episode, step], played[episode, step], block.shape[2], wide)
            if mark < marks.size and marks[mark] == time + step + 1:
                mark = note_mark(row, out[episode], mark)


@inlined
def _digest(bits: np.ndarray, played: np.ndarray, digests: np.ndarray) -> None:
    """Each play maps the digest one to one, so a single changed arm or pay-off always shows."""
    for episode in range(len(digests)):
        digest = digests[episode]
        for step in range(played.shape[1]):
            for place in range(played.shape[2]):
                column = np.uint64(played[episode, step, place])
                word = (bits[episode, step, column] + column + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
                digest = ((digest << np.uint64(23)) | (digest >> np.uint64(41))) + word
        digests[episode] = digest
