"""The defaults behind `restless-gym train` under a budget. Sizes follow the number of arms."""

from dataclasses import replace
from typing import NamedTuple

from restless_gym.errors import InputError
from restless_gym.sb3.recipes import ALGORITHMS, PLAIN_PPO, Algorithm
from restless_gym.simulator.scenario import Scenario

#: By default, PPO's batch is this many steps of each env.
BATCH_STEPS = 2
_ARMS_AT_ONCE = 4096


class Effort(NamedTuple):
    #: The run's steps, times `step_cost`.
    work: float = 10e6
    gamma: float = 0.95
    #: These two are for `ArmPPO`.
    gae_lambda: float = 0.8
    ent_coef: float = 0.01


#: For arms that react. Ids that are not here get `Effort()`. Arms that are new in each episode take longest.
EFFORTS = {
    "RestlessAdherence-v0": Effort(20e6, gamma=0.97, gae_lambda=0.5),
    "RestlessCollapsing-v0": Effort(20e6, gamma=0.97),
    "RestlessRestart-v0": Effort(5e6),
    "RestlessCirculant-v0": Effort(5e6),
}
#: Where arms do not react, their drift swamps all but short traces of an action.
UNMOVED = Effort(gamma=0.98, gae_lambda=0.5, ent_coef=0.001)


def step_cost(scenario: Scenario) -> int:
    """The time of a step of training, in that of one arm. Some of it is the same for any arms."""
    return scenario.n_arms + 5


def budget_recipe(algorithm: str, scenario: Scenario) -> Algorithm:
    if algorithm not in ("ppo", "a2c"):
        raise InputError(
            f"{algorithm} plays one arm a step, and {scenario.env_id} has budget={scenario.budget}; "
            "use ppo or a2c"
        )
    effort = EFFORTS.get(scenario.env_id, Effort()) if scenario.reacts else UNMOVED
    recipe, cost = PLAIN_PPO if algorithm == "ppo" else ALGORITHMS[algorithm], step_cost(scenario)
    settings = recipe.settings | {"n_envs": max(1, _ARMS_AT_ONCE // cost), "gamma": effort.gamma}
    home = recipe.home
    if algorithm == "ppo":
        settings |= {"n_steps": 16, "learning_rate": 1e-2}
        del settings["batch_size"]
        if scenario.observation != "last":
            home = "restless_gym.sb3.arm_ppo:ArmPPO"
            settings |= {"gae_lambda": effort.gae_lambda, "ent_coef": effort.ent_coef}
    return replace(recipe, home=home, steps=int(effort.work / cost), settings=settings, centres_rewards=True)
