"""What any policy, and uniform play, can expect from an episode of arms that react."""

import hashlib
from contextlib import nullcontext
from weakref import WeakKeyDictionary

import numpy as np

from restless_gym.processes.reactive.arms import Arms
from restless_gym.simulator.scenario import Scenario
from restless_gym.theory.reactive.induction import Induction, checked_length, induction_for
from restless_gym.waiting import waiting

_MOST_KEPT = 100_000
_INDUCTIONS: WeakKeyDictionary[Arms, Induction] = WeakKeyDictionary()


def check_bounds(scenario: Scenario) -> None:
    """Refuse episodes that are too long for their bound to be found."""
    law = scenario.reacting
    tables = 1 if law.alike else law.n_arms
    checked_length(scenario.horizon, tables * len(law.arms.transitions.successors))


def bounds_of(scenario: Scenario, keys: np.ndarray, states: np.ndarray, uniform: bool = False) -> np.ndarray:
    """The Lagrangian bound from each episode's first `states`, and if asked uniform play's total, as rows.

    Every agent meets the same episodes, so the scenario keeps those of unlike arms, which are slow to find.
    """
    law, n_states = scenario.reacting, scenario.reacting.arms.n_states
    if law.alike:
        cells = states + n_states * np.arange(len(keys))[:, None]
        counts = np.bincount(cells.ravel(), minlength=len(keys) * n_states).reshape(-1, 1, n_states)
        return _values_of(scenario, law.arms, counts, uniform)
    with waiting("finding the episodes' bounds") if len(keys) > 1 else nullcontext():
        return _kept_values(scenario, keys, states, uniform)


def _kept_values(scenario: Scenario, keys: np.ndarray, states: np.ndarray, uniform: bool) -> np.ndarray:
    known, law, n_states = scenario.known_values, scenario.reacting, scenario.reacting.arms.n_states
    if len(known) > _MOST_KEPT:
        known.clear()
    values = np.empty((1 + uniform, len(keys)))
    for lane, (key, start) in enumerate(zip(keys, states, strict=True)):
        name = hashlib.blake2b(start.tobytes() + law.drawn_by(key), digest_size=16).digest(), uniform
        if name not in known:
            counts = start[None, :, None] == np.arange(n_states)
            known[name] = _values_of(scenario, law.law_of(key).arms, counts, uniform)[:, 0].tolist()
        values[:, lane] = known[name]
    return values


def _values_of(scenario: Scenario, arms: Arms, counts: np.ndarray, uniform: bool) -> np.ndarray:
    induction, starts = _INDUCTIONS.get(arms), counts.astype(np.float64)
    if induction is None or induction.model.horizon != scenario.horizon:
        induction = _INDUCTIONS[arms] = induction_for(arms, scenario.horizon)
    wanted = (induction.bounds, induction.uniform)[: 1 + uniform]
    return np.array([values(starts, scenario.played) for values in wanted])
