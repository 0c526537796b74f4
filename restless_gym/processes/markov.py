"""Arms that are independent finite Markov chains."""

import copy
import reprlib
from functools import cached_property
from typing import Any

import numpy as np

from restless_gym.checks import real_array, real_number
from restless_gym.errors import InputError
from restless_gym.jit.compiling import compiled, inlined
from restless_gym.jit.noise import fill_uniforms
from restless_gym.jit.vectors import HALF, peek, peek_where, poke_where, ramp
from restless_gym.limits import check_memory
from restless_gym.processes.base import UPPER_BOUND, Draws, Process, listed, on_whole_arrays, probabilities
from restless_gym.processes.chains import check_ergodic, stationary_law, transition_matrix
from restless_gym.processes.mixing.powers import Group, grouped, redraw_groups
from restless_gym.processes.mixing.sums import CELLS_AN_EPISODE, CELLS_ONCE, labelled_sum, labelled_terms

# Uniforms are made about this many at a time, so that they never leave the first-level cache.
_SCRATCH = 2048


class MarkovArms(Process):
    """Arm i moves by the matrix `transitions[i]`, and pays `payoffs[i][state]`.

    Arms may differ in their numbers of states. Without `payoffs`, states pay evenly from 0 to 1.
    """

    _mixing_cells = CELLS_ONCE

    def __init__(self, transitions: Any, payoffs: Any = None) -> None:
        given = _per_arm("transitions", transitions, "matrix", depth=3)
        self.transitions = [transition_matrix(f"transitions[{arm}]", rows) for arm, rows in enumerate(given)]
        for arm, matrix in enumerate(self.transitions):
            check_ergodic(matrix, f"arm {arm}'s chain")
        self.payoffs = _payoffs_by_state(payoffs, [len(matrix) for matrix in self.transitions])
        self.laws = [stationary_law(matrix) for matrix in self.transitions]
        self.means = np.array([law @ paid for law, paid in zip(self.laws, self.payoffs, strict=True)])
        every = np.concatenate(self.payoffs)
        low, high = float(every.min()), float(every.max())
        self.payoff_range = (0.0, 1.0) if low >= 0 and high <= 1 else (low, high)

    def start(self, draws: Draws) -> np.ndarray:
        state = np.empty(draws.means.shape, np.int64)
        _draw_states(self._tables[0], draws.uniforms(self.n_arms), state)
        return state

    @on_whole_arrays
    def fill(self, state: np.ndarray, draws: Draws, out: np.ndarray) -> None:
        _walk(draws.keys, draws.next_channel(), draws.time, self._moves(), self._tables[2], state, out)

    def dealt(self, order: np.ndarray, means: np.ndarray) -> "MarkovArms":
        dealt = MarkovArms.__new__(MarkovArms)
        dealt.transitions = [self.transitions[arm] for arm in order]
        dealt.payoffs = [self.payoffs[arm] for arm in order]
        dealt.laws = [self.laws[arm] for arm in order]
        dealt.means, dealt.payoff_range = means, self.payoff_range
        return dealt

    def in_words(self) -> str:
        return f"independent Markov chains, of {listed(str(len(law)) for law in self.laws)} states"

    def hindsight_value(self) -> float:
        levels = np.unique(np.concatenate(self.payoffs))
        all_at_most = np.ones(len(levels))
        for law, paid in zip(self.laws, self.payoffs, strict=True):
            all_at_most *= np.bincount(levels.searchsorted(paid), law, len(levels)).cumsum()
        return float(levels @ np.diff(all_at_most, prepend=0))

    def joint_phi(self, lags: np.ndarray) -> tuple[np.ndarray, str]:
        groups, revealed = self._mixing_groups()
        values, label = labelled_terms(groups, lags)
        return values, label if revealed else UPPER_BOUND

    def phi_sum(self) -> tuple[float, str]:
        groups, revealed = self._mixing_groups()
        total, label = labelled_sum(groups, self._mixing_cells)
        return total, label if revealed else UPPER_BOUND

    def independent_chains(self) -> tuple[list[np.ndarray], list[np.ndarray]]:
        return self.transitions, self.payoffs

    def _mixing_groups(self) -> tuple[list[Group], bool]:
        """The chains, and whether pay-offs reveal their states. If not, the pay-offs may mix faster."""
        varying = [arm for arm, paid in enumerate(self.payoffs) if np.ptp(paid) > 0]
        revealed = all(len(set(self.payoffs[arm])) == len(self.payoffs[arm]) for arm in varying)
        return grouped([self.transitions[arm] for arm in varying]), revealed

    def _moves(self) -> np.ndarray:
        """Thresholds as [episode, arm, state, next], with one row if all episodes are alike."""
        return self._tables[1][None]

    @cached_property
    def _tables(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Thresholds for the first state and for each move, and pay-offs, padded to one size."""
        arms, states = self.n_arms, max(4, *map(len, self.laws))
        check_memory(f"{arms:,} chains of {states:,} states", 8 * arms * states**2, "use fewer of either")
        first, moves = np.ones((arms, states)), np.ones((arms, states, states))
        paid = np.zeros((arms, states))
        for arm, law in enumerate(self.laws):
            size = len(law)
            first[arm, :size] = thresholds(law)
            moves[arm, :size, :size] = thresholds(self.transitions[arm])
            paid[arm, :size] = self.payoffs[arm]
        return first, moves, paid


class TwoStateArms(MarkovArms):
    """Chains that pay 0 or 1, with the given means and lag-one autocorrelation r:

    p01 = mean * (1 - r),   p11 = p01 + r
    """

    payoff_range = (0.0, 1.0)
    _mixing_cells = CELLS_AN_EPISODE

    def __init__(self, means: Any, autocorrelation: float) -> None:
        self.means = probabilities("means", real_array("means", means, 1))
        self.autocorrelation = real_number("autocorrelation", autocorrelation, above=-1, below=1)
        rarest = float(np.minimum(self.means, 1 - self.means).min())
        if rarest == 0:
            raise InputError("a mean of 0 or 1 makes a reducible chain; give means strictly between them")
        lowest = -rarest / (1 - rarest)
        if self.autocorrelation < lowest - 1e-12:
            raise InputError(
                f"autocorrelation is {autocorrelation}, which no 0/1 chain with these means has; "
                f"give at least {lowest:.4g}, or means nearer 0.5"
            )

    def __getattr__(self, name: str) -> Any:
        # Built on demand, since most episodes' laws are read only for their means.
        if name == "transitions":
            ups = np.clip(self.means[:, None] * (1 - self.autocorrelation) + [0, self.autocorrelation], 0, 1)
            return list(np.stack([1 - ups, ups], axis=2))
        if name == "laws":
            return list(np.stack([1 - self.means, self.means], axis=1))
        if name == "payoffs":
            return [np.array([0.0, 1.0])] * self.n_arms
        raise AttributeError(name)

    def start(self, draws: Draws) -> np.ndarray:
        return (draws.uniforms(self.n_arms)[:, 0] < draws.means).astype(np.float64)

    @on_whole_arrays
    def fill(self, state: np.ndarray, draws: Draws, out: np.ndarray) -> None:
        memories, (_, steps, arms) = np.full(len(out), self.autocorrelation), out.shape
        uniforms = np.zeros(min(max(_SCRATCH // arms, 1), steps) * arms + len(HALF))
        _flip(draws.keys, draws.next_channel(), draws.time, draws.means, memories, uniforms, state, out)

    def varying(self) -> tuple[str, ...]:
        return "means", "autocorrelation"

    def dealt(self, order: np.ndarray, means: np.ndarray) -> "TwoStateArms":
        dealt = copy.copy(self)
        dealt.means = means
        return dealt

    def in_words(self) -> str:
        return f"independent 0/1 Markov chains with autocorrelation {self.autocorrelation}"

    def _mixing_groups(self) -> tuple[list[Group], bool]:
        rarest = np.sort(np.minimum(self.means, 1 - self.means))
        return redraw_groups(rarest, np.full(len(rarest), 1 - self.autocorrelation)), True


class StickyArms(MarkovArms):
    """The paper's Example 1. Arm 0 always pays 0. Arm 1 pays 0 or 1, and flips with chance `epsilon`."""

    def __init__(self, epsilon: float = 0.1) -> None:
        self.epsilon = flip = real_number("epsilon", epsilon, above=0, below=0.5)
        super().__init__([[[1.0]], [[1 - flip, flip], [flip, 1 - flip]]], [[0.0], [0.0, 1.0]])

    def varying(self) -> tuple[str, ...]:
        return ("epsilon",)

    def _moves(self) -> np.ndarray:
        moves = np.repeat(super()._moves(), np.size(self.epsilon), axis=0)
        moves[:, 1, 0, 0], moves[:, 1, 1, 0] = 1 - self.epsilon, self.epsilon
        return moves


def thresholds(laws: np.ndarray) -> np.ndarray:
    """Cumulative probabilities along the last axis, for `pick_state`. They end at exactly 1."""
    sums = np.cumsum(laws, axis=-1)
    return sums / sums[..., -1:]


@inlined
def pick_state(thresholds: np.ndarray, uniform: float) -> int:
    """The first state whose threshold is above `uniform`."""
    if thresholds.size == 4:
        return int(thresholds[0] <= uniform) + int(thresholds[1] <= uniform) + int(thresholds[2] <= uniform)
    state, span = 0, thresholds.size
    while span > 1:
        half = span // 2
        state += half * (thresholds[np.uint64(state + half - 1)] <= uniform)
        span -= half
    return state


def _per_arm(name: str, value: Any, each: str, depth: int) -> list[Any]:
    inner = value
    for _ in range(depth):
        if not (isinstance(inner, list | tuple) or np.ndim(inner) > 0) or len(inner) == 0:
            raise InputError(f"{name} is {reprlib.repr(value)}; give a list with one {each} for each arm")
        inner = inner[0]
    return list(value)


def _payoffs_by_state(payoffs: Any, sizes: list[int]) -> list[np.ndarray]:
    if payoffs is None:
        return [np.linspace(0, 1, size) for size in sizes]
    given = _per_arm("payoffs", payoffs, "list of pay-offs", depth=2)
    rows = [real_array(f"payoffs[{arm}]", row, 1) for arm, row in enumerate(given)]
    if [len(row) for row in rows] != sizes:
        raise InputError(
            f"payoffs has lists of lengths {[len(row) for row in rows]}, but the chains have {sizes} states; "
            "give one pay-off for each state of each arm"
        )
    return rows


@inlined
def _draw_states(first: np.ndarray, uniforms: np.ndarray, state: np.ndarray) -> None:
    for lane in range(state.shape[0]):
        for arm in range(state.shape[1]):
            state[lane, arm] = pick_state(first[arm], uniforms[lane, 0, arm])


@compiled
def _walk(
    keys: np.ndarray,
    channel: int,
    time: int,
    moves: np.ndarray,
    paid: np.ndarray,
    state: np.ndarray,
    out: np.ndarray,
) -> None:
    lanes, steps, arms = out.shape
    for lane in range(lanes):
        # The uniforms go where the pay-offs will, so they never leave the cache.
        fill_uniforms(keys[lane], channel, time * arms, out[lane].ravel())
        own = moves[min(lane, len(moves) - 1)]
        for step in range(steps):
            for arm in range(arms):
                now = pick_state(own[arm, np.uint64(state[lane, arm])], out[lane, step, arm])
                state[lane, arm] = now
                out[lane, step, arm] = paid[arm, np.uint64(now)]


@inlined
def _flip(
    keys: np.ndarray,
    channel: int,
    time: int,
    means: np.ndarray,
    memories: np.ndarray,
    uniforms: np.ndarray,
    state: np.ndarray,
    out: np.ndarray,
) -> None:
    """`uniforms` has room for some whole steps, and a vector more."""
    lanes, steps, arms = out.shape
    stride = uniforms.size - len(HALF)
    for lane in range(lanes):
        for first in range(0, steps * arms, stride):
            count = min(stride, steps * arms - first)
            fill_uniforms(keys[lane], channel, time * arms + first, uniforms[:count])
            for arm in range(0, arms, len(HALF)):
                inside = ramp(HALF) < arms - arm
                p01 = peek_where(means[lane], arm, inside) * (1 - memories[lane])
                p11, on = p01 + memories[lane], peek_where(state[lane], arm, inside) > 0
                for at in range(arm, count, arms):
                    uniform = peek(uniforms, at, HALF)
                    on = (uniform < p01) ^ (on & ((uniform < p01) ^ (uniform < p11)))
                    poke_where(out[lane], first + at, inside, on)
                poke_where(state[lane], arm, inside, on)
