"""A Kalman filter for each Gaussian arm, which forecasts every arm's next two pay-offs."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from restless_baselines.classic.records import Arms, Payoffs
from restless_gym import NotApplicableError, Problem, check_memory, inlined
from restless_gym.processes import GaussianArms

# Added to every pay-off's variance. Without it, rounding makes variances negative on very slow paths.
_NUGGET = 1e-11


class Models(NamedTuple):
    """The arms' distinct state-space models, padded to one number of states."""

    rows: np.ndarray  # [row, state], each model's in turn
    first_row: np.ndarray  # [model]
    period: np.ndarray  # [model]
    transition: np.ndarray  # [model, state, state]
    spans: np.ndarray  # [model, state, 2]: where a row of the transition is not zero
    decay: np.ndarray  # [model, state]: the transition's diagonal
    diagonal: bool  # whether that is all of it, in every model
    noise: np.ndarray  # [model, state, state]
    white: np.ndarray  # [model]


class Beliefs(NamedTuple):
    """What is known of the arms before a step. Agents read the first five fields."""

    mean: np.ndarray  # of each arm's pay-off at this step
    variance: np.ndarray  # of that pay-off, less its white noise
    next_mean: np.ndarray  # of its pay-off a step later
    news: np.ndarray  # the standard deviation of the change that playing it now would make to `next_mean`
    model_of: np.ndarray
    models: Models
    levels: np.ndarray  # the stationary means
    state: np.ndarray  # [arm, state]
    covariance: np.ndarray  # [arm, state, state]
    cross: np.ndarray  # [arm, state]: the covariance of the state with this step's pay-off
    scratch: np.ndarray  # [state, state]


def start_beliefs(problem: Problem) -> tuple[Beliefs, tuple[str, ...]]:
    """The beliefs before the first step, and a note for the results if they are approximate."""
    levels, process = problem.means, problem.process
    if not isinstance(process, GaussianArms):
        raise NotApplicableError("a Kalman filter needs Gaussian arms; on these, use myopic or adaptive")
    of_arm = process.state_spaces(problem.horizon)
    numbers = {model: number for number, model in enumerate(dict.fromkeys(of_arm))}
    n_arms, size = len(of_arm), max(len(model.prior) for model in numbers)
    check_memory(f"{n_arms:,} Kalman filters of {size} states", 8 * n_arms * size**2, "use fewer arms")
    models, priors = _stacked(tuple(numbers), size)
    model_of = np.array([numbers[model] for model in of_arm])
    mean, variance, next_mean, news = np.empty((4, n_arms))
    state, cross = np.zeros((2, n_arms, size))
    filters = (np.array(levels, float), state, priors[model_of], cross, np.empty((size, size)))
    beliefs = Beliefs(mean, variance, next_mean, news, model_of, models, *filters)
    _first_forecasts(beliefs)
    exact = all(model.exact for model in numbers)
    return beliefs, () if exact else (
        f"its belief is approximate: a filter of {size} states for this kernel",
    )


@lru_cache(maxsize=8)
def _stacked(models: tuple[Any, ...], size: int) -> tuple[Models, np.ndarray]:
    transition, noise, prior = np.zeros((3, len(models), size, size))
    for number, model in enumerate(models):
        used = np.s_[number, : len(model.prior), : len(model.prior)]
        transition[used], noise[used], prior[used] = model.transition, model.noise, model.prior
    rows = np.vstack([np.pad(model.rows, ((0, 0), (0, size - len(model.prior)))) for model in models])
    counts = np.array([len(model.rows) for model in models])
    filled = (transition != 0) | np.eye(size, dtype=bool)
    spans = np.stack([filled.argmax(axis=2), size - filled[:, :, ::-1].argmax(axis=2)], axis=2)
    decay = transition.diagonal(axis1=1, axis2=2).copy()
    white = np.array([model.white + _NUGGET for model in models])
    dynamics = (transition, spans.astype(np.uint64), decay, bool(filled.sum() == decay.size), noise, white)
    return Models(np.ascontiguousarray(rows), counts.cumsum() - counts, counts - 1, *dynamics), prior


@inlined
def _forecast(beliefs: Beliefs, arm: int, row: int, size: int) -> None:
    rows, cross = beliefs.models.rows, beliefs.cross
    mean, next_mean, variance, with_next = 0.0, 0.0, 0.0, 0.0
    for i in range(size):
        cross[arm, i] = 0.0
    for j in range(size):
        weight = rows[row, j]
        if weight:
            for i in range(size):
                cross[arm, i] += weight * beliefs.covariance[arm, j, i]
    for i in range(size):
        mean += rows[row, i] * beliefs.state[arm, i]
        next_mean += rows[row + 1, i] * beliefs.state[arm, i]
        variance += rows[row, i] * cross[arm, i]
        with_next += rows[row + 1, i] * cross[arm, i]
    beliefs.mean[arm], beliefs.next_mean[arm] = beliefs.levels[arm] + mean, beliefs.levels[arm] + next_mean
    beliefs.variance[arm] = max(variance, 0.0)
    beliefs.news[arm] = abs(with_next) / math.sqrt(_payoff_variance(beliefs, arm))


@inlined
def _payoff_variance(beliefs: Beliefs, arm: int) -> float:
    return beliefs.variance[arm] + beliefs.models.white[beliefs.model_of[arm]]


@inlined
def _first_forecasts(beliefs: Beliefs) -> None:
    for arm in range(len(beliefs.mean)):
        _forecast(beliefs, arm, beliefs.models.first_row[beliefs.model_of[arm]], beliefs.state.shape[1])


@inlined
def _condition(beliefs: Beliefs, arm: int, payoff: float, size: int) -> None:
    precision, cross = 1 / _payoff_variance(beliefs, arm), beliefs.cross
    surprise = (payoff - beliefs.mean[arm]) * precision
    for i in range(size):
        with_payoff = cross[arm, i]
        beliefs.state[arm, i] += with_payoff * surprise
        for j in range(size):
            beliefs.covariance[arm, i, j] -= with_payoff * cross[arm, j] * precision


@inlined
def _decay(beliefs: Beliefs, arm: int, model: int, size: int) -> None:
    """`_propagate` for a diagonal transition."""
    decay, noise, covariance = beliefs.models.decay, beliefs.models.noise, beliefs.covariance
    for i in range(size):
        kept = decay[model, i]
        beliefs.state[arm, i] *= kept
        for j in range(size):
            covariance[arm, i, j] = kept * decay[model, j] * covariance[arm, i, j] + noise[model, i, j]


@inlined
def _propagate(beliefs: Beliefs, arm: int, model: int, size: int) -> None:
    """state = A state, and covariance = A covariance A' + noise. `cross` is used as scratch."""
    transition, spans, covariance = beliefs.models.transition, beliefs.models.spans, beliefs.covariance
    for i in range(size):
        total = 0.0
        for j in range(size):
            beliefs.scratch[i, j] = 0.0
        for k in range(spans[model, i, 0], spans[model, i, 1]):
            weight = transition[model, i, k]
            total += weight * beliefs.state[arm, k]
            for j in range(size):
                beliefs.scratch[i, j] += weight * covariance[arm, k, j]
        beliefs.cross[arm, i] = total
    for i in range(size):
        beliefs.state[arm, i] = beliefs.cross[arm, i]
        for j in range(i + 1):
            total = beliefs.models.noise[model, i, j]
            for k in range(spans[model, j, 0], spans[model, j, 1]):
                total += beliefs.scratch[i, k] * transition[model, j, k]
            covariance[arm, i, j] = covariance[arm, j, i] = total


def are_alike(beliefs: Beliefs) -> bool:
    """Whether all arms share one model, of one state."""
    return beliefs.models.rows.shape == (2, 1)


@inlined
def update_alike(beliefs: Beliefs, played: Arms, payoffs: Payoffs) -> None:
    """`update_beliefs` where they `are_alike`. Its loops vectorise, and it is far quicker to compile."""
    for place in range(len(played)):
        _condition(beliefs, played[place], payoffs[place], 1)
    models, arms = beliefs.models, len(beliefs.mean)
    kept, noise, white = models.decay[0, 0], models.noise[0, 0, 0], models.white[0]
    now, later = models.rows[0, 0], models.rows[1, 0]
    state, covariance, cross = beliefs.state.flat, beliefs.covariance.flat, beliefs.cross.flat
    for arm in range(arms):
        state[arm] = moved = state[arm] * kept
        level = beliefs.levels[arm]
        beliefs.mean[arm], beliefs.next_mean[arm] = level + now * moved, level + later * moved
    for arm in range(arms):
        covariance[arm] = spread = kept * kept * covariance[arm] + noise
        cross[arm] = with_payoff = now * spread
        beliefs.variance[arm] = variance = max(now * with_payoff, 0.0)
        beliefs.news[arm] = abs(later * with_payoff) / math.sqrt(variance + white)


@inlined
def _step(beliefs: Beliefs, t: int, arms: Arms, payoffs: Payoffs, size: Any) -> None:
    for place in range(len(arms)):
        _condition(beliefs, arms[place], payoffs[place], size)
    for arm in range(len(beliefs.mean)):
        model = beliefs.model_of[arm]
        period = beliefs.models.period[model]
        phase = (t + 1) % period if period > 1 else 0
        if phase == 0 and beliefs.models.diagonal:
            _decay(beliefs, arm, model, size)
        elif phase == 0:
            _propagate(beliefs, arm, model, size)
        _forecast(beliefs, arm, beliefs.models.first_row[model] + phase, size)


@inlined
def update_beliefs(beliefs: Beliefs, t: int, arms: Arms, payoffs: Payoffs) -> None:
    """Learn from the pay-offs at step t, and move every arm on to step t + 1."""
    size = beliefs.state.shape[1]
    # With the size a constant, the loops of the exponential and Matérn 5/2 filters are unrolled.
    if size == 1:
        _step(beliefs, t, arms, payoffs, np.int64(1))
    elif size == 3:
        _step(beliefs, t, arms, payoffs, np.int64(3))
    else:
        _step(beliefs, t, arms, payoffs, size)
