"""Planning afresh at every step."""

from typing import NamedTuple

import numpy as np

from restless_baselines.reactive.shared_work import check_relaxation, once_for_arms
from restless_gym import Problem, ReactingAgent, Reactor, Search, inlined, whole_number
from restless_gym.theory import MAX_LOOKAHEAD, Lookahead, LookaheadWorkspace, compiled_first_step


class _State(NamedTuple):
    workspace: LookaheadWorkspace
    lookahead: int
    horizon: int


@inlined
def _score(state: _State, t: int, noise: np.ndarray, states: np.ndarray, scores: np.ndarray) -> None:
    steps = min(state.lookahead, state.horizon - t) if t < state.horizon else state.lookahead
    compiled_first_step(state.workspace, states, steps, scores)


class LPUpdate(ReactingAgent):
    """Knows arms that react, and plays the first step of a linear program that it solves at every step.

    The program is Whittle's relaxation over the next `lookahead` steps, or those that are left, from the
    arms' present states. It needs neither indexability nor a stable mean field (Gast, Gaujal and Yan, 2024).
    """

    reactor = Reactor(_score)
    knows = "model"
    search_space = {"lookahead": Search(2, 32, integer=True, floor=1, ceiling=MAX_LOOKAHEAD)}

    def __init__(self, lookahead: int = 20) -> None:
        self.lookahead = whole_number("lookahead", lookahead, 1, MAX_LOOKAHEAD)

    def start_reacting(self, problem: Problem) -> _State:
        check_relaxation("lp-update", problem)
        arms, budget = problem.arms, problem.budget or 1

        def workspace() -> LookaheadWorkspace:
            return Lookahead(arms.transitions, arms.rewards, budget, problem.n_arms).workspace(self.lookahead)

        kept = once_for_arms(arms, ("lp-update", self.lookahead, budget), workspace)
        return _State(kept, self.lookahead, problem.horizon)
