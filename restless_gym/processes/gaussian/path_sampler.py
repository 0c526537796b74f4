"""What the factor and the circulant have in common."""

from abc import ABC, abstractmethod

import numpy as np

from restless_gym.jit.compiling import inlined
from restless_gym.jit.intrinsics import prefetch
from restless_gym.jit.vectors import HALF, peek_where, poke_where, ramp
from restless_gym.processes.base import Draws


class PathSampler(ABC):
    """Samples one kernel to one horizon, for any set of arms. All its noise is drawn at the start."""

    #: The numbers of state that one arm takes.
    width: int
    #: The worst error of its semivariance, absolute or relative. Past the tolerance it must not be used.
    error: float

    @abstractmethod
    def start(self, state: np.ndarray, draws: Draws, column: int, arms: np.ndarray) -> None:
        """Draw paths of variance 1 into the state, from `column` on."""

    @abstractmethod
    def add(self, state: np.ndarray, draws: Draws, column: int, arms: np.ndarray, out: np.ndarray) -> None:
        """Add the paths' next steps to `out[:, :, arms]`."""

    def fill(self, state: np.ndarray, draws: Draws, out: np.ndarray) -> None:
        """Write the next pay-offs, where these paths are the whole state and serve every arm."""
        fill_means(draws.means, None, 0, out)
        self.add(state, draws, 0, np.arange(out.shape[2]), out)


@inlined
def fill_means(means: np.ndarray, stored: np.ndarray | None, first: int, out: np.ndarray) -> None:
    """Write the means, plus any paths that `stored` holds as [step, arm] from column `first` on."""
    lanes, steps, arms = out.shape
    for lane in range(lanes):
        for arm in range(0, arms, len(HALF)):
            inside = ramp(HALF) < arms - arm
            mean = peek_where(means[lane], arm, inside)
            for at in range(arm, steps * arms, arms):
                if stored is None:
                    poke_where(out[lane], at, inside, mean)
                else:
                    prefetch(
                        stored.ctypes.data + np.uint64(stored.strides[0] * (lane + 1) + 8 * (first + at))
                    )
                    poke_where(out[lane], at, inside, mean + peek_where(stored[lane], first + at, inside))
