"""The network in torch, and how it learns its blends and gains from the notes."""

import numpy as np
import torch
from problems import Rng
from recorder import NOTE
from torch import Tensor, nn

from restless_baselines.adaptive.blending import (
    FINEST,
    FLOOR,
    FLOOR_SCALE,
    FORECASTS,
    VARIANCES,
)
from restless_baselines.adaptive.index import GAINS, MOST_RISE, STEEPNESS
from restless_baselines.adaptive.network import DIGEST, HIGHEST, LOWEST, NARROW, OUTPUTS, OWN, SHARED, WIDE

# At first it follows the laws.
FIRST_OUTPUTS = [2, 0, 0, *[-1] * 6, 0, -3, -3, -2, -3, -3, 1]
# The outputs read the inputs, both hidden layers and a constant.
PARTS = {"shared": SHARED, "own": OWN, "wide": WIDE, "narrow": NARROW}
BATCHES, BATCH = 12, 512  # in a round
# The notes that are learnt from: those of the latest few hundred rounds.
KEPT = 2_000_000


def _features(shared: Tensor, own: Tensor) -> Tensor:
    return torch.cat([shared[:, None].expand(-1, 2, -1), own], dim=-1)


def _log_grown(outputs: Tensor) -> Tensor:
    return 32 * torch.log1p(outputs.clamp(LOWEST, HIGHEST) / 32)


def _straying(outputs: Tensor) -> Tensor:
    """This keeps the outputs where they still have an effect."""
    return (outputs - outputs.detach().clamp(LOWEST + 3, HIGHEST - 1)).square().mean(-1)


def _blend_loss(outputs: Tensor, note: dict[str, Tensor]) -> Tensor:
    """The log loss, under Student's law, of the forecast of the arm's true lead."""
    top = outputs[..., :FORECASTS].amax(-1, keepdim=True)
    logs = torch.cat([outputs[..., :FORECASTS] - top, outputs[..., FORECASTS:GAINS]], dim=-1)
    weights = _log_grown(logs).exp()
    means = (weights[..., :FORECASTS] * note["forecasts"]).sum(-1) / weights[..., :FORECASTS].sum(-1)
    variances = (weights[..., VARIANCES:FLOOR] * note["variances"]).sum(-1)
    variance = (variances + FLOOR_SCALE * weights[..., FLOOR] + FINEST**2).sum(-1)
    # Heavy tails would draw a forecast of 0 or 1 to the likelier of the two.
    error, freedom = note["truth"] + means.diff()[:, 0], 15 + 200 * note["binary"]
    misses = variance.log() + (freedom + 1) * torch.log1p(error.square() / (freedom * variance))
    return misses / 2 + _straying(logs).mean(-1)


def _gains_loss(outputs: Tensor, note: dict[str, Tensor]) -> Tensor:
    """Poisson's loss, which is least at the mean however rare a gain is."""
    rise = (_log_grown(outputs[:, STEEPNESS]).exp() * note["closing"]).clamp(max=MOST_RISE)
    since = note["ageing"].log() + _log_grown(rise)
    logs = _log_grown(outputs[:, GAINS:STEEPNESS]) + since[:, None]
    return logs.exp() - note["gains"] * logs + 0.01 * _straying(outputs[:, GAINS:])[:, None]


class Blend(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.wide, self.narrow = nn.Linear(SHARED + OWN, WIDE), nn.Linear(WIDE, NARROW)
        self.digest, self.digested = nn.Linear(SHARED, DIGEST), nn.Linear(DIGEST, WIDE, bias=False)
        self.last = nn.Parameter(
            torch.cat([torch.zeros(sum(PARTS.values()), OUTPUTS), Tensor([FIRST_OUTPUTS])])
        )
        self.centres, self.scales = torch.zeros(SHARED + OWN), torch.ones(SHARED + OWN)
        self.adam = torch.optim.AdamW(self.parameters(), weight_decay=0.02, fused=True)
        self.notes, self.noted = np.empty(KEPT, NOTE), 0

    def keep(self, notes: np.ndarray) -> None:
        """The first notes also standardise the features."""
        if not self.noted:
            features = _features(Tensor(notes["shared"].copy()), Tensor(notes["own"].copy()))[:, 0]
            self.centres, self.scales = features.mean(0), 1 / (features.std(0) + 0.04)
        self.notes[(self.noted + np.arange(len(notes))) % KEPT] = notes
        self.noted += len(notes)

    def forward(self, features: Tensor) -> Tensor:
        inputs = (features - self.centres) * self.scales
        wide = (self.wide(inputs) + self.digested(self.digest(inputs[:, :1, :SHARED]).relu())).relu()
        return torch.cat([inputs, wide, self.narrow(wide).relu()], dim=-1) @ self.last[:-1] + self.last[-1]

    @torch.no_grad()
    def layers(self) -> dict[str, np.ndarray]:
        """As the agent names them, with the standardising folded in."""
        first, last = (self.wide.weight * self.scales).T, self.last.clone()
        last[: SHARED + OWN] *= self.scales[:, None]
        digest = (self.digest.weight * self.scales[:SHARED]).T
        layers = {
            "shared_to_digest": digest,
            "digest_biases": self.digest.bias - self.centres[:SHARED] @ digest,
            "digest_to_wide": self.digested.weight.T,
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

    def losses(self, notes: np.ndarray) -> Tensor:
        note = {name: Tensor(notes[name].copy()).clamp(-1e4, 1e4) for name in NOTE.names}
        outputs = self(_features(note["shared"], note["own"]))
        both = torch.column_stack([_blend_loss(outputs, note), _gains_loss(outputs[:, 0], note)])
        return (note["weights"] * both).mean(0)

    def learn(self, rng: Rng, rate: float) -> np.ndarray:
        """Returns the mean losses: of the blend, and of each gain."""
        self.adam.param_groups[0]["lr"], total = rate, np.zeros(3)
        for some in rng.integers(min(self.noted, KEPT), size=(BATCHES, BATCH)):
            self.adam.zero_grad()
            (losses := self.losses(self.notes[some])).sum().backward()
            nn.utils.clip_grad_norm_(self.parameters(), 5.0, error_if_nonfinite=True)
            self.adam.step()
            total += losses.detach().numpy()
        return total / BATCHES
