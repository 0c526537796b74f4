"""Transitions that store only the moves that can happen."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from restless_gym.limits import check_memory


@dataclass(frozen=True, eq=False)
class SparseTransitions:
    """`transitions[arm, action, state, next]` as compressed rows, in one pattern for all arms.

    Row `action * n_states + state` holds the entries from `row_starts[row]` up to `row_starts[row + 1]`.
    An entry moves to `successors[entry]` with probability `chances[arm, entry]`, which may be 0.
    `np.asarray` gives the full array.
    """

    row_starts: np.ndarray
    successors: np.ndarray
    chances: np.ndarray

    @classmethod
    def from_dense(cls, transitions: np.ndarray) -> "SparseTransitions":
        n_states = transitions.shape[-1]
        flat = transitions.reshape(len(transitions), -1)
        places = np.flatnonzero(flat.any(axis=0))
        row_starts = np.searchsorted(places, np.arange(2 * n_states + 1) * n_states)
        return cls(row_starts, places % n_states, flat.take(places, axis=1).astype(np.float64, copy=False))

    @property
    def n_states(self) -> int:
        return len(self.row_starts) // 2

    @property
    def shape(self) -> tuple[int, int, int, int]:
        return len(self.chances), 2, self.n_states, self.n_states

    @property
    def rows(self) -> np.ndarray:
        """The row of each entry."""
        return np.repeat(np.arange(2 * self.n_states), np.diff(self.row_starts))

    def dense(self, arms: slice = slice(None)) -> np.ndarray:
        chances, size = self.chances[arms], 2 * self.n_states**2
        check_memory(f"the full transitions of {len(chances):,} arms", 8 * size * len(chances), "take fewer")
        flat = np.zeros((len(chances), size))
        flat[:, self.rows * self.n_states + self.successors] = chances
        return flat.reshape(-1, *self.shape[1:])

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.dense(), dtype)
