"""The agent that learns how its arms move. docs/adaptive.md explains it."""

from restless_baselines.adaptive.fitted import shipped
from restless_baselines.adaptive.learning import update
from restless_baselines.adaptive.review import review_if_due
from restless_baselines.adaptive.scoring import score
from restless_baselines.adaptive.state import State, new_state
from restless_gym import CompiledAgent, Problem, Scorer


class Adaptive(CompiledAgent):
    """Learns how the arms move, and has nothing to tune.

    It runs three forecasters: one for independent Gaussian arms, one for means that jump, and one for arms
    with a common factor, cycles or unequal variances. A small trained network blends their forecasts with
    some rules of thumb, and forecasts what a look at each arm would gain. The index has no regret bound.
    """

    pair = Scorer(score, update)

    def start(self, problem: Problem) -> State:
        return new_state(problem, shipped())

    def review(self, state: State, t: int) -> int:
        return review_if_due(state, t)
