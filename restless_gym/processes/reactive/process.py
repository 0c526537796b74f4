"""Arms that react to play, as a law. Its pay-offs depend on the play, so none are made ahead."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from restless_gym.jit.compiling import inlined
from restless_gym.jit.noise import MEANS_CHANNEL, START_CHANNEL, lane_uniforms
from restless_gym.jit.scanning import on_stack, store
from restless_gym.jit.step_noise import WORDS, step_words
from restless_gym.jit.vectors import WIDE, WIDTH, converted, peek
from restless_gym.processes.base import Draws, Process
from restless_gym.processes.reactive.arms import Arms, checked_arms, checked_states
from restless_gym.processes.reactive.moves import Moves, lay_out, room_for_moves, table_bytes
from restless_gym.processes.reactive.sparse import SparseTransitions

#: Up to this many states are observed one-hot, and up to `_TRACKED` have their own part of an arm's past.
_ONE_HOT, _TRACKED = 32, 8
_PART = 2048
#: From uniforms as [arm, 8], transitions and rewards. Rewards that all arms share are given once.
Model = Callable[[np.ndarray], tuple[SparseTransitions, np.ndarray]]


class Looks(NamedTuple):
    """How states are observed. Every number is from 0 to 1."""

    features: np.ndarray  # [state, feature]
    #: An arm's past is the mean `levels[next state]` after each action in each of the `groups[state]`.
    groups: np.ndarray
    levels: np.ndarray


def plain_looks(n_states: int) -> Looks:
    states = np.arange(n_states)
    levels = states / max(n_states - 1, 1)
    features = np.eye(n_states) if n_states <= _ONE_HOT else levels[:, None]
    return Looks(features, states * min(n_states, _TRACKED) // n_states, levels)


class ReactingArms(Process):
    """Each arm moves by `transitions[arm, action, state, next]` and pays `rewards[arm, action, state]`.

    Action 0 rests and 1 plays. Arms that are all alike need no first axis, and `n_arms` counts them.
    `start` is each arm's state; by default they are drawn uniformly.
    """

    def __init__(
        self,
        transitions: ArrayLike,
        rewards: ArrayLike,
        n_arms: int | None = None,
        start: ArrayLike | None = None,
        *,
        looks: Looks | None = None,
        words: str = "your own transitions and rewards",
    ) -> None:
        self.arms = checked_arms(transitions, rewards, n_arms)
        self.first_states = None if start is None else checked_states("start", start, self.arms)
        self.looks, self._words = looks or plain_looks(self.arms.n_states), words
        self.means = np.zeros(self.arms.n_arms)  # They count the arms. What an arm pays depends on the play.
        self.payoff_range = (float(self.arms.rewards.min()), float(self.arms.rewards.max()))
        self._moves: Moves | None = None

    @property
    def alike(self) -> bool:
        return self.arms.n_kinds == 1

    @property
    def episode_bytes(self) -> int:
        """What the moves of each further episode take."""
        return 0

    def reacts(self) -> bool:
        return True

    def default_horizon(self) -> int:
        return 500

    def start(self, draws: Draws) -> np.ndarray:
        return self.starts(draws.keys)

    def starts(self, keys: np.ndarray) -> np.ndarray:
        """Each arm's state as [episode, arm], in the episodes with these noise keys."""
        if self.first_states is not None:
            return self.first_states[None].repeat(len(keys), axis=0)
        _draw_states(keys, self.arms.n_states, states := np.empty((len(keys), self.arms.n_arms), np.int64))
        return states

    def fill(self, state: np.ndarray, draws: Draws, out: np.ndarray) -> None:
        """Whoever moves the arms fills the block: see `note_step`."""

    def moves(self, keys: np.ndarray) -> Moves:
        """The arms of the episodes with these noise keys."""
        if self._moves is None:
            paid_alike = bool((self.arms.rewards == self.arms.rewards[0]).all())
            moves = room_for_moves(self.arms.transitions, self.arms.n_kinds, paid_alike)
            lay_out(self.arms.transitions, self.arms.rewards, moves)
            self._moves = moves
        return self._moves

    def law_of(self, key: np.ndarray) -> "ReactingArms":
        return self

    def drawn_by(self, key: np.ndarray) -> bytes:
        """As much of a noise key as the arms depend on."""
        return b""

    def dealt(self, order: np.ndarray, means: np.ndarray) -> "ReactingArms":
        if (order[1:] > order[:-1]).all():
            return self
        arms = self.arms
        if not self.alike:
            moves = replace(arms.transitions, chances=arms.transitions.chances[order])
            arms = replace(arms, transitions=moves, rewards=arms.rewards[order], origin=(arms, order.copy()))
        law = self._with(arms)
        law.first_states = None if self.first_states is None else self.first_states[order]
        return law

    def _with(self, arms: Arms) -> "ReactingArms":
        law = object.__new__(ReactingArms)
        vars(law).update(vars(self), arms=arms, _moves=None)
        return law

    def identity(self) -> str:
        moves, digest = self.arms.transitions, hashlib.sha256(str(self.n_arms).encode())
        for part in (moves.row_starts, moves.successors, moves.chances, self.arms.rewards, self.first_states):
            digest.update(b"" if part is None else np.ascontiguousarray(part).data)
        return digest.hexdigest()

    def in_words(self) -> str:
        return self._words

    def phi_sum(self) -> tuple[None, str]:
        return None, self.why_no_holder()

    def why_no_holder(self) -> str:
        return "these arms react to play, which the paper's do not"


class RedrawnArms(ReactingArms):
    """Arms that `model` makes afresh in each episode. They pay from 0 to 1."""

    def __init__(self, model: Model, n_arms: int, *, looks: Looks | None = None, words: str) -> None:
        super().__init__(*model(np.full((1, 8), 0.5)), n_arms, looks=looks, words=words)
        self._paid_alike = len(model(np.full((2, 8), 0.5))[1]) == 1
        self._model, self.payoff_range = model, (0.0, 1.0)

    @property
    def alike(self) -> bool:
        return False

    @property
    def episode_bytes(self) -> int:
        return self.n_arms * table_bytes(self.arms.transitions)

    def moves(self, keys: np.ndarray) -> Moves:
        """Many arms are made a part at a time, since their model takes more room than their moves."""
        uniforms = self._uniforms(keys)
        moves = room_for_moves(self.arms.transitions, len(uniforms), self._paid_alike, self.n_arms)
        for first in range(0, len(uniforms), _PART):
            lay_out(*self._model(uniforms[first : first + _PART]), moves, first)
        return moves

    def law_of(self, key: np.ndarray) -> ReactingArms:
        transitions, rewards = self._model(self._uniforms(key[None]))
        rewards = rewards.repeat(self.n_arms, axis=0) if self._paid_alike else rewards
        return self._with(Arms(transitions, rewards, self.n_arms, stacked=True))

    def drawn_by(self, key: np.ndarray) -> bytes:
        return key.tobytes()

    def _uniforms(self, keys: np.ndarray) -> np.ndarray:
        lane_uniforms(keys, MEANS_CHANNEL, 0, uniforms := np.empty((len(keys), 8 * self.n_arms)))
        return uniforms.reshape(-1, 8)


@inlined
def _draw_states(keys: np.ndarray, n_states: int, states: np.ndarray) -> None:
    words = on_stack(np.uint32, WIDE)
    for lane in range(len(keys)):
        for first in range(0, states.shape[1], WORDS):
            step_words(keys[lane], START_CHANNEL, 0, first, words)
            for at in range(0, min(WORDS, states.shape[1] - first), WIDTH):
                store(states[lane], first + at, (converted(peek(words, at, WIDE), np.int64) * n_states) >> 32)
