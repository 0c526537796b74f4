"""What a pay-off process is. It knows nothing of envs or agents."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import wraps
from typing import TYPE_CHECKING, TypeVar, cast

import numpy as np

from restless_gym.errors import InputError
from restless_gym.jit.noise import STREAM_BITS, Stream, lane_normals, lane_uniforms

if TYPE_CHECKING:
    from restless_gym.processes.trace.estimates import Estimates
    from restless_gym.processes.trace.unbroken import UnbrokenTrace

# How well a figure is known.
EXACT, UPPER_BOUND, ESTIMATE = "exact", "upper bound", "estimate"
_MOST_LISTED = 10


@dataclass
class Draws:
    """The noise and settings for a batch of episodes, over `steps` steps from `time`.

    Each call of `normals` or `uniforms` moves on to a new channel, so a process that makes the same
    calls in every block gets the same pay-offs however an episode is cut into blocks.
    """

    keys: np.ndarray  # [episode, word]
    means: np.ndarray  # [episode, arm]
    horizon: int
    time: int = 0
    steps: int = 1
    channel: int = field(default=0, repr=False)
    # An ended batch's state, which a built-in law's `start` may overwrite. New memory is slow to clear.
    spare: np.ndarray | None = field(default=None, repr=False)

    def normals(self, width: int) -> np.ndarray:
        """Independent standard normals, as float32 [episode, step, width]."""
        out = np.empty((len(self.keys), self.steps * width), np.float32)
        lane_normals(self.keys, self.next_channel(), self.time * width, out)
        return out.reshape(len(self.keys), self.steps, width)

    def uniforms(self, width: int) -> np.ndarray:
        """Independent uniforms on (0, 1), as float64 [episode, step, width]."""
        out = np.empty((len(self.keys), self.steps * width))
        lane_uniforms(self.keys, self.next_channel(), self.time * width, out)
        return out.reshape(len(self.keys), self.steps, width)

    def next_channel(self) -> int:
        """An unused channel, for compiled code that calls `fill_normals` or `fill_uniforms` itself."""
        self.channel += 1
        return self.channel - 1

    @property
    def episodes(self) -> np.ndarray:
        """The number of each episode in the batch."""
        return self.keys[:, 2].astype(np.int64)

    @property
    def streams(self) -> np.ndarray:
        """The stream that each episode belongs to: training, evaluation or tuning."""
        return self.keys[:, 3] & ((1 << STREAM_BITS) - 1)


class Process(ABC):
    """The joint, stationary law of all arms' pay-offs.

    A subclass sets `means` and writes `start` and `fill`; the rest is optional. Take all randomness
    from `draws`, keep all that changes in the state, and test it with `check_process`.

    A user's subclass may keep attributes of any name. So it overrides a method that comes after `holder`
    only by marking it with `typing.override`, and the library reaches it through `own.guarded`.
    """

    #: Each arm's stationary mean.
    means: np.ndarray
    #: The lowest and highest pay-off, or None if unbounded.
    payoff_range: tuple[float, float] | None = None
    #: Observations hold (pay-off - centre) / spread.
    observation_scale: tuple[float, float] = (0.0, 1.0)
    #: Names for results and figures. Arms are numbered if None.
    arm_names: tuple[str, ...] | None = None
    #: What a reader of results should know.
    notes: tuple[str, ...] = ()
    #: False where neighbouring episodes depend on each other, which widens intervals.
    independent_episodes: bool = True

    @abstractmethod
    def start(self, draws: Draws) -> np.ndarray:
        """Each episode's state, [episode, ...], drawn from the stationary law. `draws` spans one step."""

    @abstractmethod
    def fill(self, state: np.ndarray, draws: Draws, out: np.ndarray) -> None:
        """Write the next pay-offs into `out[episode, step, arm]`, and move `state` on in place."""

    @property
    def n_arms(self) -> int:
        """The number of arms."""
        return len(self.means)

    def prepare(self, horizon: int) -> None:  # noqa: B027
        """Raise InputError if episodes of this length cannot be made."""

    def default_horizon(self) -> int:
        """The number of steps in an episode, where the env is given no `horizon`."""
        return 2000

    def episode_limit(self, stream: Stream, horizon: int) -> int | None:
        """How many distinct episodes the stream holds, or None if there is no end of them."""
        return None

    def episode_means(self, draws: Draws) -> np.ndarray:
        """The means that regret is measured from, [episode, arm]."""
        return draws.means

    def dealt(self, order: np.ndarray, means: np.ndarray) -> "Process":
        """The law in one episode: arm i is this process's arm `order[i]`, and has mean `means[i]`."""
        return _Reordered(self, order, means)

    def mixing_sum(self) -> float | None:
        """An upper bound on the sum of the joint phi-mixing coefficients, where `theory` has none."""
        return None

    def holder(self) -> tuple[float, float] | None:
        """(c, alpha) such that 1 - correlation(lag) <= c * lag^alpha on every arm."""
        return None

    def identity(self) -> str | None:
        """For a law that holds data, text that changes whenever the data does, such as a digest."""
        return None

    def calibrated(self) -> bool:
        """Whether pay-offs always stay in `payoff_range`, or with none have a deviation of about 1."""
        return self.payoff_range is not None or self.gaussian_semivariance() is not None

    def reacts(self) -> bool:
        """Whether play changes the arms. Only a ReactingArms says so."""
        return False

    def unbroken(self) -> "UnbrokenTrace | None":
        """For a recorded table, the law whose every episode is the whole of it."""
        return None

    def noiseless(self) -> "Process":
        """The same episodes, but where it is known, each arm pays its mean given the hidden state."""
        return self

    # Laws that differ between episodes.

    def drawn(self, keys: np.ndarray) -> dict[str, np.ndarray]:
        """What the episodes with these noise keys draw: for each keyword, a number or a text an episode."""
        return {}

    def drawn_keywords(self, key: np.ndarray) -> dict[str, object]:
        """One episode's draws, as the values that the keywords take."""
        return {name: values.tolist()[0] for name, values in self.drawn(key[None]).items()}

    def law_of(self, key: np.ndarray) -> "Process":
        """The law of the episode with this noise key, before its arms are permuted."""
        return self

    def varying(self) -> tuple[str, ...]:
        """The keywords that `varied` takes. A law that reads `draws.means` lists "means" too."""
        return ()

    def varied(self, values: Mapping[str, np.ndarray]) -> "Process":
        """This law for one batch whose episodes each have their own `values`. It is only ever sampled."""
        varied = copy.copy(self)
        vars(varied).update(values)
        return varied

    # What `describe` and `theory` can say of the law.

    def in_words(self) -> str:
        """The law in one line, for `describe`."""
        return f"{type(self).__name__}, a process of your own"

    def description(self, played: int = 1) -> dict[str, str]:
        """Text by label, which `describe` prints in place of the law and the paper's results on it.

        `played` is the number of arms that are played in each step.
        """
        return {}

    def estimated_inputs(self) -> "Estimates | None":
        """The paper's inputs as estimated from data, where the law itself is not known."""
        return None

    def hindsight_value(self) -> float | None:
        """The exact mean of one step's highest pay-off."""
        return None

    def joint_phi(self, lags: np.ndarray) -> tuple[np.ndarray, str] | None:
        """The joint phi-mixing coefficient at each lag, and EXACT or UPPER_BOUND."""
        return None

    def phi_sum(self) -> tuple[float | None, str]:
        """The sum of `joint_phi` over all lags and how well it is known, or None and the reason."""
        if is_users(type(self)):
            return None, f"{type(self).__name__} has no mixing_sum() method that declares it"
        return None, "no bound on these arms' mixing coefficients is known"

    def why_no_holder(self) -> str:
        """The reason that `describe` gives where `holder` returns None."""
        if is_users(type(self)):
            return f"{type(self).__name__} has no holder() method that declares them"
        return "the arms are not Gaussian"

    def gaussian_semivariance(self) -> Callable[[np.ndarray], np.ndarray] | None:
        """For independent Gaussian arms of variance 1: from lags to 1 - correlation, as [arm, lag]."""
        return None

    def independent_chains(self) -> tuple[list[np.ndarray], list[np.ndarray]] | None:
        """For arms that are independent Markov chains: their matrices, and what each state pays."""
        return None


Fill = TypeVar("Fill", bound=Callable[..., None])


def on_whole_arrays(fill: Fill) -> Fill:
    """For a `fill` whose compiled code needs contiguous arrays. A user's law may hand on slices."""

    @wraps(fill)
    def filled(law: Process, state: np.ndarray, draws: Draws, out: np.ndarray) -> None:
        draws.means = np.ascontiguousarray(draws.means)
        if state.flags.c_contiguous and out.flags.c_contiguous:
            fill(law, state, draws, out)
        else:
            fill(law, moved := state.copy(), draws, payoffs := np.empty(out.shape))
            state[:], out[:] = moved, payoffs

    return cast(Fill, filled)


def is_users(kind: type) -> bool:
    return not kind.__module__.startswith("restless_gym.")


def listed(items: Iterable[str]) -> str:
    """The items with commas between, or the first and last few of many."""
    texts = list(items)
    return ", ".join(texts if len(texts) <= _MOST_LISTED else [*texts[:3], "...", *texts[-2:]])


class _Reordered(Process):
    def __init__(self, process: Process, order: np.ndarray, means: np.ndarray) -> None:
        self.process, self.order, self.means = process, order, means
        self.payoff_range = process.payoff_range

    def mixing_sum(self) -> float | None:
        return self.process.mixing_sum()

    def holder(self) -> tuple[float, float] | None:
        return self.process.holder()

    def start(self, draws: Draws) -> np.ndarray:
        return self.process.start(self._undealt(draws))

    def fill(self, state: np.ndarray, draws: Draws, out: np.ndarray) -> None:
        self.process.fill(state, self._undealt(draws), out)
        out[:] = out[:, :, self.order]

    def _undealt(self, draws: Draws) -> Draws:
        means = np.ascontiguousarray(draws.means[:, np.argsort(self.order)])
        return Draws(draws.keys, means, draws.horizon, draws.time, draws.steps, draws.channel)


def probabilities(name: str, values: np.ndarray) -> np.ndarray:
    """`values`, if each is a probability."""
    outside = values[(values < 0) | (values > 1)]
    if outside.size:
        raise InputError(f"{name} holds {outside[0]:g}, but these arms pay 0 or 1; give values from 0 to 1")
    return values
