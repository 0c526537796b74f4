"""The paper's Algorithm 1, which knows the mixing sum or estimates it."""

import math
from typing import NamedTuple

import numpy as np

from restless_gym import (
    CompiledAgent,
    Gauging,
    NotApplicableError,
    Pair,
    Problem,
    inlined,
    one_of,
    real_number,
)
from restless_gym.theory import WIDTHS, compiled_mixing_ucb_index

# The slots of `batch`.
ARM, LENGTH, LEFT, TOTAL, LATEST = range(5)
# The columns of `moments`. Powers are of pay-offs less the arm's first, which keeps their precision.
FIRST, COUNT, SUM, SQUARES, CUBES, PAIRS, SQUARED_CHANGES = range(7)


class _Batches(NamedTuple):
    means: np.ndarray  # of each arm's last whole batch
    lengths: np.ndarray
    sums: np.ndarray  # each arm's mixing sum; the index takes the largest
    batch: np.ndarray
    moments: np.ndarray
    width: float


def _fresh(n_arms: int, phi_sum: float, width: str) -> _Batches:
    means, lengths = np.zeros((2, n_arms))
    return _Batches(
        means, lengths, np.full(n_arms, phi_sum), np.zeros(5), np.zeros((n_arms, 7)), WIDTHS[width]
    )


@inlined
def _choose(state: _Batches, t: int, noise: np.ndarray) -> int:
    if state.batch[LEFT] > 0:
        return int(state.batch[ARM])
    if t < state.means.size:
        return t
    phi_sum = 0.0
    for arm in range(state.means.size):
        phi_sum = max(phi_sum, state.sums[arm])
    best, top = 0, -math.inf
    for arm in range(state.means.size):
        if state.lengths[arm] == 0:
            return arm
        index = compiled_mixing_ucb_index(
            state.means[arm], state.width * state.lengths[arm], t + 1.0, phi_sum
        )
        if index > top:
            best, top = arm, index
    return best


@inlined
def _update(state: _Batches, t: int, arm: int, payoff: float) -> None:
    batch = state.batch
    if batch[LEFT] == 0 or batch[ARM] != arm:
        batch[LENGTH] = max(2 * state.lengths[arm], 1.0)
        batch[ARM], batch[LEFT], batch[TOTAL] = arm, batch[LENGTH], 0.0
    batch[TOTAL] += payoff
    batch[LEFT] -= 1
    if batch[LEFT] == 0:
        state.means[arm], state.lengths[arm] = batch[TOTAL] / batch[LENGTH], batch[LENGTH]


@inlined
def _update_and_estimate(state: _Batches, t: int, arm: int, payoff: float) -> None:
    moments, batch = state.moments[arm], state.batch
    if moments[COUNT] == 0:
        moments[FIRST] = payoff
    elif batch[ARM] == arm:
        moments[PAIRS] += 1
        moments[SQUARED_CHANGES] += (payoff - batch[LATEST]) ** 2
    offset = payoff - moments[FIRST]
    moments[COUNT] += 1
    moments[SUM] += offset
    moments[SQUARES] += offset**2
    moments[CUBES] += offset**3
    batch[LATEST] = payoff
    _update(state, t, arm, payoff)
    if batch[LEFT] == 0:
        state.sums[arm] = _estimated_sum(moments)


@inlined
def _estimated_sum(moments: np.ndarray) -> float:
    """The mixing sum of the two-state chain with this arm's autocorrelation and skewness."""
    count, pairs = moments[COUNT], moments[PAIRS]
    mean, square = moments[SUM] / count, moments[SQUARES] / count
    variance = square - mean**2
    if pairs == 0 or variance <= 0:
        return 0.0
    correlation = min(abs(1 - moments[SQUARED_CHANGES] / (2 * pairs * variance)), 1.0)
    if correlation**2 * pairs < 9:
        return 0.0
    correlation *= pairs / (pairs + 2)
    squared_skewness = ((moments[CUBES] / count - 3 * mean * square + 2 * mean**3) / variance) ** 2 / variance
    # Cubes of huge pay-offs can overflow, and 1 is the most that a share can be.
    imbalance = math.sqrt(1 - 4 / (squared_skewness + 4)) if squared_skewness < math.inf else 1.0
    return (1 + imbalance) / 2 * correlation / (1 - correlation)


class MixingUCB(CompiledAgent):
    """The paper's Algorithm 1: UCB in doubling batches, for bounded arms that mix.

    Plays every arm once. Then, at time t, the arm maximising

        mean[k] + sqrt(8 (1 + 4 phi_sum) (1/8 + ln t) / D[k]) + 2 phi_sum / D[k]

    gets a batch twice as long as its last. mean[k] is of that last batch alone, and ties go to the
    lowest arm. D[k] is the coming batch's length with width="printed", and the last one's with
    width="proof". See Grünewälder and Khaleghi, "Approximations of the Restless Bandit Problem".
    """

    pair = Pair(_choose, _update)
    in_paper = "Algorithm 1"
    knows = "bounds"
    gauging = Gauging(assumed_range=(0.0, 1.0))

    def __init__(self, phi_sum: float | None = None, width: str = "printed") -> None:
        self.phi_sum = None if phi_sum is None else real_number("phi_sum", phi_sum, at_least=0)
        self.width = one_of("width", width, WIDTHS)

    def start(self, problem: Problem) -> _Batches:
        phi_sum = problem.phi_sum if self.phi_sum is None else self.phi_sum
        if phi_sum is None:
            why = problem.provenance.get("phi_sum", "this problem gives none")
            raise NotApplicableError(
                f"mixing-ucb needs the arms' mixing sum, but {why}; "
                "to run it anyway set phi_sum, as in mixing-ucb,phi_sum=1"
            )
        return _fresh(problem.n_arms, real_number("phi_sum", phi_sum, at_least=0), self.width)

    def paper_result(self, problem: Problem) -> tuple[str, float | None] | None:
        """The result that reports draw beside its regret, and the mixing sum to evaluate it at."""
        return ("Theorem 1", self.phi_sum) if self.width == "printed" else None


class AdaptiveMixingUCB(CompiledAgent):
    """Algorithm 1 with the mixing sum estimated from its own batches. It has no proved guarantee.

    After each batch, the arm's sum is taken to be that of a two-state chain,

        w |r| / (1 - |r|)

    where r is the correlation of its successive pay-offs, and w the share of the commoner state that
    their skewness implies. An r within three standard errors of 0 counts as 0. The index uses the
    largest sum over arms, which is all that independent arms need. On other processes this measures
    dependence, but is not their mixing sum.
    """

    pair = Pair(_choose, _update_and_estimate)
    gauging = Gauging(assumed_range=(0.0, 1.0))

    def __init__(self, width: str = "printed") -> None:
        self.width = one_of("width", width, WIDTHS)

    def start(self, problem: Problem) -> _Batches:
        return _fresh(problem.n_arms, 0.0, self.width)

    @property
    def estimate(self) -> float:
        """The mixing sum that the next choice will use."""
        return 0.0 if self._state is None else float(self._state.sums.max())
