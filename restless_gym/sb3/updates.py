"""PPO's update, for subclasses that collect their own samples and have losses of their own."""

from typing import Any

import torch
from torch import Tensor, nn

from restless_gym.sb3.guide import Guide
from restless_gym.sb3.internals import OwnUpdatePPO
from restless_gym.sb3.vec_env import RestlessVecEnv


class OwnLossPPO(OwnUpdatePPO):
    """A subclass's `collect_rollouts` sets `samples`. If it sets none, the update is PPO's own."""

    #: A named tuple of tensors [sample, ...], with `values`, `returns` and `advantages` among them.
    samples: Any = None
    _guide: Guide | None = None
    unsaved = ("samples", "_guide")

    def __init__(self, *arguments: Any, guide_coef: float = 0.7, **settings: Any) -> None:
        self.guide_coef = guide_coef
        super().__init__(*arguments, **settings)

    def guide_of(self, env: RestlessVecEnv) -> Guide:
        if self._guide is None or self._guide.env is not env:
            self._guide = Guide(env)
        return self._guide

    def guide_weight(self, left: float) -> float:
        """It falls to a quarter over the run."""
        return self.guide_coef / 4 ** (1 - left)

    def losses(self, batch: Any, left: float) -> dict[str, Tensor]:
        """Under the names that PPO logs, with their total as "loss". `left` is the run's share to come."""
        raise NotImplementedError

    def train(self) -> None:
        samples, policy = vars(self).pop("samples", None), self.policy
        if samples is None:
            super().train()
            return
        policy.set_training_mode(True)
        left, weights = max(self.begin_update(), 0.0), list(policy.parameters())
        if self.normalize_advantage:
            samples.advantages.sub_(samples.advantages.mean()).div_(samples.advantages.std() + 1e-8)
        orders = (torch.randperm(len(samples.returns), device=self.device) for _ in range(self.n_epochs))
        for rows in (rows for order in orders for rows in order.split(self.batch_size)):
            losses = self.losses(samples._make(part.index_select(0, rows) for part in samples), left)
            if self.target_kl is not None and losses["approx_kl"] > 1.5 * self.target_kl:
                break
            policy.optimizer.zero_grad()
            losses["loss"].backward()
            nn.utils.clip_grad_norm_(weights, self.max_grad_norm, foreach=True)
            policy.optimizer.step()
        for name, value in losses.items():
            self.logger.record(f"train/{name}", value.item())

    def clipped_losses(
        self, log_ratios: Tensor, values: Tensor, batch: Any, left: float
    ) -> dict[str, Tensor]:
        """The losses of the policy and of the critic."""
        ratios, clip = log_ratios.exp(), self.clip_range(left)  # type: ignore[operator]
        gains = torch.min(ratios * batch.advantages, ratios.clamp(1 - clip, 1 + clip) * batch.advantages)
        if self.clip_range_vf is not None:
            reach = self.clip_range_vf(left)  # type: ignore[operator]
            values = values.clamp(batch.values - reach, batch.values + reach)
        of_policy, of_critic = -gains.mean(), nn.functional.mse_loss(values, batch.returns)
        return {
            "loss": of_policy + self.vf_coef * of_critic,
            "policy_gradient_loss": of_policy,
            "value_loss": of_critic,
            "approx_kl": (ratios.detach() - 1 - log_ratios.detach()).mean(),
        }
