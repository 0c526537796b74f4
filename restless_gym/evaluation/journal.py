"""A results folder while work goes on. Each finished task is one file, which appears whole or not at all.

progress/<identity>/ holds <first episode>-<end>.npz for played episodes, tuning.npz for a search's trials,
and files.npz for the digests of the user's files behind them, and of what they use of the running script.
"""

import json
import math
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from filelock import FileLock, Timeout

from restless_gym.errors import InputError
from restless_gym.evaluation.identity import file_digest, identity, users_files
from restless_gym.evaluation.job import Job
from restless_gym.evaluation.script import digest_of_use, script_file
from restless_gym.evaluation.tasks import Done
from restless_gym.evaluation.tuning import Trials
from restless_gym.results import storage
from restless_gym.results.results import Results, load_results
from restless_gym.simulator.scorecard import Played

_ARRAYS = ("curves", "pulls", "digests")
_COLUMN = "column-"


class Journal(ExitStack):
    """Holds the folder from its making until it is closed. A second run waits for that."""

    def __init__(self, folder: Path, say: Callable[[str], None]) -> None:
        """Refuses a folder that is damaged, newer or unwritable, before any work and before any change."""
        super().__init__()
        self._folder, self._progress, self._say = folder, folder / "progress", say
        self._digest = cache(file_digest)  # A file that is edited during the run keeps its first digest.
        self._files: dict[Job, dict[str, str | None]] = {}
        self._uses: dict[Job, str | None] = {}
        if os.path.isfile(folder):
            raise InputError(f"{folder} is a file; give a folder for the results")
        if storage.holds_results(folder):
            storage.read(folder)
        with storage.writing_to(folder):
            self._progress.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self._progress / ".lock")
            try:
                self.enter_context(lock.acquire(timeout=0))
            except Timeout:
                say(f"Another run is writing to {folder}; waiting for it to finish.")
                self.enter_context(lock.acquire())

    def restore(self, job: Job) -> None:
        """Give the job what was stored for it, if the files behind it and a sample played again agree."""
        job.identity = identity(job)
        place = self._progress / job.identity
        self._files[job] = {file: self._digest(file) for file in users_files(job)}
        self._uses[job] = digest_of_use(job) if script_file() in self._files[job] else None
        if place.exists() and not self._restored(job, place):
            self._say(f"{job.label} on {job.env} has changed since its work was stored, so it starts afresh.")
            with storage.writing_to(self._folder):
                place.rename(_free(self._progress / f"{job.identity}-earlier"))
            job.restart()
        self._note_files(job, always=True)

    def _restored(self, job: Job, place: Path) -> bool:
        if (stored := _read(place / "files.npz")) is None:
            return False
        files, use = json.loads(stored["digests"].item())
        if use is not None and use == self._uses[job]:
            files.pop(script_file(), None)
        if any(self._digest(file) != digest for file, digest in files.items()):
            return False
        self._files[job] |= files
        if job.trials and (stored := _read(place / "tuning.npz")):
            regrets, chosen = json.loads(stored["trials"].item())
            done = Done(trials=Trials({tuple(point): values for point, values in regrets}, chosen))
            if not job.confirms(done, 0):
                return False
            job.enter(done)
        if job.contender.space:
            return not any(_pieces(place))
        for done in _pieces(place):
            job.enter(done)
        return self._sample_agrees(job, place)

    def _sample_agrees(self, job: Job, place: Path) -> bool:
        """The root of the stored episodes' number, evenly spread from the first to the last."""
        if not (held := np.flatnonzero(job.tally.filled)).size:
            return True
        group = job.group
        chosen = held[np.linspace(0, held.size - 1, 1 + math.ceil(math.sqrt(held.size) / group), dtype=int)]
        sample = {episode // group: episode for episode in chosen.tolist()}.values()
        return all(
            job.confirms(done, episode)
            for done in _pieces(place)
            for episode in sample
            if 0 <= episode - done.start < len(done.played or ())
        )

    def keep(self, job: Job, done: Done) -> None:
        self._note_files(job)
        if done.trials:
            self._write(
                job, "tuning", trials=json.dumps([[*done.trials.regrets.items()], done.trials.chosen])
            )
        if played := done.played:
            arrays = {name: getattr(played, name) for name in _ARRAYS} | {
                "notes": np.array(played.notes, str)
            }
            arrays |= {_COLUMN + name: values for name, values in played.columns.items()}
            self._write(job, f"{done.start}-{done.start + len(played)}", start=done.start, **arrays)

    def _note_files(self, job: Job, always: bool = False) -> None:
        """An agent may import more as it plays."""
        new = {file: self._digest(file) for file in users_files(job) if file not in self._files[job]}
        if new or always:
            self._files[job] |= new
            self._write(job, "files", digests=json.dumps([self._files[job], self._uses[job]]))

    def _write(self, job: Job, name: str, **arrays: Any) -> None:
        draft = self._progress / job.identity / "draft"
        try:
            draft.parent.mkdir(exist_ok=True)
            with open(draft, "wb") as file:
                np.savez(file, **arrays)
            draft.replace(draft.with_name(f"{name}.npz"))
        except OSError as error:
            raise InputError(
                f"cannot write to {self._folder}: {error.strerror}; make room, and the same command resumes"
            ) from error

    def publish(self, results: Results) -> None:
        """Save `results`, keeping stored ones that they do not include."""
        folder = self._folder
        with storage.locked(folder):
            stored = load_results(folder) if storage.holds_results(folder) else results
            if not (included := _includes(results, stored)):
                earlier = stored.save(_free(folder / "earlier"))
                print(f"The folder held other results. They are kept in {earlier}.", file=sys.stderr)
            results.save(folder, overwrite=True)
        if (folder / "report.html").exists() and not (included and _includes(stored, results)):
            print(f"report.html is out of date; renew it with: restless-gym report {folder}", file=sys.stderr)


def _free(stem: Path) -> Path:
    return next(path for number in count(1) if not (path := Path(f"{stem}-{number}")).exists())


def _read(path: Path) -> dict[str, np.ndarray] | None:
    """None for a file that is missing or fails its checksums, whose work is then done again."""
    damage = (OSError, ValueError, EOFError, BadZipFile, NotImplementedError, RuntimeError)
    with suppress(*damage), open(path, "rb") as file, np.load(file) as stored:
        return dict(stored)
    return None


def _pieces(place: Path) -> Iterator[Done]:
    for stored in filter(None, map(_read, place.glob("*-*.npz"))):
        columns = {name.removeprefix(_COLUMN): stored[name] for name in stored if name.startswith(_COLUMN)}
        curves, pulls, digests = (stored[name] for name in _ARRAYS)
        played = Played(columns, curves, pulls, digests, {}, tuple(stored["notes"].tolist()))
        yield Done(int(stored["start"]), played)


def _includes(new: Results, old: Results) -> bool:
    """Whether every old episode is among the new, with the same totals, from an agent of the same name."""
    if new is old or old.episodes.empty:
        return True
    shared = list(old.episodes.columns)
    return set(shared) <= set(new.episodes) and len(old.episodes.merge(new.episodes[shared])) == len(
        old.episodes
    )
