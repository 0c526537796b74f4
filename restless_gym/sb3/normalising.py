"""Which VecNormalize statistics a model was trained on. SB3 neither saves them nor checks them."""

import pickle
import re
from pathlib import Path

import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.vec_env import VecNormalize, unwrap_vec_normalize

from restless_gym.errors import InputError
from restless_gym.sb3.internals import last_observations, last_raw_observations, pickled, steps_of_last_run
from restless_gym.sb3.layouts import looks_normalised

# An attribute of the model, so SB3 saves and loads it.
_RECORD = "restless_normaliser"
_LATER = "restless_later_statistics"


def record_normaliser(model: BaseAlgorithm, wrapper: VecNormalize | None) -> None:
    """Note that the weights as they now stand go with this wrapper, or with none."""
    vars(model)[_RECORD] = (_moment(model), None if wrapper is None else pickled(wrapper))


def normaliser_of(model: BaseAlgorithm) -> VecNormalize | None:
    """The wrapper that the model last trained under, unless it `lacks_statistics`."""
    if _is_recorded(model):
        content = vars(model)[_RECORD][1]
        return content and pickle.loads(content)
    env = model.get_env()
    if env is not None and last_observations(model) is not None:
        return unwrap_vec_normalize(env)
    # Models that release 0.1.0 saved hold theirs here.
    return model.get_vec_normalize_env()


def lacks_statistics(model: BaseAlgorithm) -> bool:
    """Whether the model would be shown observations on another scale than it was trained on."""
    if _is_recorded(model):
        return False
    wrapper, seen = normaliser_of(model), last_observations(model)
    on_policy, raw = isinstance(model, OnPolicyAlgorithm), last_raw_observations(model)
    if wrapper is None and seen is None:
        return raw is not None and (on_policy or not _is_a_step_behind(raw, model))
    if wrapper is None or not wrapper.norm_obs:
        return seen is not None and looks_normalised(seen, model.observation_space, model.action_space)
    if not model.num_timesteps or isinstance(wrapper.obs_rms, dict):
        return False
    if on_policy and raw is None:
        return True
    # Its own statistics have counted every step of its last run, unless they were frozen.
    least = steps_of_last_run(model) if wrapper.training else int(seen is None)
    return wrapper.obs_rms.count < least


def _is_a_step_behind(raw: np.ndarray, model: BaseAlgorithm) -> bool:
    """Whether the first env's clock shows that `raw` came before the model's last step, and not after it.

    That is the only trace of VecNormalize in an off-policy model that has been given another env.
    """
    lengths = {episode["l"] for episode in model.ep_info_buffer or ()}

    def shows(steps: int) -> bool:
        gone = 1 - float(raw[0].flat[-1])
        horizons = lengths or {max(round(steps / gone), steps + 1) if gone > 0 else steps + 1}
        return any(np.float32(1 - steps % horizon / horizon) == raw[0].flat[-1] for horizon in horizons)

    # The env was reset either for the model's last run or for its first.
    counts = [steps // len(raw) for steps in (steps_of_last_run(model), model.num_timesteps)]
    return any(shows(count - 1) for count in counts) and not any(map(shows, counts))


def has_later_statistics(model: BaseAlgorithm) -> bool:
    """Whether the statistics are those at the end of the model's run, since its own were overwritten."""
    return vars(model).get(_LATER) == _moment(model)


def _moment(model: BaseAlgorithm) -> str:
    """Any further training changes this, and so outdates a record."""
    return f"{model.start_time} {model.num_timesteps}"


def _is_recorded(model: BaseAlgorithm) -> bool:
    return _RECORD in vars(model) and vars(model)[_RECORD][0] == _moment(model)


def statistics_beside(path: Path, model: BaseAlgorithm) -> VecNormalize:
    """A file named after the model is taken at its word; one with a general name must match the model."""
    own = path.with_suffix(".vecnormalize.pkl")
    checkpoint = path.with_name(re.sub(r"(_\d+_steps)?\.zip$", r"_vecnormalize\1.pkl", path.name))
    for file in (own, checkpoint):
        if file != path and file.is_file():
            return _read_statistics(file, model)
    if path.name == "best_model.zip" and (folder := _rl_zoo_folder(path.parent)):
        # RL Zoo saves them with each best model, and overwrites them as it saves the last model.
        if folder.with_name(f"{folder.name}.zip").exists():
            vars(model)[_LATER] = _moment(model)
        return _read_statistics(folder / "vecnormalize.pkl", model)
    seen = last_observations(model)
    # As in SB3's docs, and where RL Zoo puts it.
    for name in ("vec_normalize.pkl", "vecnormalize.pkl", f"{path.stem}/vecnormalize.pkl"):
        try:
            statistics = _read_statistics(path.parent / name, model)
        except InputError:
            continue
        if seen is not None and np.array_equal(
            np.asarray(statistics.normalize_obs(statistics.old_obs)), seen
        ):
            return statistics
    raise InputError(
        f"{path} was trained on normalised observations, and no statistics beside it are its own; "
        f"save them with the VecNormalize env's save({str(own)!r})"
    )


def _rl_zoo_folder(run: Path) -> Path | None:
    """RL Zoo gives each run a folder, and in it one named after the env, for its arguments and statistics."""
    found = [file.parent for file in run.glob("*/args.yml") if file.with_name("vecnormalize.pkl").is_file()]
    return found[0] if len(found) == 1 else None


def _read_statistics(file: Path, model: BaseAlgorithm) -> VecNormalize:
    try:
        statistics = pickle.loads(file.read_bytes())
        shape = statistics.obs_rms.mean.shape
    except Exception as error:
        raise InputError(
            f"{file} is damaged, or holds no VecNormalize statistics ({type(error).__name__}); "
            "save them again"
        ) from error
    if shape != model.observation_space.shape:
        raise InputError(f"{file} is for observations of another shape; save this model's own statistics")
    return statistics
