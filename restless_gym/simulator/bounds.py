"""What any policy, and uniform play, can expect from an episode of arms that react."""

import hashlib
from weakref import WeakKeyDictionary

import numpy as np

from restless_gym.processes.reactive.arms import Arms
from restless_gym.simulator.scenario import Scenario
from restless_gym.theory.reactive.induction import Induction, checked_length, induction_for

_MOST_KEPT = 100_000
_INDUCTIONS: WeakKeyDictionary[Arms, Induction] = WeakKeyDictionary()


def check_bounds(scenario: Scenario) -> None:
    """Refuse episodes that are too long for their bound to be found."""
    law = scenario.reacting
    tables = 1 if law.alike else law.n_arms
    checked_length(scenario.horizon, tables * len(law.arms.transitions.successors))


def bounds_of(scenario: Scenario, keys: np.ndarray, states: np.ndarray, uniform: bool = False) -> np.ndarray:
    """The Lagrangian bound from each episode's first `states`, and if asked uniform play's total, as rows.

    Every agent meets the same episodes, so the scenario keeps them.
    """
    known, law, values = scenario.known_values, scenario.reacting, np.empty((len(keys), 1 + uniform))
    if len(known) > _MOST_KEPT:
        known.clear()
    for lane, (key, start) in enumerate(zip(keys, states, strict=True)):
        summary = np.bincount(start, minlength=law.arms.n_states) if law.alike else start
        name = hashlib.blake2b(summary.tobytes() + law.drawn_by(key), digest_size=16).digest(), uniform
        if name not in known:
            induction = _induction(law.law_of(key).arms, scenario.horizon)
            counts = summary[None] if law.alike else start[:, None] == np.arange(law.arms.n_states)
            wanted = (induction.bound, induction.uniform)[: 1 + uniform]
            known[name] = [value(counts.astype(np.float64), scenario.played) for value in wanted]
        values[lane] = known[name]
    return values.T


def _induction(arms: Arms, horizon: int) -> Induction:
    induction = _INDUCTIONS.get(arms)
    if induction is None or induction.model.horizon != horizon:
        induction = _INDUCTIONS[arms] = induction_for(arms, horizon)
    return induction
