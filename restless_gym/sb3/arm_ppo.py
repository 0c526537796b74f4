"""PPO under a budget, with a value and an advantage for each arm.

A step's summed reward says little about any one of a hundred arms, but the env reveals what each paid.
Arms affect one another only by taking places in the budget. So each is credited with its own pay-offs, less
a price whenever it is played: what the arm that it displaces would have gained. As arms grow many, this gives
the gradient of the total. It is Whittle's charge for playing, learned, and set afresh at each step.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.running_mean_std import RunningMeanStd
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor
from torch.nn.functional import logsigmoid

from restless_gym.errors import InputError
from restless_gym.sb3.guide import FIRMNESS
from restless_gym.sb3.networks import BudgetNetworks
from restless_gym.sb3.updates import OwnLossPPO
from restless_gym.sb3.vec_env import RestlessVecEnv

# How far one rollout moves the mean reward.
_FOLLOWING = 0.2
_TINY = 1e-12


class _View(NamedTuple):
    """What the policy makes of a step. All are [..., arm]."""

    scores: Tensor
    #: The logit of the arm's chance of being played.
    odds: Tensor
    #: The arm's share of the doubt about who is played. The doubtful arms are those that get displaced.
    shares: Tensor
    resting: Tensor
    gains: Tensor
    prices: Tensor
    values: Tensor


class _Samples(NamedTuple):
    observations: Tensor
    masks: Tensor
    scores: Tensor
    odds: Tensor
    shares: Tensor
    #: The critic's figure for the action taken, and what it should have been.
    values: Tensor
    returns: Tensor
    advantages: Tensor
    #: [sample, 2, arm]: the guide's weights for playing and resting. With no guide the middle axis is empty.
    guidance: Tensor


class ArmPPO(OwnLossPPO):
    """PPO for `ArmPolicy` under a budget. It takes PPO's keywords, and `PPO.load` reads its files too.

    It learns from the pay-offs in `info`, which it scales itself, and not from the reward. Probability
    ratios are clipped arm by arm, and the entropy bonus falls in a line to nothing. On `make_vec_env`,
    arms that ignore play have `GuidedPPO`'s guide too.
    """

    #: Of all the pay-offs seen, and then of recent rewards less prices. Both are saved with the model.
    arm_payoffs: RunningMeanStd | None = None
    mean_reward = 0.0

    def collect_rollouts(self, env: VecEnv, callback: BaseCallback, *_: object, **__: object) -> bool:
        if not isinstance(self.policy.mlp_extractor, BudgetNetworks):
            raise InputError("ArmPPO trains ArmPolicy under a budget; use PPO for any other policy or env")
        self.policy.set_training_mode(False)
        callback.on_rollout_start()
        steps, paid, endings, inner = [], [], {}, env.unwrapped
        guide = (
            self.guide_of(inner) if isinstance(inner, RestlessVecEnv) and not inner.scenario.reacts else None
        )
        for step in range(self.n_steps):
            seen = self.latest_observations()
            view, masks = self._view(seen)
            if guide:
                guide.watch(masks.cpu().numpy())
            dones, infos = self.take_step(env, masks.cpu().numpy(), callback)
            if not callback.on_step():
                return False
            steps.append((seen, masks, *view))
            paid.append(_payoffs(infos, masks.shape[1]))
            if dones.any():
                endings[step] = torch.from_numpy(dones), self._last_values(dones, infos)
        observations, masks, *views = map(torch.stack, zip(*steps, strict=True))
        parts = self._credited(observations, masks, _View(*views), np.array(paid), endings)
        guidance = masks[:, :, None][:, :, :0]
        if guide:
            guidance = torch.stack(guide.lesson(self.n_steps, self.device)[1:], 2)
        self.samples = _Samples(*(part.flatten(0, 1) for part in (*parts, guidance)))
        callback.on_rollout_end()
        return True

    @torch.no_grad()
    def _view(self, observations: Tensor) -> tuple[_View, Tensor]:
        """The policy's view of these observations, and a set of arms drawn for each."""
        policy: Any = self.policy
        features = policy.features_extractor(observations)
        scores = policy.mlp_extractor.forward_actor(features)
        resting, gains = policy.mlp_extractor.arm_values(features)
        sets = policy.action_dist.proba_distribution(scores)
        chances = sets.chances.clamp(_TINY, 1 - _TINY)
        doubts = chances * (1 - chances)
        total, weighed = doubts.sum(1, keepdim=True), doubts * gains.cpu()
        prices = ((weighed.sum(1, keepdim=True) - weighed) / (total - doubts)).to(scores)
        values = resting + chances.to(scores) * (gains - prices)
        odds, shares = (chances / (1 - chances)).to(scores).log(), (doubts / total).to(scores)
        return _View(scores, odds, shares, resting, gains, prices, values), sets.sample()

    def _last_values(self, dones: np.ndarray, infos: list[dict[str, Any]]) -> Tensor:
        """The arms' values where episodes have just ended: nothing, unless they were cut short."""
        ended = [infos[env] for env in np.flatnonzero(dones)]
        if not any(cut := [info.get("TimeLimit.truncated", False) for info in ended]):
            return torch.zeros(1, device=self.device)
        last = torch.as_tensor(np.array([info["terminal_observation"] for info in ended]), device=self.device)
        return self._view(last)[0].values * torch.tensor(cut, device=self.device)[:, None]

    def _credited(
        self,
        observations: Tensor,
        masks: Tensor,
        view: _View,
        paid: np.ndarray,
        endings: dict[int, tuple[Tensor, Tensor]],
    ) -> tuple[Tensor, ...]:
        """Generalised advantage estimation, for each arm. The arrays are [step, env, arm]."""
        rewards = self._rewards(paid, view.prices * masks)
        expected, errors = view.resting + masks * view.gains, torch.empty_like(rewards)
        ahead = self._view(self.latest_observations())[0].values
        for step in reversed(range(len(rewards))):
            if step in endings:
                ahead[endings[step][0]] = endings[step][1]
            errors[step] = rewards[step] + self.gamma * ahead - expected[step]
            ahead = view.values[step] + self.gae_lambda * errors[step]
        returns = expected + errors
        advantages = returns - view.prices * masks - view.values
        return observations, masks, view.scores, view.odds, view.shares, expected, returns, advantages

    def _rewards(self, paid: np.ndarray, charges: Tensor) -> Tensor:
        """Pay-offs in units that keep values near 1. A shift changes nothing, as the budget is fixed."""
        self.arm_payoffs = moments = self.arm_payoffs or RunningMeanStd(epsilon=0)
        moments.update(paid[~np.isnan(paid)])
        unit = (np.sqrt(moments.var) or 1) / np.sqrt(max(1 - self.gamma, 0.01))
        rewards = torch.from_numpy((paid - moments.mean) / unit).to(charges).nan_to_num()
        self.mean_reward += _FOLLOWING * (float((rewards - charges).mean()) - self.mean_reward)
        return rewards - self.mean_reward

    def losses(self, batch: _Samples, left: float) -> dict[str, Tensor]:
        """Means over the arms."""
        policy: Any = self.policy
        features = policy.features_extractor(batch.observations)
        moved = policy.mlp_extractor.forward_actor(features) - batch.scores
        # Scores that rise together move no chance, since the budget is fixed.
        odds = batch.odds + moved - (batch.shares * moved).sum(1, keepdim=True)
        signs = 2 * batch.masks - 1
        log_taken = logsigmoid(signs * odds)
        log_ratios = log_taken - logsigmoid(signs * batch.odds)
        resting, added = policy.mlp_extractor.arm_values(features)
        losses = self.clipped_losses(log_ratios, resting + batch.masks * added, batch, left)
        losses["entropy_loss"] = (log_taken - (1 - log_taken.exp()) * signs * odds).mean()
        losses["loss"] += self.ent_coef * left * losses["entropy_loss"]
        if batch.guidance.numel():
            either = logsigmoid(torch.stack([odds, -odds], 1) / FIRMNESS)
            losses["guide_loss"] = -FIRMNESS * (batch.guidance * either).sum(1).mean()
            losses["loss"] += self.guide_weight(left) * losses["guide_loss"]
        return losses


def _payoffs(infos: list[dict[str, Any]], arms: int) -> np.ndarray:
    """[env, arm]. Where arms do not react, those that rest pay nothing, which is marked by NaN."""
    if "arm_payoffs" in infos[0]:
        return np.array([info["arm_payoffs"] for info in infos])
    paid = np.full((len(infos), arms), np.nan)
    played, payoffs = (np.array([info[key] for info in infos]) for key in ("arms", "payoffs"))
    np.put_along_axis(paid, played, payoffs, axis=1)
    return paid
