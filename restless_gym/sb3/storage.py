"""Saved models. A .zip names no algorithm and holds no VecNormalize statistics, so both are worked out."""

import base64
import copy
import io
import json
import os
import pickle
import zipfile
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from stable_baselines3.common.base_class import BaseAlgorithm

from restless_gym.agents.global_state import kept_generators
from restless_gym.errors import InputError
from restless_gym.sb3.extra import require_extra
from restless_gym.sb3.normalising import lacks_statistics, normaliser_of, record_normaliser, statistics_beside

_ALGORITHM_OF_POLICY = {
    "DQNPolicy": "stable_baselines3:DQN",
    "HindsightPolicy": "restless_gym.sb3.hindsight:HindsightPPO",
    "QRDQNPolicy": "sb3_contrib:QRDQN",
    "RecurrentActorCriticPolicy": "sb3_contrib:RecurrentPPO",
    "MaskableActorCriticPolicy": "sb3_contrib:MaskablePPO",
}


def model_bytes(model: BaseAlgorithm) -> bytes:
    """An SB3 .zip that also holds the model's VecNormalize statistics, if it has any."""
    saved, buffer = copy.copy(model), io.BytesIO()
    if not lacks_statistics(model):
        record_normaliser(saved, normaliser_of(model))
    saved.save(buffer)
    return buffer.getvalue()


def save_model(model: BaseAlgorithm, path: str | os.PathLike) -> None:
    """Like `model.save`, but with any VecNormalize statistics inside, and whole or not at all."""
    path = Path(path if Path(path).suffix else f"{path}.zip").expanduser()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        draft.write_bytes(model_bytes(model))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def load_model(path: str | os.PathLike) -> BaseAlgorithm:
    """The model in a .zip, with its VecNormalize statistics. Loading runs code, so trust the file."""
    path = Path(path).expanduser()
    if not path.is_file() and Path(f"{path}.zip").is_file():
        path = Path(f"{path}.zip")
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read the model {path} ({error.strerror}); check the path") from error
    model = model_from_bytes(content, str(path))
    if lacks_statistics(model):
        record_normaliser(model, statistics_beside(path, model))
    return model


def model_from_bytes(
    content: bytes, name: str, algorithm: type[BaseAlgorithm] | None = None
) -> BaseAlgorithm:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            kind = algorithm or resolve_name(_algorithm_of(json.loads(archive.read("data"))))
        with kept_generators():  # Loading reseeds them.
            return kind.load(io.BytesIO(content), device="cpu")
    except ModuleNotFoundError as error:
        require_extra(f"the model {name}", recurrent=str(error.name).startswith("sb3_contrib"))
        raise InputError(f"the model {name} needs the module {error.name}; make it importable") from error
    except Exception as error:
        raise InputError(
            f"{name} is damaged, or is no Stable-Baselines3 model ({_brief(error)}); copy or save it again"
        ) from error


def _algorithm_of(data: dict[str, Any]) -> str:
    """Told by the policy's ancestors, and then by the settings that only one algorithm has."""
    policy = pickle.loads(base64.b64decode(data["policy_class"][":serialized:"]))
    for ancestor in policy.__mro__:
        if ancestor.__name__ in _ALGORITHM_OF_POLICY:
            return _ALGORITHM_OF_POLICY[ancestor.__name__]
    if "arm_payoffs" in data:
        return "restless_gym.sb3.arm_ppo:ArmPPO"
    if "mean_gap" in data:
        return "restless_gym.sb3.guided_ppo:GuidedPPO"
    if "cg_max_steps" in data:
        return "sb3_contrib:TRPO"
    return "stable_baselines3:PPO" if "clip_range" in data else "stable_baselines3:A2C"


def _brief(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0][:80]}"
