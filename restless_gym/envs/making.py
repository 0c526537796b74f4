"""An env id and its keywords, checked and resolved into one problem."""

import inspect
from collections.abc import Mapping, Sized
from functools import partial
from pkgutil import resolve_name
from typing import Any

import gymnasium as gym
import numpy as np

from restless_gym.checks import (
    flag,
    keywords_of,
    one_of,
    real_array,
    real_number,
    whole_number,
)
from restless_gym.distributions import Distribution, as_setting, holds_distribution
from restless_gym.envs.catalogue import FAMILIES, Family, restless_ids
from restless_gym.errors import InputError, unexpected_keyword
from restless_gym.limits import MAX_ARMS, MAX_HISTORY, MAX_HORIZON, MAX_VALUES
from restless_gym.processes.base import Process
from restless_gym.processes.families.arms import DrawnArms
from restless_gym.processes.families.family import LawFamily, MeansRule
from restless_gym.processes.families.keywords import EachArm, Keyword
from restless_gym.settings import with_distributions
from restless_gym.simulator.observations import OBSERVATIONS
from restless_gym.simulator.scenario import Scenario
from restless_gym.waiting import waiting

_COMMON = {
    "horizon": None,
    "shuffle": True,
    "observation": "summary",
    "history": 1,
    "reward": "payoff",
    "ending": "terminate",
    "budget": None,
}
_MEANS = ("n_arms", "means", "mean_range")
# These name a table's columns, and a column may be called "link(1,2)".
_NAMES = ("columns", "time")


@waiting("setting up the env")
def make_scenario(env_id: str, /, **settings: Any) -> Scenario:
    """The scenario that `gym.make(env_id, **settings)` plays."""
    name, registered = _family_of(env_id)
    family = FAMILIES[name]
    given = registered | settings
    given |= {key: with_distributions(key, value) for key, value in given.items() if key not in _NAMES}
    build = resolve_name(family.builder)
    valid = [*keywords_of(build), *(_MEANS if family.spread else ()), *_COMMON]
    for keyword in given:
        if keyword not in valid:
            raise unexpected_keyword(name, keyword, valid)
        if holds_distribution(given[keyword]) and keyword in ("n_arms", "mean_range", *_COMMON):
            fix = "draw means= instead" if keyword == "mean_range" else "give one value"
            raise InputError(f"{keyword} is the same in every episode of an env, and cannot be drawn; {fix}")
    chosen = _COMMON | family.defaults | given
    process, mean_range = _process(name, family, chosen, given)
    if not 2 <= process.n_arms <= MAX_ARMS:
        raise InputError(f"the number of arms is {process.n_arms:,}; a bandit needs from 2 to {MAX_ARMS:,}")
    horizon = process.default_horizon() if chosen["horizon"] is None else chosen["horizon"]
    scenario = Scenario(
        env_id=env_id.rpartition(":")[2],
        settings={key: as_setting(given[key]) for key in settings},
        process=process,
        horizon=whole_number("horizon", horizon, 1, MAX_HORIZON),
        shuffle=flag("shuffle", chosen["shuffle"]),
        mean_range=mean_range,
        observation=one_of("observation", chosen["observation"], OBSERVATIONS),
        history=whole_number("history", chosen["history"], 1, MAX_HISTORY),
        reward=one_of("reward", chosen["reward"], ("payoff", "regret")),
        ending=one_of("ending", chosen["ending"], ("terminate", "truncate")),
        budget=_budget(name, chosen["budget"], family.share, process),
        reacts=process.reacts(),
    )
    if scenario.reacts and (scenario.observation, scenario.history) != ("summary", 1):
        raise InputError(
            "arms that react have one observation, of their states; leave observation and history out"
        )
    if scenario.observation != "summary" and scenario.history > 1:
        raise InputError(
            f'history={scenario.history} has no effect on observation="{scenario.observation}"; '
            "leave one of them out"
        )
    if scenario.n_arms * scenario.history > MAX_VALUES:
        raise InputError(f"n_arms times history is past the limit of {MAX_VALUES:,}; lower either")
    if scenario.shuffle and name == "RestlessSticky-v0":
        raise InputError("Example 1 fixes the order of its arms; leave shuffle out")
    process.prepare(scenario.horizon)
    return scenario


def _budget(name: str, budget: Any, share: float | None, process: Process) -> int | None:
    if budget is None and share:
        return max(1, round(share * process.n_arms))
    if budget is None and process.reacts():
        raise InputError(f"{name} needs budget=, the number of arms that are played at each step")
    if isinstance(budget, int | float | np.number) and budget > process.n_arms:
        raise InputError(
            f"budget is {budget}, past the number of arms, {process.n_arms:,}; lower it, or add arms"
        )
    return None if budget is None else whole_number("budget", budget, 1, process.n_arms)


def _family_of(env_id: str) -> tuple[str, dict[str, Any]]:
    """The family behind an id, and its keywords if a user registered it on our entry point."""
    bare = env_id.removeprefix("restless_gym:") if isinstance(env_id, str) else env_id
    keywords = dict(gym.registry[one_of("env id", bare, restless_ids())].kwargs)
    return one_of("family", keywords.pop("family", "Restless-v0"), FAMILIES), keywords


def _process(
    name: str, family: Family, chosen: dict[str, Any], given: dict[str, Any]
) -> tuple[Process, tuple[float, float] | None]:
    build = resolve_name(family.builder)
    keywords = {key: chosen[key] for key in keywords_of(build) if key in chosen}
    if family.spread and given.get("transitions") is not None:
        for key in (*_MEANS, "autocorrelation"):
            if given.get(key) is not None:
                raise InputError(f"transitions= already fixes {key}; leave {key} out")
    mean_range, means_rule = None, None
    if family.spread:
        keywords["means"], mean_range = _means(family.spread, chosen)
        if callable(keywords["means"]):
            means_rule = keywords.pop("means")
    parameters = inspect.signature(build).parameters
    for key, parameter in parameters.items():
        if parameter.default is parameter.empty and key not in keywords and not means_rule:
            raise InputError(f"{name} needs {key}=; give it as a keyword, or with --set {key}=...")
    drawn = [
        Keyword(key, value, whole=parameters[key].annotation is int)
        if isinstance(value, Distribution)
        else EachArm(key, value)
        for key, value in keywords.items()
        if holds_distribution(value)
    ]
    if not drawn:
        return build(**keywords), mean_range
    return DrawnArms(LawFamily(build, keywords, drawn, means_rule), mean_range is not None), mean_range


def _means(
    spread: tuple[int, float, float], chosen: dict[str, Any]
) -> tuple[np.ndarray | Distribution | list[object] | MeansRule, tuple[float, float] | None]:
    """The means to build with. Under `mean_range` they span it, so that building checks both ends."""
    count, low, high = spread
    n_arms, means, mean_range = (chosen.get(key) for key in _MEANS)
    if n_arms is not None:
        count = whole_number("n_arms", n_arms, 2, MAX_ARMS)
    if means is not None:
        if mean_range is not None:
            raise InputError("means fixes the means and mean_range redraws them; give only one")
        if isinstance(means, Distribution) and means.numeric:
            return [means] * count, None
        if not holds_distribution(means):
            means = real_array("means", means, 1)
        for row in means.options if isinstance(means, Distribution) else [means]:
            if n_arms is not None and isinstance(row, Sized) and count != len(row):
                raise InputError(f"n_arms is {count} but means has {len(row)} entries; leave n_arms out")
        return means, None
    if mean_range is None:
        rule, boost = partial(_lifted, np.linspace(low, high, count)), chosen.get("boost", 0)
        follows = isinstance(boost, Distribution) and boost.numeric
        return rule if follows else rule({"boost": real_number("boost", boost)}), None
    ends = real_array("mean_range", mean_range, 1).tolist()
    if len(ends) != 2 or ends[0] > ends[1]:
        raise InputError(f"mean_range is {mean_range!r}; give (lowest, highest)")
    return np.linspace(ends[0], ends[1], count), (ends[0], ends[1])


def _lifted(rates: np.ndarray, values: Mapping[str, float | np.ndarray]) -> np.ndarray:
    """An advert's mean is its click rate plus its share of the boost."""
    return rates + np.asarray(values["boost"])[..., None] / len(rates)
