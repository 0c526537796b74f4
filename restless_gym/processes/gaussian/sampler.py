"""All the arms' methods put together, as layers that share one state."""

import copy
from functools import lru_cache
from itertools import accumulate, zip_longest
from typing import NamedTuple

import numpy as np

from restless_gym.errors import InputError
from restless_gym.limits import check_memory
from restless_gym.processes.base import Draws
from restless_gym.processes.gaussian.blocks import Block, white_noise
from restless_gym.processes.gaussian.kernel import Kernel
from restless_gym.processes.gaussian.method import method_for
from restless_gym.processes.gaussian.path_sampler import PathSampler, fill_means
from restless_gym.processes.gaussian.recursion import Recursion

_WHITE = white_noise(1.0)
# Each distinct kernel without a recursion needs a fit of its own, and a channel of noise.
_MAX_KERNELS = 1000


class _Layer(NamedTuple):
    """One block of each arm, before the white noise takes its share of the variance."""

    orders: np.ndarray
    rates: np.ndarray
    variances: np.ndarray
    is_white: np.ndarray

    def recursion(self, noise_shares: np.ndarray, length_scales: np.ndarray | None) -> Recursion:
        rates = self.rates[None]
        if length_scales is not None and not self.is_white.any():
            rates = np.sqrt(2 * self.orders + 1) / length_scales.reshape(len(length_scales), -1)
        shares = noise_shares[:, None]
        return Recursion(self.orders, rates, np.where(self.is_white, shares, self.variances * (1 - shares)))


class Sampler:
    """Recursion r runs every arm's r-th block. Each path sampler serves the arms that have its kernel."""

    def __init__(self, kernels: tuple[Kernel, ...], noise_share: float, horizon: int) -> None:
        arms_with: dict[Kernel, list[int]] = {}
        for arm, kernel in enumerate(kernels):
            arms_with.setdefault(kernel, []).append(arm)
        if len(arms_with) > _MAX_KERNELS and not kernels[0].blocks():
            raise InputError(
                f"length_scale has {len(arms_with):,} distinct values, and this kernel allows "
                f"{_MAX_KERNELS:,}; round them, or take an exponential or Matérn kernel"
            )
        methods = {kernel: method_for(kernel, horizon) for kernel in arms_with}
        white = [_WHITE] if noise_share else []
        blocks = {k: (m if isinstance(m, list) else []) + white for k, m in methods.items()}
        rows = zip_longest(*(blocks[kernel] for kernel in kernels), fillvalue=white_noise(0.0))
        self._layers = [_layer_of(row) for row in rows]
        self._noise_shares = np.array([noise_share])
        recursions = [layer.recursion(self._noise_shares, None) for layer in self._layers]
        paths = [(m, np.array(arms_with[k])) for k, m in methods.items() if isinstance(m, PathSampler)]

        widths = [each.width for each in recursions] + [each.width * len(arms) for each, arms in paths]
        *columns, self.width = accumulate(widths, initial=0)
        self.recursions = list(zip(recursions, columns, strict=False))
        self.paths = [(*path, column) for path, column in zip(paths, columns[len(recursions) :], strict=True)]
        self.check_fits(lanes=1)

    def varied(self, noise_shares: np.ndarray | None, length_scales: np.ndarray | None) -> "Sampler":
        """For episodes that each have their own values. Length scales may vary under a Matérn kernel."""
        varied = copy.copy(self)
        if noise_shares is not None:
            varied._noise_shares = noise_shares
        varied.recursions = [
            (layer.recursion(varied._noise_shares, length_scales), column)
            for layer, (_, column) in zip(self._layers, self.recursions, strict=True)
        ]
        return varied

    def check_fits(self, lanes: int) -> None:
        what = f"the Gaussian paths of {lanes:,} episode{'s' * (lanes > 1)} at once"
        check_memory(what, 8 * lanes * self.width, "use fewer envs or arms, or a shorter horizon")

    def start(self, draws: Draws) -> np.ndarray:
        self.check_fits(len(draws.keys))
        shape = len(draws.keys), self.width
        state = draws.spare if draws.spare is not None and draws.spare.shape == shape else np.empty(shape)
        for recursion, column in self.recursions:
            recursion.start(state, draws, column)
        for sampler, arms, column in self.paths:
            sampler.start(state, draws, column, arms)
        if self.paths and self._noise_shares.any():
            state[:, self.paths[0][-1] :] *= np.sqrt(1 - self._noise_shares)[:, None]
        return state

    def fill(self, state: np.ndarray, draws: Draws, out: np.ndarray) -> None:
        if not self.recursions and len(self.paths) == 1:
            self.paths[0][0].fill(state, draws, out)
            return
        if not self.recursions:
            fill_means(draws.means, None, 0, out)
        for recursion, column in self.recursions:
            recursion.advance(state, draws, column, out, fresh=column == 0)
        for sampler, arms, column in self.paths:
            sampler.add(state, draws, column, arms, out)


sampler_for = lru_cache(maxsize=32)(Sampler)


def _layer_of(blocks: tuple[Block, ...]) -> _Layer:
    fields = ((block.order, block.rate, block.variance, block is _WHITE) for block in blocks)
    return _Layer(*map(np.array, zip(*fields, strict=True)))
