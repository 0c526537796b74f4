"""Other processes that do tasks: new ones on this machine, or a Dask cluster's. Both are executors."""

import os
import pickle
import signal
import sys
import tempfile
import threading
import time
from abc import ABC, abstractmethod
from concurrent.futures import BrokenExecutor, Future
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any
from uuid import uuid4

from restless_gym.agents.user_code import modules_named, one_line
from restless_gym.errors import InputError
from restless_gym.evaluation.contender import Contender
from restless_gym.evaluation.job import Job
from restless_gym.evaluation.parcels import packed
from restless_gym.evaluation.tasks import Done, Fault, Task, perform
from restless_gym.waiting import waiting

CRASH = "its worker process died, at this point or soon after"
# A worker's latest parcels by name, so that a model is loaded, and a pair compiled, once for many tasks.
_UNPACKED: dict[str, Any] = {}


class Workers(ABC):
    executor: Any

    def __init__(self) -> None:
        self._sent: dict[tuple[Job, Contender], tuple[str, object]] = {}

    @abstractmethod
    def slots(self) -> int:
        """How many tasks to have under way."""

    @abstractmethod
    def shared(self, parcel: bytes) -> object:
        """What stands for a parcel in tasks. It may hold a large table or model, so it goes only once."""

    @abstractmethod
    def close(self) -> None: ...

    def submit(self, job: Job, task: Task) -> Future[Done] | None:
        """None if the job cannot be sent."""
        if (key := (job, job.contender)) not in self._sent:
            with job.contender.imports():
                # The settings are for the record, and may hold a second copy of a table.
                modules = modules_named(job.contender.kind)
                parcel = packed((replace(job.scenario, settings={}), job.contender, modules, os.getpid()))
            if parcel is None:
                return None
            self._sent[key] = uuid4().hex, self.shared(parcel)
        return self.executor.submit(_perform, release(), *self._sent[key], task)

    def result(self, future: Future[Done], task: Task) -> Done:
        try:
            return future.result()
        except BrokenExecutor as error:
            return crash(task, error)


class Processes(Workers):
    """Started for one call, so that they have its environment and folder, and nothing of an earlier one."""

    def __init__(self, count: int) -> None:
        super().__init__()
        self._count, self._folder = count, tempfile.TemporaryDirectory(prefix="restless-gym-")
        self._renew()

    def _renew(self) -> None:
        from joblib.externals.loky import (
            ProcessPoolExecutor,  # It needs no __main__ guard, so suits notebooks.
        )

        self.executor = ProcessPoolExecutor(self._count, initializer=_follow, initargs=(os.getpid(),))

    def slots(self) -> int:
        return self._count

    def shared(self, parcel: bytes) -> Path:
        (path := Path(self._folder.name, uuid4().hex)).write_bytes(parcel)
        return path

    def submit(self, job: Job, task: Task) -> Future[Done] | None:
        try:
            return super().submit(job, task)
        except BrokenExecutor:
            self._renew()
            return super().submit(job, task)

    def close(self) -> None:
        self.executor.shutdown(kill_workers=True)
        self._folder.cleanup()


@cache
def release() -> str:
    """What a worker must share with us for its results to be ours."""
    return f"restless-gym {version('restless-gym')} on Python {sys.version_info[0]}.{sys.version_info[1]}"


def crash(task: Task, error: BaseException) -> Done:
    episode = task.episodes.start if task.episodes else None
    return Done(fault=Fault(CRASH, one_line(error), episode))


def _perform(expected: str, name: str, parcel: bytes | Path, task: Task) -> Done:
    if release() != expected:
        raise InputError(f"a worker has {release()}; install {expected} on each, as here")
    try:
        work = _UNPACKED.pop(name, None) or pickle.loads(
            parcel.read_bytes() if isinstance(parcel, Path) else parcel
        )
    except Exception as error:
        return Done(fault=Fault.of(error))
    _UNPACKED[name] = work
    for old in list(_UNPACKED)[:-2]:
        _UNPACKED.pop(old, None)
    scenario, contender, modules, sender = work
    if sender != os.getpid():
        sys.modules.update(modules)
    with waiting(None):  # The sender shows the progress.
        return perform(task, scenario, contender)


def _follow(parent: int) -> None:
    """Leave Ctrl-C and standard output to the parent, and end if it is killed."""
    from joblib.externals.loky import process_executor

    # Loky takes growth of 300 MB, which importing torch brings, for a leak, and restarts the worker.
    process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    if os.getppid() == parent:
        threading.Thread(target=watch, daemon=True).start()
