"""A trained model as a batched agent. SB3 is imported only for its own models."""

import copy
import hashlib
import os
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from restless_gym.agents.base import BatchAgent
from restless_gym.agents.problem import Problem
from restless_gym.errors import InputError
from restless_gym.sb3.extra import require_extra
from restless_gym.sb3.layouts import arms_of, budget_of, fitted_scenario
from restless_gym.simulator.scenario import Scenario
from restless_gym.waiting import waiting


class ModelPlayer(BatchAgent):
    """An SB3 model, the path of a saved one, or anything with SB3's `predict`, as an agent for `compare`.

    Stochastic policies sample and value-based ones play greedily, unless `deterministic` says otherwise.
    """

    trained = True
    # `predict` draws for a whole batch from one global generator.
    episodes_at_once, full_batches = 256, True

    def __init__(self, model: Any, deterministic: bool | None = None) -> None:
        saved = isinstance(model, str | os.PathLike)
        self.name = str(model) if saved else f"the {type(model).__name__} model"
        if saved:
            require_extra(f"the model {model}")
        self.model = model = _on_cpu(model, self.name) if saved or _is_algorithm(model) else model
        if not callable(getattr(model, "predict", None)):
            raise InputError(f"{self.name} has no predict method; give an SB3 model, or its .zip")
        value_based = hasattr(model, "exploration_rate") or hasattr(model, "q_net")
        self.deterministic = value_based if deterministic is None else deterministic
        manner = "played greedily" if self.deterministic else "sampled its actions"
        self.notes = (manner, *([_how_normalised(model)] if self._statistics else []))

    def reset(self, problems: Sequence[Problem], rngs: Sequence[np.random.Generator]) -> None:
        self._n_arms, self._memory, self._starting = problems[0].n_arms, None, True
        self._normaliser, self._predictor = self._statistics, self.model
        size = (self._n_arms, problems[0].budget)
        if self._plays_any_arms and size != (arms_of(space := self.model.action_space), budget_of(space)):
            from restless_gym.sb3.policy import policy_for

            self._predictor = policy_for(*size, self.model)

    def act(self, obs: np.ndarray) -> np.ndarray:
        # DQN would flip one coin for the whole batch, and then draw from a generator that nothing seeds.
        explores = (
            not self.deterministic and _is_algorithm(self.model) and hasattr(self.model, "exploration_rate")
        )
        arms, self._memory = self._predictor.predict(
            self._normaliser.normalize_obs(obs) if self._normaliser else obs,
            state=self._memory,
            episode_start=np.full(len(obs), self._starting),
            deterministic=self.deterministic or explores,
        )
        self._starting = False
        if explores:
            at_random = np.random.random(len(obs)) < self.model.exploration_rate
            return np.where(at_random, np.random.randint(self._n_arms, size=len(obs)), arms)
        return arms

    @property
    def fingerprint(self) -> str | None:
        """A digest of an SB3 model's weights and statistics. Any other object has none."""
        if not _is_algorithm(self.model):
            return None
        digest = hashlib.sha256(
            f"{self.deterministic} {type(self.model).__name__} {self.model.policy}".encode()
        )
        for weights in self.model.policy.state_dict().values():
            digest.update(weights.numpy().tobytes())
        if statistics := self._statistics:
            moments = statistics.obs_rms
            digest.update(np.r_[moments.mean, moments.var, statistics.clip_obs, statistics.epsilon].tobytes())
        return digest.hexdigest()

    def scenario_for(self, scenario: Scenario) -> Scenario:
        """`scenario` with the observation settings that the model was trained on."""
        return fitted_scenario(scenario, self.model, self.name, self._plays_any_arms)

    @property
    def _plays_any_arms(self) -> bool:
        if not _is_algorithm(self.model):
            return False
        from restless_gym.sb3.policy import plays_any_arms

        return plays_any_arms(self.model)

    @property
    def _statistics(self) -> Any:
        if not _is_algorithm(self.model):
            return None
        from restless_gym.sb3.normalising import normaliser_of

        wrapper = normaliser_of(self.model)
        return wrapper if wrapper is not None and wrapper.norm_obs else None

    def __copy__(self) -> "ModelPlayer":
        return _player_of(vars(self), type(self))

    def __deepcopy__(self, memo: dict[int, Any]) -> "ModelPlayer":
        """Playing changes nothing in an SB3 model, while any other object may keep a state of its own."""
        attributes = vars(self) if _is_algorithm(self.model) else copy.deepcopy(vars(self), memo)
        return _player_of(attributes, type(self))

    def __reduce__(self) -> tuple[Any, ...]:
        """A live SB3 model holds its env and its log files, so it travels as a .zip."""
        if not _is_algorithm(self.model):
            return _player_of, (vars(self),)
        from restless_gym.sb3.storage import model_bytes

        packed = vars(self) | {"model": model_bytes(self.model)}
        return _unpacked, (packed, type(self.model))


@waiting("loading PyTorch and the model")
def _on_cpu(given: Any, name: str) -> Any:
    """An SB3 model, or the one saved at a path, ready to play."""
    from restless_gym.sb3.normalising import lacks_statistics
    from restless_gym.sb3.storage import load_model, model_bytes, model_from_bytes

    model = given if _is_algorithm(given) else load_model(given)
    if lacks_statistics(model):
        raise InputError(
            f"{name} may have been trained on normalised observations whose statistics it has lost, or is "
            "now on a VecNormalize that is not its own; give the path of its .zip, or load it with "
            "env=VecNormalize.load(statistics_file, env)"
        )
    return model if model.device.type == "cpu" else model_from_bytes(model_bytes(model), name, type(model))


def _how_normalised(model: Any) -> str:
    from restless_gym.sb3.normalising import has_later_statistics

    if has_later_statistics(model):
        return "observations normalised as at the end of its run, which is how RL Zoo plays its best model"
    return "observations normalised as in training"


def _player_of(attributes: dict[str, Any], kind: type[ModelPlayer] = ModelPlayer) -> ModelPlayer:
    player = object.__new__(kind)
    vars(player).update(attributes)
    return player


def _unpacked(packed: dict[str, Any], algorithm: type) -> ModelPlayer:
    from restless_gym.sb3.storage import model_from_bytes

    return _player_of(packed | {"model": model_from_bytes(packed["model"], packed["name"], algorithm)})


def _is_algorithm(model: Any) -> bool:
    base = sys.modules.get("stable_baselines3.common.base_class")
    return base is not None and isinstance(model, base.BaseAlgorithm)
