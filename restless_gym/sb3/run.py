"""One run from first step to saved model, with its checkpoints, its curve and its logs."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat
from stable_baselines3.common.utils import set_random_seed

from restless_gym.agents.global_state import kept_generators, one_thread
from restless_gym.errors import InputError
from restless_gym.sb3.callbacks import RegretCallback
from restless_gym.sb3.curve import Point, StoppedError, curve_marks, measured
from restless_gym.sb3.model_file import ModelFile
from restless_gym.sb3.storage import load_model
from restless_gym.sb3.training import Training

# A crash loses no more training than this.
_SECONDS_UNSAVED = 30


class Status(NamedTuple):
    """How far a run has come."""

    seed: int
    percent: int
    latest: Point | None


@dataclass(frozen=True)
class Run:
    """All that a process needs to carry out one run."""

    env_id: str
    settings: Mapping[str, Any]
    algorithm: str | None
    seed: int | None
    steps: float | None
    hyperparameters: Mapping[str, object]
    file: ModelFile | None
    checkpoint_every: int | None
    tensorboard: Path | None

    def prepared(self) -> Training:
        rest = (self.steps, self.hyperparameters)
        if not (self.file and self.file.resume):
            seed = 0 if self.seed is None else self.seed
            return Training.fresh(self.env_id, self.settings, self.algorithm or "ppo", seed, *rest)
        training = Training.resumed(load_model(self.file.path), self.env_id, self.settings, self.seed, *rest)
        if self.algorithm not in (None, training.algorithm):
            raise InputError(
                f"{self.file.path} is a {training.algorithm} model, not {self.algorithm}; leave --algo out"
            )
        return training

    def carry_out(
        self, training: Training, stopping: Callable[[], bool], report: Callable[[Status], None]
    ) -> None:
        """Train until the steps are done or `stopping` says so, and save the model either way."""
        model, keeper = training.model, _Keeper(self, training, stopping, report)
        name = self.file.path.stem if self.file else f"{training.algorithm}-seed{model.seed}"
        logs = [TensorBoardOutputFormat(str(self.tensorboard / name))] if self.tensorboard else []
        model.set_logger(Logger(None, [*logs]))
        try:
            with kept_generators(), one_thread():
                set_random_seed(model.seed)
                regrets = [RegretCallback()] if logs and not training.scenario.reacts else []
                model.learn(training.steps, [keeper, *regrets], reset_num_timesteps=False)
        finally:
            model.logger.close()
            model.set_logger(Logger(None, []))


class _Keeper(BaseCallback):
    """Measures and saves between rollouts, when the weights are those of a finished update."""

    def __init__(
        self, run: Run, training: Training, stopping: Callable[[], bool], report: Callable[[Status], None]
    ) -> None:
        super().__init__()
        self.run, self.training, self.stopping, self.report = run, training, stopping, report
        self.first = self.saved_at = training.model.num_timesteps
        self.next_save = monotonic() + _SECONDS_UNSAVED
        self.marks = curve_marks(training.scenario, training.steps)
        self.status = Status(training.model.seed, 0, None)

    def _on_rollout_start(self) -> None:
        steps, every = self.model.num_timesteps, self.run.checkpoint_every
        if self.marks and steps - self.first >= self.marks[0]:
            self.marks = [mark for mark in self.marks if mark > steps - self.first]
            self._measure()
        if every and steps // every > self.saved_at // every:
            self._save(checkpoint=True)
        elif monotonic() > self.next_save:
            self._save()
        self._tell(percent=100 * (steps - self.first) // self.training.steps)

    def _on_step(self) -> bool:
        return not self.stopping()

    def _on_training_end(self) -> None:
        self._save()  # Before measuring, which takes long where the horizon is long.
        if self.marks and self._measure():
            self._save()
        self._tell(percent=100 * (self.model.num_timesteps - self.first) // self.training.steps)

    def _measure(self) -> bool:
        scenario = self.training.scenario
        with suppress(StoppedError):
            point = measured(self.model, scenario, self.stopping)
            self.training.model.restless_run["tuning_curve"].append(list(point))
            self.logger.record(f"tuning/{scenario.headline}", point.regret)
            self.logger.dump(point.steps)
            self.status = self.status._replace(latest=point)
            return True
        return False

    def _save(self, checkpoint: bool = False) -> None:
        if not np.isfinite(self.model.policy.parameters_to_vector()).all():
            raise InputError("the weights became infinite or NaN, and were not saved; lower learning_rate")
        if self.run.file:
            self.run.file.save(self.model, checkpoint)
        self.saved_at, self.next_save = self.model.num_timesteps, monotonic() + _SECONDS_UNSAVED

    def _tell(self, percent: int) -> None:
        if percent != self.status.percent:
            self.status = self.status._replace(percent=percent)
            self.report(self.status)
