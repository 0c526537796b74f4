"""What `describe` says of arms that react."""

from collections.abc import Iterator

from restless_gym import theory
from restless_gym.errors import InputError
from restless_gym.jit.noise import Stream, episode_keys
from restless_gym.processes.base import listed
from restless_gym.simulator.bounds import bounds_of
from restless_gym.simulator.episodes import Episodes
from restless_gym.simulator.scenario import Scenario


def reacting_lines(scenario: Scenario) -> Iterator[tuple[str, str]]:
    law, first = scenario.reacting, Episodes(scenario, episode_keys(0, Stream.EVALUATION, 0))
    arms, (low, high) = law.law_of(first.keys[0]).arms, law.payoff_range or (0, 1)
    yield "Law", law.in_words()
    yield "States", f"{arms.n_states:,} for each arm, which pays from {low:g} to {high:g} per step"
    yield "Figures below", "are for the first episode that compare plays with seed 0"
    try:
        indices = theory.whittle_indices(arms.transitions, arms.rewards).reshape(-1, arms.n_states)
        by_state = listed(f"{index:.4g}" for index in indices[0])
        yield "Whittle indices", f"{by_state}, by state{'' if law.alike else ', for arm 0'} (average reward)"
    except InputError as reason:
        yield "Whittle indices", f"none: {reason}"
    (bound,), (uniform,) = bounds_of(scenario, first.keys, first.state, uniform=True)
    for label, total in (("Uniform play earns", uniform), ("No policy earns over", bound)):
        yield label, f"{total / scenario.horizon:.6g} per step, {total:,.6g} per episode, in expectation"
