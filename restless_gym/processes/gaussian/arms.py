"""Independent stationary Gaussian arms with variance 1."""

import reprlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from restless_gym.checks import keywords_of, one_of, real_array, real_number
from restless_gym.errors import InputError
from restless_gym.processes.base import Draws, Process, listed, on_whole_arrays
from restless_gym.processes.gaussian.holder import holder_constants
from restless_gym.processes.gaussian.kernel import Kernel, semivariance_of
from restless_gym.processes.gaussian.kernels import KERNELS
from restless_gym.processes.gaussian.own_kernel import OwnKernel
from restless_gym.processes.gaussian.sampler import Sampler, sampler_for
from restless_gym.processes.gaussian.state_space import StateSpace, state_space_for
from restless_gym.processes.normal import expected_max


class GaussianArms(Process):
    """Arm i pays `means[i]` plus its own Gaussian process, whose correlation is set by `kernel`.

    Args:
        means: one for each arm.
        kernel: a built-in kernel's name, or a `Kernel`.
        length_scale: one number, or one for each arm. Each kernel has its own default.
        noise_share: the share of the variance that is white noise.
        alpha: for "powered-exponential" and "rational-quadratic".
        period: for "periodic".
        hurst: for "fractional".
    """

    def __init__(
        self,
        means: Any,
        kernel: str | Kernel = "exponential",
        length_scale: Any = None,
        noise_share: float = 0.0,
        alpha: float | None = None,
        period: float | None = None,
        hurst: float | None = None,
    ) -> None:
        self.means = real_array("means", means, ndim=1)
        self.noise_share = real_number("noise_share", noise_share, at_least=0, at_most=1)
        given = {"length_scale": length_scale, "alpha": alpha, "period": period, "hurst": hurst}
        settings = {name: value for name, value in given.items() if value is not None}
        #: Each arm's kernel, without the white noise.
        self.kernels = _kernels(kernel, settings, len(self.means))
        self._sampler: Sampler | None = None
        self._horizon = 0
        self._by_episode: Mapping[str, np.ndarray] = {}

    def semivariance(self, lags: Any) -> np.ndarray:
        """1 - correlation, as [arm, lag], with the white noise included."""
        lags = real_array("lags", np.atleast_1d(lags), ndim=1)
        by_kernel = {kernel: semivariance_of(kernel, lags) for kernel in set(self.kernels)}
        signal = np.array([by_kernel[kernel] for kernel in self.kernels])
        return self.noise_share * (lags != 0) + (1 - self.noise_share) * signal

    def holder(self) -> tuple[float, float]:
        """(c, alpha) such that every arm has semivariance(t) <= c * t^alpha, with the least such c."""
        return max(holder_constants(kernel, self.noise_share) for kernel in set(self.kernels))

    def state_spaces(self, horizon: int) -> list[StateSpace]:
        """Each arm, less its mean, as a model for a Kalman filter. Arms with one kernel share one object."""
        return [state_space_for(kernel, self.noise_share, horizon) for kernel in self.kernels]

    def prepare(self, horizon: int) -> None:
        self._sampler_to(horizon)

    def start(self, draws: Draws) -> np.ndarray:
        return self._sampler_to(draws.horizon).start(draws)

    @on_whole_arrays
    def fill(self, state: np.ndarray, draws: Draws, out: np.ndarray) -> None:
        self._sampler_to(draws.horizon).fill(state, draws, out)

    def dealt(self, order: np.ndarray, means: np.ndarray) -> "GaussianArms":
        arms = object.__new__(type(self))
        kernels = tuple(map(self.kernels.__getitem__, np.asarray(order).tolist()))
        vars(arms).update(self.__getstate__(), means=means, kernels=kernels)
        return arms

    def varying(self) -> tuple[str, ...]:
        """A kernel with no exact recursion needs a new fit for each new value of its own keywords."""
        return ("means", "noise_share", *(["length_scale"] if self.kernels[0].blocks() else []))

    def varied(self, values: Mapping[str, np.ndarray]) -> "GaussianArms":
        arms = object.__new__(type(self))
        vars(arms).update(vars(self), _by_episode=values)
        arms._sampler = self._sampler and arms._adjusted(self._sampler)
        return arms

    def in_words(self) -> str:
        kernels = listed(map(repr, dict.fromkeys(self.kernels)))
        noise = f", of which {self.noise_share:g} is white noise" if self.noise_share else ""
        return f"independent Gaussian processes of variance 1{noise}; kernel {kernels}"

    def hindsight_value(self) -> float:
        return expected_max(self.means)

    def phi_sum(self) -> tuple[None, str]:
        return None, "Gaussian arms are unbounded, and have phi = 1 at every lag where they are correlated"

    def gaussian_semivariance(self) -> Callable[[np.ndarray], np.ndarray]:
        return self.semivariance

    def __getstate__(self) -> dict[str, Any]:
        """Copies find their sampler again in the cache, or rebuild it."""
        return vars(self) | {"_sampler": None}

    def _sampler_to(self, horizon: int) -> Sampler:
        if self._sampler is None or self._horizon != horizon:
            self._sampler = self._adjusted(sampler_for(self.kernels, self.noise_share, horizon))
            self._horizon = horizon
        return self._sampler

    def _adjusted(self, sampler: Sampler) -> Sampler:
        values = self._by_episode
        return sampler.varied(values.get("noise_share"), values.get("length_scale")) if values else sampler


def _kernels(kernel: Any, settings: dict[str, Any], n_arms: int) -> tuple[Kernel, ...]:
    if isinstance(kernel, Kernel):
        if settings:
            raise InputError(f"{', '.join(settings)} cannot go with a kernel object; set it on the object")
        return (kernel if type(kernel) in KERNELS.values() else OwnKernel(kernel),) * n_arms
    if not isinstance(kernel, str):
        raise InputError(
            f"kernel is {reprlib.repr(kernel)}; give an instance of a subclass of restless_gym's Kernel, "
            f"or one of {', '.join(KERNELS)}"
        )
    family: Any = KERNELS[one_of("kernel", kernel, KERNELS)]
    for name in settings.keys() - keywords_of(family):
        takes = " and ".join(keywords_of(family))
        raise InputError(f"the {kernel} kernel has no {name}; leave it out (this kernel takes {takes})")
    if not isinstance(settings.get("length_scale"), list | tuple | np.ndarray):
        return (family(**settings),) * n_arms
    scales = real_array("length_scale", settings.pop("length_scale"), ndim=1).tolist()
    if len(scales) != n_arms:
        raise InputError(f"length_scale has {len(scales)} values for {n_arms} arms; give one, or one an arm")
    return tuple(family(length_scale=scale, **settings) for scale in scales)
