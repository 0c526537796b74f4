"""Arms that depend on each other through one hidden chain."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np

from restless_gym.checks import real_array, real_number
from restless_gym.errors import InputError
from restless_gym.jit.compiling import compiled
from restless_gym.jit.noise import fill_uniforms
from restless_gym.limits import MAX_STATES
from restless_gym.processes.base import UPPER_BOUND, Draws, Process, on_whole_arrays, probabilities
from restless_gym.processes.chains import check_ergodic, stationary_law, transition_matrix
from restless_gym.processes.markov import pick_state, thresholds
from restless_gym.processes.mixing.powers import grouped
from restless_gym.processes.mixing.sums import CELLS_ONCE, labelled_sum, labelled_terms


class HiddenMarkovArms(Process):
    """One hidden state moves by `transition`. Given it, arm i pays 1 with chance `rates[state, i]`."""

    payoff_range = (0.0, 1.0)

    def __init__(self, transition: Any, rates: Any) -> None:
        self.transition = transition_matrix("transition", transition)
        check_ergodic(self.transition, "the hidden chain")
        self.rates = probabilities("rates", real_array("rates", rates, 2))
        if len(self.rates) != len(self.transition):
            raise InputError(
                f"rates has {len(self.rates)} rows for {len(self.transition)} hidden states; "
                "give one row for each state, with one column for each arm"
            )
        self.law = stationary_law(self.transition)
        self.means = self.law @ self.rates
        self._moves = thresholds(self.transition)
        # Filled on first use, and shared with permuted copies, which have the same hidden chain.
        self._mixing_sums: list[float] = []

    def start(self, draws: Draws) -> np.ndarray:
        return np.searchsorted(thresholds(self.law), draws.uniforms(1)[:, 0, 0], side="right")

    @on_whole_arrays
    def fill(self, state: np.ndarray, draws: Draws, out: np.ndarray) -> None:
        moving, shifts = draws.uniforms(1), draws.means - self.means
        _click(
            draws.keys, draws.next_channel(), draws.time, moving, self._moves, self.rates, shifts, state, out
        )

    def dealt(self, order: np.ndarray, means: np.ndarray) -> "HiddenMarkovArms":
        dealt = copy.copy(self)
        dealt.rates = np.ascontiguousarray(self.rates[:, order] + (means - self.means[order]))
        dealt.means = means
        return dealt

    def in_words(self) -> str:
        return f"0/1 pay-offs whose chances follow one hidden Markov chain of {len(self.law):,} states"

    def hindsight_value(self) -> float:
        return float(self.law @ (1 - (1 - self.rates).prod(axis=1)))

    def joint_phi(self, lags: np.ndarray) -> tuple[np.ndarray, str]:
        return labelled_terms(grouped([self.transition]), lags)[0], UPPER_BOUND

    def phi_sum(self) -> tuple[float, str]:
        if not self._mixing_sums:
            self._mixing_sums.append(labelled_sum(grouped([self.transition]), CELLS_ONCE)[0])
        return self._mixing_sums[0], UPPER_BOUND


def advert_arms(means: Any, boost: float = 0.5, redraw: float = 0.01) -> HiddenMarkovArms:
    """One advert at a time is of interest, which adds `boost` to its click rate.

    The interest is redrawn uniformly with chance `redraw` a step. `means` are the stationary means,
    so an advert that is not of interest is clicked at its mean less boost / n_arms.
    """
    means = real_array("means", means, 1)
    boost = real_number("boost", boost, at_least=0, at_most=1)
    redraw = real_number("redraw", redraw, above=0, at_most=1)
    arms = len(means)
    if arms > MAX_STATES:
        raise InputError(f"each of the {arms:,} adverts is a hidden state; give at most {MAX_STATES:,}")
    low, high = boost / arms, 1 - boost + boost / arms
    if means.min() < low - 1e-12 or means.max() > high + 1e-12:
        raise InputError(
            f"means from {means.min():g} to {means.max():g} put a click rate outside 0 to 1; "
            f"give means from {low:.4g} to {high:.4g}, or a smaller boost"
        )
    same = np.eye(arms)
    rates = np.clip(means - low + boost * same, 0, 1)
    return _Adverts((1 - redraw) * same + redraw / arms, rates, {"boost": boost, "redraw": redraw})


class _Adverts(HiddenMarkovArms):
    def __init__(self, transition: np.ndarray, rates: np.ndarray, settings: dict[str, float]) -> None:
        super().__init__(transition, rates)
        self._settings = settings

    def varying(self) -> tuple[str, ...]:
        return "means", "boost", "redraw"

    def varied(self, values: Mapping[str, np.ndarray]) -> Process:
        boost, redraw = (np.asarray(values.get(name, self._settings[name])) for name in ("boost", "redraw"))
        return _VariedAdverts(self.means, boost, redraw)


class _VariedAdverts(Process):
    """The same chain in closed form, since a matrix for each episode would be too large."""

    def __init__(self, means: np.ndarray, boost: np.ndarray, redraw: np.ndarray) -> None:
        self.means, self._boost, self._redraw = means, boost, redraw

    def start(self, draws: Draws) -> np.ndarray:
        return (draws.uniforms(1)[:, 0, 0] * self.n_arms).astype(np.int64)

    @on_whole_arrays
    def fill(self, state: np.ndarray, draws: Draws, out: np.ndarray) -> None:
        moving, settings = (
            draws.uniforms(1),
            (np.full(len(out), self._boost), np.full(len(out), self._redraw)),
        )
        _click_adverts(
            draws.keys, draws.next_channel(), draws.time, moving, *settings, draws.means, state, out
        )


@compiled
def _click_adverts(
    keys: np.ndarray,
    channel: int,
    time: int,
    moving: np.ndarray,
    boosts: np.ndarray,
    redraws: np.ndarray,
    means: np.ndarray,
    state: np.ndarray,
    out: np.ndarray,
) -> None:
    lanes, steps, arms = out.shape
    for lane in range(lanes):
        fill_uniforms(keys[lane], channel, time * arms, out[lane].ravel())
        now, boost, stay, move = state[lane], boosts[lane], 1 - redraws[lane], redraws[lane] / arms
        share = boost / arms
        for step in range(steps):
            # Each state takes `move` of the unit interval, in order, and the present one `stay` besides.
            uniform = moving[lane, step, 0]
            if uniform < now * move:
                now = int(uniform / move)
            elif uniform >= (now + 1) * move + stay:
                now = min(int((uniform - stay) / move), arms - 1)
            of_interest = out[lane, step, now] < means[lane, now] - share + boost
            for arm in range(arms):
                out[lane, step, arm] = out[lane, step, arm] < means[lane, arm] - share
            out[lane, step, now] = of_interest
        state[lane] = now


@compiled
def _click(
    keys: np.ndarray,
    channel: int,
    time: int,
    moving: np.ndarray,
    moves: np.ndarray,
    rates: np.ndarray,
    shifts: np.ndarray,
    state: np.ndarray,
    out: np.ndarray,
) -> None:
    lanes, steps, arms = out.shape
    for lane in range(lanes):
        fill_uniforms(keys[lane], channel, time * arms, out[lane].ravel())
        now = state[lane]
        for step in range(steps):
            uniform = moving[lane, step, 0]
            # Hidden chains mostly stay put, which is quicker to test for than to search for.
            if uniform >= moves[now, now] or (now > 0 and uniform < moves[now, now - 1]):
                now = pick_state(moves[now], uniform)
            for arm in range(arms):
                out[lane, step, arm] = out[lane, step, arm] < rates[now, arm] + shifts[lane, arm]
        state[lane] = now
