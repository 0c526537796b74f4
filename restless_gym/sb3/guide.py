"""An exploration bonus from the arms that were best in hindsight, for arms that ignore play.

An entropy bonus spreads chance over all arms, however hopeless. The guide is instead the cross-entropy to
the arms that turned out best, which the simulator knows. Alone, it would teach Thompson sampling, and every
step informs it about every arm. The policy still sees nothing but its observation.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from restless_gym.sb3.vec_env import RestlessVecEnv

#: Thompson sampling looks at other arms too much at random. So the guide fits the scores over this number,
#: which makes the policy firmer.
FIRMNESS = 4.0
# To keep it looking, a best arm counts for more if it was not just played, and the more the longer it rested.
_SWITCH_WEIGHT, _WEIGHT_A_STEP = 2.5, 0.09
_LONGEST_REST = 1000
# Where the best arm changes often, finding it is worth little. The guide is trusted as far as a best arm
# is likely to stay so for this many steps.
_LASTING = 12


class Lesson(NamedTuple):
    """What a rollout revealed, as [step, env, arm]."""

    gaps: Tensor
    #: The guide's weights for playing each arm and for resting it.
    to_play: Tensor
    to_rest: Tensor


class Guide:
    """It watches every step of a rollout, just before the step is taken."""

    def __init__(self, env: RestlessVecEnv) -> None:
        self.env, self._steps = env, list[np.ndarray]()
        self._unplayed = env.scenario.horizon / 2
        self._rests = np.full((env.num_envs, env.scenario.n_arms), self._unplayed, np.float32)

    def watch(self, masks: np.ndarray) -> None:
        """`masks[env, arm]` is 1 for the arms about to be played."""
        self._rests[self.env.simulator.times == 0] = self._unplayed
        self._steps.append(np.array([self.env.gaps(), self._rests], np.float32))
        self._rests = (self._rests + 1) * (1 - masks)

    def lesson(self, steps: int, device: torch.device) -> Lesson:
        """Of the latest steps. Any before them belong to a rollout that was stopped."""
        gaps, rests = torch.from_numpy(np.stack(self._steps[-steps:], 1)).to(device)
        self._steps.clear()
        return Lesson(gaps, *guide_weights(gaps, rests, self.env.scenario.played))


def guide_weights(gaps: Tensor, rests: Tensor, budget: int) -> tuple[Tensor, Tensor]:
    """Arms that tie for the last places in the budget share them."""
    edge = gaps.kthvalue(budget, keepdim=True).values
    inside, tied = (gaps < edge).float(), (gaps == edge).float()
    best = inside + tied * ((budget - inside.sum(2, keepdim=True)) / tied.sum(2, keepdim=True))
    trust = float((best[1:] * best[:-1]).sum(2).mean().nan_to_num() / budget) ** _LASTING
    extra = _SWITCH_WEIGHT * rests.sign() + _WEIGHT_A_STEP * rests.clamp(max=_LONGEST_REST)
    to_play = best * (1 + trust * extra)
    scale = trust * budget / to_play.sum(2).mean()
    return scale * to_play, scale * (1 - best)
