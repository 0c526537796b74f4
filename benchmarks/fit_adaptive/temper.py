"""The weights of the temper, which natural gradient descent fits to the slopes of regret (Amari, 1998)."""

import numpy as np
from trials import JITTER

from restless_baselines.adaptive.network import REGIMES, SHARED, SMOOTH, TEMPERS

# For each regime, the logarithms of the factors on doubt, neglect, novelty and sharpness.
FIRST_TEMPERS = np.ravel(
    [
        [0.1, -1, 0, 0.8],  # rough
        [0.15, -0.7, 0, 1.5],  # smooth
        [0.2, 0, 0, 0.3],  # noisy
        [0.2, 0, 0, 0.3],  # jumpy
        [0.2, 0, 0, 0.5],  # sharing
        [0.5, -0.5, 0, 1.4],  # cyclic
        [0, -0.5, 0, 0.7],  # chained
        [0.3, 0, 0, 0],  # clicking
    ]
)
# A regime's weights are those that all share, plus its own at this scale.
OWN_SCALE = 0.6
# What is added to the curvature, and the pull of the weights towards their start.
DAMPING, PULL = 0.05, 0.02


class Temper:
    def __init__(self) -> None:
        size = (1 + REGIMES) * (SHARED + 1)
        self.weights, self.curvature, self.rounds = np.zeros((size, TEMPERS)), np.zeros((size, size)), 0
        # Takes the features and a 1 to the standardised features and a 1.
        self.standard = np.eye(SHARED + 1)

    def standardise(self, features: np.ndarray) -> None:
        # Features are many and alike, so each is scaled down beside the constant.
        scales = 0.25 / (features.std(axis=0) + 0.04)
        self.standard[:-1, :-1], self.standard[-1, :-1] = np.diag(scales), -features.mean(axis=0) * scales

    def layers(self) -> dict[str, np.ndarray]:
        shared, *own = self.weights.reshape(-1, SHARED + 1, TEMPERS)
        # On smooth paths without noise the first temper does better than any that has been fitted.
        parts = [(shared + OWN_SCALE * part) * (regime != SMOOTH) for regime, part in enumerate(own)]
        weights = self.standard @ np.hstack(parts)
        return {
            "shared_to_tempers": weights[:-1],
            "temper_biases": weights[-1] + FIRST_TEMPERS,
        }

    def learn(self, contexts: np.ndarray, slopes: np.ndarray, stakes: np.ndarray, rate: float) -> None:
        """Regret is taken to curve in proportion to the stakes, and alike over each factor's jitter."""
        contexts, self.rounds = contexts @ self.standard, self.rounds + 1
        contexts[:, SMOOTH] = 0
        rows = np.hstack([contexts.sum(axis=1), OWN_SCALE * contexts.reshape(len(contexts), -1)])
        self.curvature += ((rows.T * stakes) @ rows - self.curvature) / min(self.rounds, 100)
        gradient = rows.T @ slopes * (JITTER / JITTER[0]) ** 2 + PULL * self.weights
        self.weights -= rate * np.linalg.solve(self.curvature + DAMPING * np.eye(len(rows.T)), gradient)
