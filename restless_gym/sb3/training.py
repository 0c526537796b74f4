"""A model on its training envs: a new one with the defaults, or a saved one that goes on."""

import io
from collections.abc import Mapping
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

from stable_baselines3 import PPO
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnv

from restless_gym.agents.global_state import kept_generators
from restless_gym.checks import whole_number
from restless_gym.envs.making import make_scenario
from restless_gym.errors import InputError
from restless_gym.limits import check_memory
from restless_gym.sb3.adam import EagerAdam
from restless_gym.sb3.budget_recipes import BATCH_STEPS, budget_recipe
from restless_gym.sb3.centring import CentredRewards
from restless_gym.sb3.extra import require_extra
from restless_gym.sb3.guided_ppo import GuidedPPO
from restless_gym.sb3.hyperparameters import OF_THE_NETWORK, checked_hyperparameters
from restless_gym.sb3.layouts import fitted_scenario
from restless_gym.sb3.normalising import normaliser_of
from restless_gym.sb3.policy import plays_any_arms
from restless_gym.sb3.recipes import (
    ALGORITHMS,
    LONGEST_EPISODE,
    MAX_SEED,
    MAX_STEPS,
    OUTLOOKS,
    PLAIN_PPO,
    Algorithm,
    Outlook,
)
from restless_gym.sb3.storage import model_bytes
from restless_gym.sb3.updates import OwnLossPPO
from restless_gym.sb3.vec_env import RestlessVecEnv
from restless_gym.simulator.scenario import Scenario

_REPLAY_BYTES = 2**29
# `make_vec_env` counts episodes from 0, so a model that is loaded onto its envs meets none of these again.
_FIRST_EPISODE = 2**30


class Training:
    """`model.restless_run`, saved with the model, holds its env, its planned steps and its learning curve."""

    def __init__(self, model: Any, algorithm: str, scenario: Scenario, steps: float | None) -> None:
        #: The scenario has the env's own horizon, even where training's episodes are shorter.
        self.model, self.algorithm, self.scenario = model, algorithm, scenario
        left = model.restless_run.get("planned_steps", 0) - model.num_timesteps
        self.was_cut_short = left > 0
        default = left if self.was_cut_short else _recipe(algorithm, scenario, type(model) is PPO).steps
        wanted = whole_number("steps", default if steps is None else steps, 1, MAX_STEPS)
        rollout = model.n_envs * (model.train_freq.frequency if algorithm == "dqn" else model.n_steps)
        #: The steps asked for, rounded down to whole rollouts.
        self.steps = max(wanted - wanted % rollout, rollout)
        model.restless_run["planned_steps"] = model.num_timesteps + self.steps
        _check_memory(model, scenario, rollout)

    @classmethod
    def fresh(
        cls,
        env_id: str,
        settings: Mapping[str, Any],
        algorithm: str,
        seed: int,
        steps: float | None,
        hyperparameters: Mapping[str, object],
    ) -> "Training":
        scenario = make_scenario(env_id, **{"reward": "regret", **settings})
        if scenario.reacts and "reward" not in settings:
            # Here regret only shifts the reward, by a bound that takes long to find.
            scenario = replace(scenario, reward="payoff", settings=scenario.settings | {"reward": "payoff"})
        shared = scenario.observation != "last"
        recipe = _recipe(algorithm, scenario, plain=not shared)
        require_extra(algorithm, recurrent=recipe.home.startswith("sb3_contrib"))
        kind = resolve_name(recipe.home)
        outlook = OUTLOOKS.get(scenario.env_id, Outlook())
        if algorithm == "ppo" and "noise_share" in settings and not scenario.budget:
            # The summary holds no recent mean, and a noisy arm's last pay-offs say little.
            outlook = replace(outlook, observation="evidence")
        if not settings.keys() & {"observation", "history"}:
            scenario = replace(scenario, observation=recipe.observation or outlook.observation)
        if recipe.observation not in (None, scenario.observation):
            raise InputError(
                f'{algorithm} reads observation="{recipe.observation}"; leave observation and history out'
            )
        if scenario.observation == "summary" and not scenario.reacts and "history" not in settings:
            scenario = replace(scenario, history=outlook.history)
        chosen = {"gamma": outlook.gamma, **recipe.settings, **checked_hyperparameters(hyperparameters, kind)}
        if scenario.budget and algorithm == "ppo":
            chosen.setdefault("batch_size", BATCH_STEPS * chosen["n_envs"])
        network = {"net_arch": list(recipe.net_arch)} if shared else {}
        network |= {key: chosen.pop(key) for key in OF_THE_NETWORK if key in chosen}
        env = _training_env(scenario, recipe, chosen.pop("n_envs"), seed, skipped=0)
        # One kernel for all the weights saves a twentieth of the time.
        optimizer = {"optimizer_class": EagerAdam, "optimizer_kwargs": {"eps": 1e-5, "fused": True}}
        with kept_generators():
            model = kind(
                resolve_name(recipe.policy) if shared else recipe.plain_policy,
                env,
                seed=seed,
                device="cpu",
                policy_kwargs=optimizer | network,
                **_in_sb3s_terms(chosen, env),
            )
        model.restless_run = _problem_record(scenario) | {"tuning_curve": []}
        return cls(model, algorithm, scenario, steps)

    @classmethod
    def resumed(
        cls,
        model: BaseAlgorithm,
        env_id: str,
        settings: Mapping[str, Any],
        seed: int | None,
        steps: float | None,
        hyperparameters: Mapping[str, object],
    ) -> "Training":
        """What is not given stays the model's own: its env's settings, its seed and its hyperparameters."""
        algorithm = algorithm_of(model)
        run = vars(model).get("restless_run", {"env": None, "settings": {}})
        same_env = run["env"] == env_id.rpartition(":")[2]
        kept = run["settings"] if same_env else {"reward": run["settings"].get("reward", "payoff")}
        scenario = make_scenario(env_id, **{**kept, **settings})
        scenario = fitted_scenario(scenario, model, "the model", plays_any_arms(model))
        chosen: dict[str, Any] = checked_hyperparameters(hyperparameters, type(model))
        for fixed in chosen.keys() & OF_THE_NETWORK:
            raise InputError(f"{fixed} is fixed by the saved weights; leave it out, or train a new model")
        seed = (model.seed or 0) if seed is None else seed
        # No sub-environment has begun more episodes than the model has had steps, so these are all new.
        n_envs = chosen.pop("n_envs", model.n_envs)
        recipe = _recipe(algorithm, scenario, plain=type(model) is PPO)
        env = _training_env(scenario, recipe, n_envs, seed, skipped=model.num_timesteps + 1)
        content = model_bytes(model)
        if (wrapper := normaliser_of(model)) is not None:
            wrapper.set_venv(env)
            env = wrapper
        if algorithm == "dqn":
            chosen.setdefault("buffer_size", vars(model)["buffer_size"])
        # A curve holds for one problem. Only text compares settings simply, but it elides large arrays.
        problem = _problem_record(scenario)
        same_settings = not settings or repr(run["settings"]) == repr(scenario.settings)
        if not (same_env and same_settings and run.get("data", problem["data"]) == problem["data"]):
            run = {}
        run = {"tuning_curve": []} | run | problem
        spaces = {"observation_space": env.observation_space, "action_space": env.action_space}
        changes = {"seed": seed, "verbose": 0, "restless_run": run, **_in_sb3s_terms(chosen, env)}
        with kept_generators():
            model = type(model).load(io.BytesIO(content), env, "cpu", spaces, **changes)
        return cls(model, algorithm, scenario, steps)


def _problem_record(scenario: Scenario) -> dict[str, object]:
    return {"env": scenario.env_id, "settings": scenario.settings, "data": scenario.process.identity()}


def _recipe(algorithm: str, scenario: Scenario, plain: bool) -> Algorithm:
    if scenario.budget:
        return budget_recipe(algorithm, scenario)
    recipe = ALGORITHMS[algorithm]
    if algorithm != "ppo":
        return recipe
    patience = OUTLOOKS.get(scenario.env_id, Outlook()).patience
    return PLAIN_PPO if plain else replace(recipe, steps=patience * recipe.steps)


def _training_env(scenario: Scenario, recipe: Algorithm, n_envs: int, seed: int, skipped: int) -> VecEnv:
    seed = whole_number("seed", seed, 0, MAX_SEED)
    if scenario.horizon > LONGEST_EPISODE and "horizon" not in scenario.settings:
        scenario = replace(scenario, horizon=LONGEST_EPISODE)
        scenario.process.prepare(scenario.horizon)
    env = RestlessVecEnv(
        scenario,
        n_envs,
        seed,
        stagger=True,
        scale_rewards=True,
        first_episode=_FIRST_EPISODE + skipped,
        regrets=not scenario.reacts,
    )
    return CentredRewards(env) if recipe.centres_rewards else env


def _in_sb3s_terms(chosen: dict[str, Any], env: VecEnv) -> dict[str, Any]:
    """The learning rate as its schedule, and buffers that fit memory."""
    settings, observation_bytes = dict(chosen), env.observation_space.sample().nbytes
    if "learning_rate" in chosen:
        settings["learning_rate"] = LinearSchedule(chosen["learning_rate"], chosen["learning_rate"] / 50, 1)
    if "buffer_size" in chosen:
        settings["buffer_size"] = min(chosen["buffer_size"], _REPLAY_BYTES // (2 * observation_bytes))
    rollout = env.num_envs * chosen.get("n_steps", 2)
    if rollout < 2:
        raise InputError("a rollout of one step has no advantages to compare; raise n_envs or n_steps")
    check_memory(
        f"a rollout of {rollout:,} steps", 2 * rollout * observation_bytes, "lower n_envs or n_steps"
    )
    return settings


def _check_memory(model: BaseAlgorithm, scenario: Scenario, rollout: int) -> None:
    """An update holds every layer's output and gradient, for each arm of each step in its batch."""
    outputs = sum(len(weights) for weights in model.policy.parameters() if weights.ndim == 2)
    batch = vars(model).get("batch_size", rollout)
    size = 4 * batch * scenario.n_arms * (3 * outputs + 20 * scenario.history)
    if isinstance(model, GuidedPPO):  # It keeps a rollout's features, and for a moment holds them twice.
        size += 8 * rollout * model.policy.features_dim
    fix = "use fewer arms, or a smaller batch_size or n_envs"
    check_memory(f"training on {scenario.n_arms:,} arms", size, fix)


def algorithm_of(model: BaseAlgorithm) -> str:
    if type(model) is PPO or isinstance(model, OwnLossPPO):
        return "ppo"
    for name, recipe in ALGORITHMS.items():
        if recipe.home.endswith(f":{type(model).__name__}"):
            return name
    raise InputError(f"this trains {', '.join(ALGORITHMS)}; go on with a {type(model).__name__} in Python")


def scenario_of(model: BaseAlgorithm) -> Scenario:
    """The problem that `train` last trained the model on."""
    run = vars(model)["restless_run"]
    return make_scenario(run["env"], **run["settings"])
