"""The network that blends the forecasts, in torch, and how it learns from the arms' true means."""

import numpy as np
import torch
from torch import Tensor, nn

from restless_baselines.adaptive.index import FINEST, FLOOR, FLOOR_SCALE, FORECASTS, VARIANCES, WEIGHTS
from restless_baselines.adaptive.network import HIGHEST, LOWEST, NARROW, OUTPUTS, OWN, SHARED, WIDE

# At first it follows the laws.
FIRST_OUTPUTS = [2, 0, 0, *[-1] * 6, 0, -3, -3, -2]
# The outputs read the inputs, both hidden layers and a constant.
PARTS = {"shared": SHARED, "own": OWN, "wide": WIDE, "narrow": NARROW}
BATCHES = 8  # in a round


class Blend(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.wide, self.narrow = nn.Linear(SHARED + OWN, WIDE), nn.Linear(WIDE, NARROW)
        self.last = nn.Parameter(
            torch.cat([torch.zeros(sum(PARTS.values()), WEIGHTS), Tensor([FIRST_OUTPUTS])])
        )
        self.centres, self.scales = torch.zeros(SHARED + OWN), torch.ones(SHARED + OWN)
        self.adam = torch.optim.Adam(self.parameters())

    def standardise(self, features: np.ndarray) -> None:
        self.centres, self.scales = Tensor(features.mean(axis=0)), Tensor(1 / (features.std(axis=0) + 0.04))

    def forward(self, features: Tensor) -> Tensor:
        inputs = (features - self.centres) * self.scales
        wide = self.wide(inputs).relu()
        return torch.cat([inputs, wide, self.narrow(wide).relu()], dim=-1) @ self.last[:-1] + self.last[-1]

    @torch.no_grad()
    def layers(self) -> dict[str, np.ndarray]:
        """As the agent names them, with the standardising folded in."""
        first, last = (self.wide.weight * self.scales).T, nn.functional.pad(self.last, (0, OUTPUTS - WEIGHTS))
        last[: SHARED + OWN] *= self.scales[:, None]
        layers = {
            "shared_to_wide": first[:SHARED],
            "own_to_wide": first[SHARED:],
            "wide_biases": self.wide.bias - self.centres @ first,
            "wide_to_narrow": self.narrow.weight.T,
            "narrow_biases": self.narrow.bias,
            "output_biases": last[-1] - self.centres @ last[: SHARED + OWN],
        }
        layers |= zip(
            (f"{name}_to_outputs" for name in PARTS), last[:-1].split([*PARTS.values()]), strict=True
        )
        return {name: layer.detach().numpy().copy() for name, layer in layers.items()}

    def loss(self, snapshots: np.ndarray) -> Tensor:
        """The log loss, under Student's law, of the forecast of each arm's true lead over the chosen arm."""
        row = {name: Tensor(snapshots[name].copy()).clamp(-1e3, 1e3) for name in snapshots.dtype.names}
        outputs = self(row["features"])
        top = outputs[..., :FORECASTS].amax(-1, keepdim=True)
        logs = torch.cat([outputs[..., :FORECASTS] - top, outputs[..., FORECASTS:]], dim=-1)
        weights = (32 * torch.log1p(logs.clamp(LOWEST, HIGHEST) / 32)).exp()
        means = (weights[..., :FORECASTS] * row["forecasts"]).sum(-1) / weights[..., :FORECASTS].sum(-1)
        variances = (weights[..., VARIANCES:FLOOR] * row["variances"]).sum(-1)
        variance = (variances + FLOOR_SCALE * weights[..., FLOOR] + FINEST**2).sum(-1)
        # Heavy tails would draw a forecast of 0 or 1 to the likelier of the two.
        error, freedom = (row["truth"] - means).diff()[:, 0], 15 + 200 * row["binary"][:, 0]
        misses = variance.log() + (freedom + 1) * torch.log1p(error.square() / (freedom * variance))
        # This keeps the outputs where they still have an effect.
        straying = (logs - logs.detach().clamp(LOWEST + 3, HIGHEST - 1)).square()
        return misses.mean() / 2 + straying.mean()

    def learn(self, snapshots: np.ndarray, rate: float) -> float:
        """Returns the mean loss."""
        self.adam.param_groups[0]["lr"], total = rate, 0.0
        for some in np.array_split(snapshots, BATCHES):
            self.adam.zero_grad()
            (loss := self.loss(some)).backward()
            nn.utils.clip_grad_norm_(self.parameters(), 2.0, error_if_nonfinite=True)
            self.adam.step()
            total += loss.item()
        return total / BATCHES
