"""The temper's factors, which descend the slopes of regret."""

import numpy as np
from trials import JITTER

from restless_baselines.adaptive.temper import REGIMES

# For each regime, the factors in the order of their names in the agent's temper.py.
# They start near where earlier fits ended.
FIRST_TEMPERS = np.log(
    [
        [0.75, 0.85, 0.33, 0.24, 0.14, 700, 1.8],  # rough
        [1.0, 0.8, 0.25, 0.27, 0.13, 320, 4.5],  # smooth
        [0.75, 0.65, 0.27, 0.25, 0.22, 210, 1.15],  # noisy
        [0.7, 0.67, 0.3, 0.38, 0.27, 180, 1.2],  # jumpy
        [0.7, 0.65, 0.6, 0.65, 0.2, 270, 1.3],  # sharing
        [0.85, 0.8, 0.3, 0.5, 0.36, 160, 3.8],  # cyclic
        [0.85, 0.78, 0.3, 0.5, 0.55, 160, 3.2],  # periodic
        [1.0, 0.65, 0.1, 0.18, 0.15, 160, 1.7],  # chained
        [0.8, 0.65, 0.04, 0.12, 0.18, 200, 0.75],  # clicking
        [0.75, 0.8, 0.5, 0.7, 0.15, 120, 1.2],  # unruly
    ]
)


class Temper:
    def __init__(self) -> None:
        self.logs, self.stakes = FIRST_TEMPERS.copy(), np.full(REGIMES, 1 / REGIMES)

    def learn(self, slopes: np.ndarray, stakes: np.ndarray, rate: float) -> None:
        """Regret is taken to curve in proportion to the stakes, and alike over each factor's jitter."""
        self.stakes += 0.01 * (stakes - self.stakes)
        self.logs -= rate * slopes * (JITTER / JITTER[0]) ** 2 / (self.stakes[:, None] + 0.03)
