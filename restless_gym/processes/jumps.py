"""Arms whose rates hold still, and then change abruptly."""

import numpy as np

from restless_gym.checks import real_number, whole_number
from restless_gym.jit.compiling import compiled
from restless_gym.jit.noise import fill_normals, fill_uniforms
from restless_gym.limits import MAX_ARMS
from restless_gym.processes.base import UPPER_BOUND, Draws, Process, on_whole_arrays

_LOUDEST = 1e90
# Uniforms have 32 bits, which give a smaller chance to no better than a part in a thousand.
_RAREST = 1e-7


class JumpArms(Process):
    """Each arm's rate is redrawn uniformly from [0, 1] with chance `redraw` a step.

    An arm pays 1 with its rate as the chance, or else 0. Given `noise`, it pays its rate plus Gaussian noise
    of that deviation.
    """

    def __init__(self, n_arms: int = 5, redraw: float = 0.002, noise: float | None = None) -> None:
        self.means = np.full(whole_number("n_arms", n_arms, 2, MAX_ARMS), 0.5)
        self.redraw = real_number("redraw", redraw, at_least=_RAREST, at_most=1)
        self.noise = None if noise is None else real_number("noise", noise, at_least=0, at_most=_LOUDEST)
        self.payoff_range = None if self.noise else (0.0, 1.0)

    def start(self, draws: Draws) -> np.ndarray:
        return draws.uniforms(self.n_arms)[:, 0]

    @on_whole_arrays
    def fill(self, state: np.ndarray, draws: Draws, out: np.ndarray) -> None:
        channels = (draws.next_channel(), draws.next_channel(), draws.next_channel())
        clicks = self.noise is None
        redraws, noises = np.full(len(out), self.redraw), np.full(len(out), 0.0 if clicks else self.noise)
        _jump(draws.keys, channels, draws.time, redraws, clicks, noises, state, out)

    def varying(self) -> tuple[str, ...]:
        return ("redraw",) if self.noise is None else ("redraw", "noise")

    def noiseless(self) -> "JumpArms":
        return JumpArms(self.n_arms, self.redraw, noise=0)

    def dealt(self, order: np.ndarray, means: np.ndarray) -> "JumpArms":
        return self

    def in_words(self) -> str:
        pays = "0 or 1" if self.noise is None else f"its rate plus Gaussian noise of deviation {self.noise:g}"
        return f"each arm pays {pays}; its rate is redrawn from [0, 1] with chance {self.redraw:g} a step"

    def hindsight_value(self) -> float | None:
        if self.noise is None:
            return 1 - 0.5**self.n_arms
        return None if self.noise else self.n_arms / (self.n_arms + 1)

    def joint_phi(self, lags: np.ndarray) -> tuple[np.ndarray, str]:
        """Once every arm has been redrawn, the future is independent of the past."""
        return 1 - (1 - (1 - self.redraw) ** lags.astype(float)) ** self.n_arms, UPPER_BOUND

    def phi_sum(self) -> tuple[float, str]:
        """The integral of `joint_phi`, which is the mean of the largest of so many exponentials."""
        harmonic = float((1 / np.arange(1, self.n_arms + 1)).sum())
        return harmonic / -float(np.log1p(-self.redraw)) if self.redraw < 1 else 0.0, UPPER_BOUND


@compiled
def _jump(
    keys: np.ndarray,
    channels: tuple[int, int, int],
    time: int,
    redraws: np.ndarray,
    clicks: bool,
    noises: np.ndarray,
    rates: np.ndarray,
    out: np.ndarray,
) -> None:
    lanes, steps, arms = out.shape
    uniforms, normals, fresh = np.empty(steps * arms), np.empty(steps * arms, np.float32), np.empty(1)
    for lane in range(lanes):
        key, cells, redraw, noise = keys[lane], out[lane].ravel(), redraws[lane], noises[lane]
        fill_uniforms(key, channels[0], time * arms, cells)
        for arm in range(arms):
            rate = rates[lane, arm]
            for step in range(steps):
                if out[lane, step, arm] < redraw:
                    fill_uniforms(key, channels[1], (time + step) * arms + arm, fresh)
                    rate = fresh[0]
                out[lane, step, arm] = rate
            rates[lane, arm] = rate
        if clicks:
            fill_uniforms(key, channels[2], time * arms, uniforms)
            for cell in range(cells.size):
                cells[cell] = uniforms[cell] < cells[cell]
        elif noise:
            fill_normals(key, channels[2], time * arms, normals)
            for cell in range(cells.size):
                cells[cell] += noise * normals[cell]
