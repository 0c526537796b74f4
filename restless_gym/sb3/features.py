"""What the network sees of each arm: the observation, rearranged to be easy to learn from.

Saved weights depend on these features, and name this class: other features need another class.

Each feature means the same among any number of arms. So the share of the pulls, which shrinks as arms are
added, enters only as the arm's own pulls over the horizon, and others enter only through the best of them.
"""

from types import ModuleType
from typing import TypeVar

import numpy as np
import torch
from gymnasium.spaces import Box
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor

from restless_gym.simulator.evidence.features import ARM_FEATURES, SHARED_FEATURES
from restless_gym.simulator.observations import AGE_SCALE

# The age given to a pay-off that was never seen.
_OLDEST = 1e4
# Outliers in recorded data must not swamp the network.
_LARGEST = 8.0
# Differences of pay-offs stay finite.
_FARTHEST = 1e30
# Subtracting this takes an arm out of a maximum. Masks and `where` are several times slower.
_OUT = 1e35

Array = TypeVar("Array", np.ndarray, Tensor)


class ArmFeatures(BaseFeaturesExtractor):
    """Turns [batch, observation] into [batch, arm * feature]. It learns nothing."""

    payoff_scale: Tensor

    def __init__(self, observation_space: Box, arms: int, budget: int = 1) -> None:
        history = (observation_space.shape[0] - 1) // (2 * arms) - 1
        super().__init__(observation_space, arms * (9 + 3 * history))
        self.arms, self.budget = arms, budget
        # `make_vec_env` supplies it. As a buffer, it is saved with the weights.
        scale = getattr(observation_space, "payoff_scale", (0.0, 1.0))
        self.register_buffer("payoff_scale", torch.tensor(scale, dtype=torch.float32))

    def forward(self, observations: Tensor) -> Tensor:
        counts = self.arms, self.budget
        followed = observations.requires_grad or torch.jit.is_tracing() or torch.compiler.is_compiling()
        if followed or not observations.is_cpu:
            return _features(torch, observations.T.contiguous(), self.payoff_scale, *counts).T.contiguous()
        # These are some sixty small operations, each of which costs torch three times as much to start.
        with np.errstate(over="ignore"):
            columns = _features(np, observations.numpy().T.copy(), self.payoff_scale.numpy(), *counts)
        return torch.from_numpy(columns).T.contiguous()


class EvidenceFeatures(BaseFeaturesExtractor):
    """`ArmFeatures` for observation="evidence": each arm's own numbers, and then the episode's."""

    def __init__(self, observation_space: Box, arms: int) -> None:
        super().__init__(observation_space, arms * (ARM_FEATURES + SHARED_FEATURES))
        self.arms = arms

    def forward(self, observations: Tensor) -> Tensor:
        own = observations[:, :-SHARED_FEATURES].unflatten(1, (self.arms, ARM_FEATURES))
        shared = observations[:, None, -SHARED_FEATURES:].expand(-1, self.arms, -1)
        return torch.cat([own, shared], 2).flatten(1)


class StateFeatures(BaseFeaturesExtractor):
    """For arms that react, whose observation already goes arm by arm. It only centres the numbers."""

    def __init__(self, observation_space: Box, arms: int) -> None:
        super().__init__(observation_space, observation_space.shape[0])
        self.arms = arms

    def forward(self, observations: Tensor) -> Tensor:
        return 2 * observations - 1


def _features(xp: ModuleType, columns: Array, scale: Array, arms: int, budget: int) -> Array:
    """[observation, batch] to [arm * feature, batch], by NumPy or torch. Both vectorise the last axis."""
    batch = columns.shape[1]
    cells = columns[:-1].reshape(arms, -1, batch).swapaxes(0, 1)
    shown_ages, share, time_left = cells[1:-2:2], cells[-1].clip(0, 1), columns[-1].clip(0, 1)
    seen = xp.sign(1 - shown_ages).clip(0, 1)
    standard = ((cells[::2] - scale[0]) / scale[1]).clip(-_FARTHEST, _FARTHEST)
    payoffs, mean = standard[:-1] * seen, standard[-1] * seen[0]
    shown_ages = shown_ages.clip(0, _OLDEST / (_OLDEST + AGE_SCALE))
    ages, last = AGE_SCALE * shown_ages / (1 - shown_ages) + 1, payoffs[0]
    ranked = xp.stack([last, mean])
    lead, mean_lead = _lead(xp, ranked, seen[0]) if budget == 1 else _margin(xp, ranked, seen[0], budget)
    of_arm = [
        last,
        lead,
        xp.tanh(5 * lead),
        # A random walk strays by the root of the time since it was seen.
        xp.tanh(5 * lead / xp.sqrt(ages[0])),
        2 * (1 - seen[0]),
        mean,
        2 * mean_lead,
        xp.log(share * (1 - time_left) + 1e-3) / 2 + 1.5,
    ]
    clock = xp.stack([2 * time_left - 1, xp.log(time_left + 1e-3) / 2, xp.log(1.001 - time_left) / 2])
    parts = [xp.stack(of_arm), xp.broadcast_to(clock[:, None], (3, arms, batch)), xp.log(ages) / 2 - 1]
    if len(payoffs) > 1:
        changes = (last - payoffs[1:]) * seen[1:]
        parts += [changes, xp.tanh(30 * changes / (ages[1:] - ages[0]).clip(min=1))]
    return xp.concatenate(parts).clip(-_LARGEST, _LARGEST).swapaxes(0, 1).reshape(-1, batch)


def _lead(xp: ModuleType, values: Array, seen: Array) -> Array:
    """How far each arm is ahead of the best of the others that have been played, as [..., arm, batch]."""
    known = values + (seen - 1) * _OUT
    behind = known - xp.amax(known, axis=-2, keepdims=True)
    is_best = xp.sign(behind) + 1
    runner_up = xp.amax(behind - is_best * _OUT, axis=-2, keepdims=True)
    has_lead = (xp.sum(is_best, axis=-2, keepdims=True) == 1) & (runner_up > -_OUT / 2)
    return (behind - is_best * (runner_up * has_lead)) * seen


def _margin(xp: ModuleType, values: Array, seen: Array, budget: int) -> Array:
    """`_lead` under a budget: over the best arm outside it, or else behind the worst arm inside it."""
    known = values + (seen - 1) * _OUT
    rising = np.sort(known, axis=1) if isinstance(known, np.ndarray) else known.sort(1).values
    inside, outside = rising[:, -budget, None], rising[:, max(-budget - 1, -len(seen)), None]
    rival = xp.where(known >= inside, outside, inside)
    return (values - rival) * (rival > -_OUT / 2) * seen
