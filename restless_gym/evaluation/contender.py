"""An agent as a comparison holds it: how to build it, and how to play it."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from time import monotonic
from typing import Any

import numpy as np

from restless_gym.agents.base import BatchAgent, Search
from restless_gym.agents.global_state import kept_generators, seed_generators
from restless_gym.agents.pair import CompiledAgent
from restless_gym.agents.user_code import AgentFile, is_ours, modules_named
from restless_gym.errors import InputError
from restless_gym.evaluation.parcels import packed
from restless_gym.jit.noise import Stream
from restless_gym.simulator.players import group_size
from restless_gym.simulator.rollout import roll_out
from restless_gym.simulator.scenario import Scenario
from restless_gym.simulator.scorecard import Played

_STRIDE_SECONDS = 0.2
_FIRST_PLAYS = 2**19  # at most, in the first stride


@dataclass(frozen=True, eq=False)
class Contender:
    """A class with its settings, or an `agent` that the user built."""

    kind: type
    settings: Mapping[str, Any] = field(default_factory=dict)
    #: The settings that are left to tuning.
    space: Mapping[str, Search] = field(default_factory=dict)
    agent: Any = None
    file: AgentFile | None = None
    #: Whether the agent is a ModelPlayer, and the digest of its weights if it has one.
    trained: bool = False
    weights: str | None = None

    @property
    def is_ours(self) -> bool:
        """Whether this is one of our baselines, which the tests hold to the rules."""
        return is_ours(self.kind) and not self.trained

    @property
    def is_fast(self) -> bool:
        return issubclass(self.kind, CompiledAgent | BatchAgent)

    def imports(self) -> AbstractContextManager[None]:
        return self.file.imports() if self.file else nullcontext()

    def built(self, **chosen: Any) -> "Contender":
        """Ready to play, with `chosen` for its tuned settings."""
        if self.agent is not None:
            return self
        settings = {**self.settings, **chosen}
        with kept_generators(), self.imports():
            seed_generators(0)  # A constructor that draws at random builds the same agent every time.
            return replace(self, settings=settings, agent=self.kind(**settings), space={})

    def strides(
        self,
        scenario: Scenario,
        seed: int,
        episodes: range,
        deadline: float,
        stream: Stream = Stream.EVALUATION,
        checkpoints: np.ndarray | None = None,
        logged: bool = False,
    ) -> Iterator[Played]:
        """Play the first of `episodes` in growing strides, at least one, until the deadline.

        So work can be saved, shown and shared out however slow the agent is.
        """
        group, start = group_size(self.agent, scenario), episodes.start
        size = int(np.clip(_FIRST_PLAYS // scenario.horizon // scenario.played, 1, 16)) if self.is_ours else 1
        while start < episodes.stop:
            stop, began = min(group_end(start + size, group), episodes.stop), monotonic()
            # Each time that the episodes have doubled, see that nothing leaks from one to the next.
            watched = not (self.is_ours or self.weights) and start.bit_length() < stop.bit_length()
            with self.imports():
                before = self._state() if watched else b""
                played = roll_out(scenario, self.agent, seed, range(start, stop), stream, checkpoints, logged)
                if watched and (before is None or self._state() != before):
                    again = roll_out(scenario, self.agent, seed, range(start, stop)[:group], stream)
                    if not again.equals(played[:group]):
                        raise _leak(self.kind.__name__, start)
            yield played
            if (now := monotonic()) >= deadline:
                return
            growth = min(16, _STRIDE_SECONDS / max(now - began, 1e-6))
            start, size = stop, max(1, int((stop - start) * growth))

    def _state(self) -> bytes | None:
        """The agent with all of the user's that it refers to."""
        return packed((self.agent, modules_named(self.kind)))


def group_end(episode: int, group: int) -> int:
    """The first place from `episode` on where play may be cut, for an agent that plays `group` at once."""
    return -(-episode // group) * group


def _leak(name: str, episode: int) -> InputError:
    return InputError(
        f"{name} played episode {episode} in another way the second time, so state on its class or in a "
        "module reaches from one episode to the next; set what it learns in reset(), and draw from its rng"
    )
