"""restless-gym describe"""

from restless_gym.cli.loading import loading
from restless_gym.cli.options import EnvArgument, SetOption, env_settings


def describe(env: EnvArgument, settings: SetOption = None) -> None:
    """Print an env's law, its constants, the paper's bounds on it, and exact reference values."""
    with loading():
        from restless_gym.envs import description

    print(description.describe(env, **env_settings(settings)))
