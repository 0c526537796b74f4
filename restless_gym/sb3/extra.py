"""The optional packages behind this part."""

from importlib.util import find_spec

from restless_gym.errors import InputError

LOADING = "loading PyTorch and Stable-Baselines3"


def require_extra(purpose: str, recurrent: bool = False, error: type[Exception] = InputError) -> None:
    for package in ("stable_baselines3", "torch", *(["sb3_contrib"] if recurrent else [])):
        if find_spec(package) is None:
            raise error(f"{purpose} needs {package}, which is missing; pip install 'restless-gym[sb3]'")
