"""The process behind RestlessMeta-v0."""

import copy
from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from restless_gym.checks import whole_number
from restless_gym.jit.noise import START_CHANNEL
from restless_gym.limits import MAX_ARMS
from restless_gym.processes.base import Draws, Process, on_whole_arrays
from restless_gym.processes.meta import laws, paths
from restless_gym.processes.meta.layers import Traits, drop_noise, lay_out, start_layers

# The start's channels: one for the law, two for the arms' traits, and then those of the moving cells.
_TRAITS, _MOVING = 1, 3


class MetaArms(Process):
    """Each episode draws its own law: how the arms move and how fast, their noise, a common factor, a cycle.

    Every law is stationary, and is scaled so that its means average 0 and its pay-offs have variance 1.
    `means` are those over all laws. `episode_means` are the exact ones under an episode's law.
    """

    #: The noise key of the one law that every episode follows, if the law is fixed.
    _key: np.ndarray | None = None
    _noisy = True

    def __init__(self, n_arms: int = 5) -> None:
        self.means = np.zeros(whole_number("n_arms", n_arms, 2, MAX_ARMS))

    def start(self, draws: Draws) -> np.ndarray:
        state = self._laid_out(draws.keys)[0].copy()
        shape = state[:, : paths.PAYING, :, 0].shape
        draws.channel += _MOVING
        normals, uniforms = draws.normals(3 * shape[1] * shape[2]), draws.uniforms(shape[1] * shape[2])
        start_layers(state, normals.reshape(*shape, 3), uniforms.reshape(shape))
        if not self._noisy:
            drop_noise(state)
        return state

    @on_whole_arrays
    def fill(self, state: np.ndarray, draws: Draws, out: np.ndarray) -> None:
        paths.fill_paths(draws.keys, draws.channel, draws.time, state, out)

    def episode_means(self, draws: Draws) -> np.ndarray:
        return self._laid_out(draws.keys)[1].copy()

    def drawn(self, keys: np.ndarray) -> dict[str, np.ndarray]:
        return laws.draw_laws(self._law_keys(keys))._asdict()

    def law_of(self, key: np.ndarray) -> "MetaArms":
        law = copy.copy(self)
        law._key, law.means = self._law_keys(key[None])[0].copy(), self._laid_out(key[None])[1][0].copy()
        return law

    def noiseless(self) -> "MetaArms":
        twin = copy.copy(self)
        twin._noisy = False
        return twin

    def in_words(self) -> str:
        return "a new stationary law in each episode, scaled to mean 0 and variance 1"

    def description(self, played: int = 1) -> dict[str, str]:
        kinds = (
            f"{name} ({kind.chance:.0%}; {kind.time_scale[0]:,g} to {kind.time_scale[1]:,g} steps)"
            for name, kind in laws.KINDS.items()
        )
        return {
            "Law": self.in_words(),
            "Kinds": ", ".join(kinds),
            "Pay-offs": f"unbounded; where the kind allows, {_shares(laws.PAYOFFS)}; but a third of "
            + ", and of ".join(
                f"{name} is {kind.typical}" for name, kind in laws.KINDS.items() if kind.typical
            ),
            "Common factor": _shares(laws.COMMON_KINDS),
            "Cycle": f"in {laws.CYCLE_CHANCE:.0%} of episodes, with a phase for each arm",
            "Unequal variance": f"in {laws.INEQUALITY_CHANCE:.0%} of episodes that are not clicks",
            "Means": "drawn with the law, and exact under it",
            "The paper's results": "do not apply, since they need one known law",
        }

    def _law_keys(self, keys: np.ndarray) -> np.ndarray:
        return keys if self._key is None else np.tile(self._key, (len(keys), 1))

    def _laid_out(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return _lay_out(self._law_keys(keys).tobytes(), self.n_arms)


@lru_cache(maxsize=1)
def _lay_out(key_bytes: bytes, n_arms: int) -> tuple[np.ndarray, np.ndarray]:
    """A batch's means and its start are asked for one after the other, and both need this."""
    keys = np.frombuffer(key_bytes, np.uint32).reshape(-1, 4).copy()
    draws = Draws(keys, np.zeros((len(keys), n_arms)), horizon=2, steps=2, channel=START_CHANNEL + _TRAITS)
    normals, uniforms = draws.normals(n_arms).astype(np.float64), draws.uniforms(n_arms)
    return lay_out(laws.draw_laws(keys), Traits(*normals.swapaxes(0, 1), *uniforms.swapaxes(0, 1)))


def _shares(chances: Mapping[str, float]) -> str:
    return ", ".join(f"{name} ({chance:.0%})" for name, chance in chances.items())
