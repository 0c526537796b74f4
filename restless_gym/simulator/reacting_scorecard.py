"""Scoring play on arms that react. Whoever moved the arms has noted in the block what they paid."""

import numpy as np
from numpy import uint64

from restless_gym.jit.compiling import inlined
from restless_gym.simulator.bounds import bounds_of
from restless_gym.simulator.reacting import PAYOFF, RATE, REGRET
from restless_gym.simulator.scorecard import Scorecard, next_mark, note_mark


class ReactingScorecard(Scorecard):
    def _open(self) -> None:
        batch, scenario = self._batch, self._batch.scenario
        batch.columns = 1 + 2 * scenario.played * self._logged
        self._bounds, self._uniform = bounds_of(scenario, batch.keys, batch.state, uniform=True)
        self._ledger, self._pulls = np.zeros((len(batch.keys), 3)), np.zeros_like(batch.state)
        self._ledger[:, RATE] = self._bounds / scenario.horizon

    def _score(self, block: np.ndarray, played: np.ndarray, time: int) -> None:
        _score(self._ledger, block, time, self._checkpoints, self._curves)

    def _digest(self, block: np.ndarray, played: np.ndarray) -> None:
        _count_and_digest(block.view(uint64), played, self._pulls, self._digests)

    def _entries(self, block: np.ndarray, played: np.ndarray) -> dict[str, np.ndarray]:
        """What the resting arms paid is shared out among a step's rows, so that the log adds up."""
        payoffs, places = block[..., 1::2].copy(), played.shape[2]
        states = block[..., 2::2].astype(np.int64) - self._batch.scenario.reacting.arms.n_states
        resting = (block[..., :1] - payoffs.sum(axis=2, keepdims=True)) / places
        return {"payoff": payoffs, "state": states, "resting_payoff": resting.repeat(places, axis=2)}

    def _uniform_regrets_and_pulls(self) -> tuple[np.ndarray, np.ndarray]:
        return self._bounds - self._uniform, self._pulls


@inlined
def _score(ledger: np.ndarray, block: np.ndarray, time: int, marks: np.ndarray, curves: np.ndarray) -> None:
    for episode in range(len(ledger)):
        row, mark = ledger[episode], next_mark(marks, time)
        for step in range(block.shape[1]):
            row[PAYOFF] += block[episode, step, 0]
            row[REGRET] = row[RATE] * (time + step + 1) - row[PAYOFF]
            if mark < marks.size and marks[mark] == time + step + 1:
                mark = note_mark(row, curves[episode], mark)


@inlined
def _count_and_digest(bits: np.ndarray, played: np.ndarray, pulls: np.ndarray, digests: np.ndarray) -> None:
    """Each play and each total maps the digest one to one, so a single change always shows."""
    for episode in range(len(digests)):
        digest, counts = digests[episode], pulls[episode]
        for step in range(played.shape[1]):
            for place in range(played.shape[2]):
                column = uint64(played[episode, step, place])
                counts[column] += 1
                digest = ((digest << uint64(23)) | (digest >> uint64(41))) + column
            digest = (digest + bits[episode, step, 0]) * uint64(0x9E3779B97F4A7C15)
        digests[episode] = digest
