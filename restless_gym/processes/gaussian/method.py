"""Which method samples a kernel.

The choice decides the pay-offs, so it depends on the kernel and the horizon and on nothing else.
"""

from collections.abc import Iterator
from functools import lru_cache

from restless_gym.errors import InputError
from restless_gym.processes.gaussian.blocks import Block
from restless_gym.processes.gaussian.circulant import Circulant
from restless_gym.processes.gaussian.factor import Factor
from restless_gym.processes.gaussian.kernel import Kernel
from restless_gym.processes.gaussian.mixture import fit_mixture
from restless_gym.processes.gaussian.path_sampler import PathSampler
from restless_gym.processes.gaussian.tolerance import TOLERANCE
from restless_gym.waiting import waiting

Method = list[Block] | PathSampler

# Up to this horizon whole paths may be stored, at 256 KiB each. Past it they are the last resort.
_SHORT_HORIZON = 2**15
# A factor of higher rank is slower than an FFT.
_FAST_RANK = 128
_MAX_RANK = 512
# Up to this horizon a factor may have any rank.
_FULL_RANK_HORIZON = 2048
_MAX_HALF_CIRCLE = 20_000_000


@lru_cache(maxsize=128)
def method_for(kernel: Kernel, horizon: int) -> Method:
    """The first method within tolerance: blocks to run by recursion, or a sampler of paths."""
    if blocks := kernel.blocks():
        return blocks
    errors = []
    with waiting("fitting a sampler to the kernel"):
        for method, error in _attempts(kernel, horizon):
            if error <= TOLERANCE:
                return method
            errors.append(error)
    raise InputError(
        f"{kernel!r} cannot be sampled for {horizon:,} steps: the nearest method that fits in memory is off "
        f"by {min(errors):.2g}, and {TOLERANCE:g} is allowed; shorten the horizon, or take a Matérn kernel"
    )


def _attempts(kernel: Kernel, horizon: int) -> Iterator[tuple[Method, float]]:
    short, smooth = horizon <= _SHORT_HORIZON, not kernel.is_completely_monotone()
    if smooth:
        yield _with_error(Factor(kernel, horizon, _FAST_RANK if short else _MAX_RANK))
    if short:
        yield _with_error(Circulant(kernel, horizon, 5 * horizon))
    yield fit_mixture(kernel, horizon)
    if smooth and short:
        yield _with_error(Factor(kernel, horizon, horizon if horizon <= _FULL_RANK_HORIZON else _MAX_RANK))
    yield _with_error(Circulant(kernel, horizon, _MAX_HALF_CIRCLE))


def _with_error(sampler: PathSampler) -> tuple[Method, float]:
    return sampler, sampler.error
