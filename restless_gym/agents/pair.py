"""Agents written once, as compiled functions that serve both `act` and whole-block play."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from restless_gym.agents.base import Agent
from restless_gym.agents.dial import ROUNDER, end_step, read
from restless_gym.agents.gauge import Gauge, Gauging
from restless_gym.agents.loops import Pair, Scorer, for_one_arm, loop_for_one_arm, loop_for_several
from restless_gym.agents.picking import grade
from restless_gym.agents.problem import Problem
from restless_gym.agents.user_code import is_ours
from restless_gym.checks import arm_number, arm_numbers, real_array, real_number
from restless_gym.errors import InputError, NotApplicableError
from restless_gym.jit.compiling import for_types_of
from restless_gym.jit.frozen import thaw
from restless_gym.jit.noise import agent_noise
from restless_gym.limits import MAX_PAYOFF


class CompiledAgent(Agent):
    """An agent that `compare` plays at compiled speed. A subclass sets `pair` and writes `start`."""

    pair: Pair | Scorer
    #: Whether `update` gets pay-offs mapped from the declared range, if there is one, to [0, 1].
    rescales: bool = False
    #: If set, pay-offs are rescaled too, and where the problem is not `calibrated` their scale is learnt
    #: in play. Then `start` is called again, and `t` returns to 0, whenever their unit changes.
    gauging: Gauging | None = None
    _state: Any = None
    _gauge: Gauge | None = None

    @abstractmethod
    def start(self, problem: Problem) -> Any:
        """A fresh state for one episode: an array, or a NamedTuple of arrays and numbers.

        It may also set `pair` and `notes` to suit the problem, or raise NotApplicableError.
        """

    def review(self, state: Any, t: int) -> int | None:
        """Occasional work in Python, such as refitting a model, for an agent without `gauging`.

        It is called when `t` steps have been played: first at 0, and then at the later step that it returns.
        """
        return None

    def reset(self, problem: Problem, rng: np.random.Generator | None = None) -> None:
        if not is_ours(type(self)):
            thaw()
        key = np.random.default_rng(rng).integers(2**32, size=4)
        self.begin(problem.known_to(self.knows), key)

    def begin(self, problem: Problem, key: np.ndarray) -> None:
        """Start an episode whose randomness comes from the noise key."""
        if problem.n_states:
            raise NotApplicableError(f"{type(self).__name__} is for arms that do not react to play")
        self._state, self._noise, self._problem = self.start(problem), agent_noise(key), problem
        # The state has learnt from `_time` steps. The episode's other steps are its `_lag`.
        self._time = self._lag = 0
        vars(self).pop("_stepwise", None)
        self._n_arms, self._budget, self._room = problem.n_arms, problem.budget, self._room_for(problem)
        self._gauge = Gauge(problem, self.gauging) if self.gauging and not problem.calibrated else None
        rescales = (self.rescales or self.gauging) and not self._gauge
        low, high = problem.payoff_range if rescales and problem.payoff_range else (0.0, 1.0)
        self._low, self._span = low, high - low or 1.0
        self._review_at = self.review(self._state, 0)

    def _room_for(self, problem: Problem) -> tuple[np.ndarray, ...]:
        """The loop's working arrays, of which the first holds the scores."""
        arms, budget = problem.n_arms, problem.budget
        if budget is None:
            return (np.zeros(arms),) if isinstance(self.pair, Scorer) else ()
        if not isinstance(self.pair, Scorer):
            raise NotApplicableError(
                f"{type(self).__name__} chooses one arm and gives the others no score, so it cannot play "
                f"under budget={budget}; leave that out, or use an agent that scores arms, such as d-ucb"
            )
        return np.zeros(arms), np.empty(arms), np.empty(budget, np.int64), np.empty(budget)

    def act(self, obs: Any = None) -> Any:
        """The arm to play, or under a budget a priority for each arm."""
        choose, gauge = self._stepwise[0], self._gauge
        if gauge and gauge.survey is not None:
            return _only(gauge.surveyed(), self._n_arms) if self._budget else gauge.surveyed()
        if self._budget:
            scores = self._room[0]
            choose(self._state, self._time, self._noise, scores)
            if np.isnan(scores).any():
                raise self._nan_score(self._room[0])
            grade(scores, self._budget, priorities := np.empty(self._n_arms, np.float32))
            return priorities
        arm = choose(self._state, self._time, self._noise, *self._room)
        return arm if type(arm) is int and 0 <= arm < self._n_arms else arm_number(arm, self._n_arms)

    def observe(self, arm: Any, payoff: Any) -> None:
        """Learn what the played arm paid. Under a budget, both are arrays."""
        _, update = self._stepwise
        if self._budget:
            arm, payoff = _checked_step(arm, payoff, self._n_arms, self._budget)
        else:
            if type(arm) is not int or not 0 <= arm < self._n_arms:
                arm = arm_number(arm, self._n_arms)
            if type(payoff) is not float or not abs(payoff) <= MAX_PAYOFF:
                payoff = _checked_payoff(payoff)
        if (gauge := self._gauge) is None:
            update(self._state, self._time, arm, self._rescaled(payoff))
            self._time += 1
            if self._time == self._review_at:
                self._review_at = self.review(self._state, self._time)
        elif gauge.survey is not None:
            self._note(gauge, arm, payoff)
        elif self._learn(gauge, update, arm, payoff):
            gauge.begin_survey()

    def play(self, payoffs: np.ndarray, order: np.ndarray, played: np.ndarray) -> None:
        """Play `payoffs[step, column]`, where arm i is column `order[i]`, and note the columns `played`.

        That is `played[step]`, or under a budget `played[step, place]`.
        """
        if (gauge := self._gauge) is None:
            while self._review_at and (steps := self._review_at - self._time) <= len(played):
                self._run(None, self._rescaled(payoffs[:steps]), order, played[:steps])
                payoffs, played = payoffs[steps:], played[steps:]
                self._review_at = self.review(self._state, self._time)
            self._run(None, self._rescaled(payoffs), order, played)
            return
        step = 0
        while step < len(played):
            if gauge.survey is None:
                steps, due = self._run(gauge.dial, payoffs[step:], order, played[step:])
                step += steps
                if due:
                    gauge.begin_survey()
            else:
                played[step] = columns = order[arms := gauge.surveyed()]
                self._note(gauge, arms, payoffs[step, columns])
                step += 1

    def _run(self, dial: np.ndarray | None, *block: np.ndarray) -> tuple[int, bool]:
        """Play in compiled code until the block ends or a survey is due. Returns the steps, and which."""
        state, time, noise, room = self._state, self._time, self._noise, self._room
        if self._budget:
            steps, failed, due = loop_for_several(self.pair)(
                state, time, time + self._lag, noise, room, dial, *block
            )
            if failed:
                raise self._nan_score(self._room[0])
        else:
            steps, arm, due = loop_for_one_arm(self.pair)(state, time, noise, room, dial, *block)
            if not 0 <= arm < self._n_arms:
                arm_number(arm, self._n_arms)
        self._time += steps
        return steps, due

    def _note(self, gauge: Gauge, arm: Any, payoff: Any) -> None:
        """A step of a survey. The state learns from these at the end, once their scale is known."""
        steps, afresh = gauge.note((arm, payoff))
        self._lag += 1 - len(steps)
        if afresh:
            self._state, self._time, self._lag = self.start(self._problem), 0, self._lag + self._time
        for step in steps:
            self._learn(gauge, self._functions[1], *step)

    def _learn(self, gauge: Gauge, update: Callable[..., None], arm: Any, payoff: Any) -> bool:
        """Update the state on a gauged step, and say whether a survey is due."""
        if self._budget:
            payoff = np.array(
                [read(gauge.dial, *one) for one in zip(arm.tolist(), payoff.tolist(), strict=True)]
            )
        else:
            payoff = read(gauge.dial, arm, payoff)
        update(self._state, self._time, arm, payoff)
        self._time += 1
        return end_step(gauge.dial)

    def _nan_score(self, scores: np.ndarray) -> InputError:
        arm = np.isnan(scores).argmax()
        return InputError(f"{type(self).__name__} gave arm {arm} a score of NaN; give every arm a number")

    def _rescaled(self, payoffs: Any) -> Any:
        if self._low == 0 and self._span == 1:
            return payoffs
        return (payoffs - self._low) / self._span + ROUNDER - ROUNDER

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_stepwise"}

    @property
    def _functions(self) -> tuple[Callable[..., Any], Callable[..., Any]]:
        """The function that chooses, or under a budget scores, and the one that updates."""
        return self.pair[:2] if self._budget else for_one_arm(self.pair)

    @cached_property
    def _stepwise(self) -> tuple[Callable[..., Any], Callable[..., Any]]:
        """The machine code of those two for this episode's state."""
        if self._state is None:
            raise InputError("this agent has no episode yet; call agent.reset(problem, rng) first")
        choose, update = self._functions
        return (
            for_types_of(choose, self._state, 0, self._noise, *self._room[:1]),
            for_types_of(update, self._state, 0, *(self._room[2:] or (0, 0.0))),
        )


def _only(arms: np.ndarray, n_arms: int) -> np.ndarray:
    """The priorities that play just these arms."""
    priorities = np.full(n_arms, -1, np.float32)
    priorities[arms] = 1
    return priorities


def _checked_payoff(payoff: Any) -> float:
    plain = np.asarray(payoff).item() if isinstance(payoff, np.generic | bool) else payoff
    number = int(plain) if isinstance(plain, bool) else plain
    return real_number("the pay-off", number, at_least=-MAX_PAYOFF, at_most=MAX_PAYOFF)


def _checked_step(arms: Any, payoffs: Any, n_arms: int, budget: int) -> tuple[np.ndarray, np.ndarray]:
    numbers, paid = arm_numbers(arms, n_arms, budget), real_array("payoffs", payoffs, 1)
    if paid.size != budget:
        raise InputError(f"{budget} arms were played, but there are {paid.size} pay-offs; give one for each")
    return numbers, paid
