"""The stored format: a folder of Parquet tables and results.json. docs/results.md describes it.

A save is written to `.scratch`, which one rename turns into `.saving`. That rename is the commit: readers
prefer the files in `.saving`, so they see whole results if the move into place is cut short.
Writers take turns, by a lock. Readers need none, unless the checksums show that a save overtook them.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from io import BytesIO
from pathlib import Path

import pandas as pd
from filelock import FileLock

from restless_gym.errors import InputError
from restless_gym.results.migrations import MIGRATIONS, Manifest
from restless_gym.results.outcomes import TABLES
from restless_gym.results.records import (
    AgentInfo,
    Bound,
    EnvInfo,
    Failure,
    RunInfo,
    Skipped,
    Staying,
    Unbroken,
    plain,
)
from restless_gym.waiting import waiting

FORMAT = "restless-gym results"
FORMAT_VERSION = len(MIGRATIONS) + 1
MANIFEST = "results.json"
TABLE_FILES = {name: f"{name}.parquet" for name in TABLES}
LOCK, SCRATCH, COMMITTED = ".lock", ".scratch", ".saving"

Tables = Mapping[str, pd.DataFrame]


def holds_results(folder: Path) -> bool:
    """Whether a save would replace any file in `folder`."""
    return any(_current(folder, name).exists() for name in (MANIFEST, *TABLE_FILES.values()))


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make `folder`, wait for any other writer, and keep them out. A thread may nest this."""
    with ExitStack() as held:
        with writing_to(folder):
            folder.mkdir(parents=True, exist_ok=True)
            held.enter_context(FileLock(folder.resolve() / LOCK, is_singleton=True))
        yield


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise unwritable(folder, error) from error


@waiting("saving results")
def write(folder: Path, info: RunInfo, tables: Tables, overwrite: bool) -> None:
    """Save all or nothing. Other files and folders in `folder` are left alone."""
    files = {TABLE_FILES[name]: table.to_parquet(index=False) for name, table in tables.items()}
    manifest = {"format": FORMAT, "format_version": FORMAT_VERSION, **plain(info)}
    manifest["sha256"] = {name: _checksum(content) for name, content in files.items()}
    manifest["checksum"] = _own_checksum(manifest)
    files[MANIFEST] = (json.dumps(manifest, indent=1) + "\n").encode()
    with locked(folder), writing_to(folder):
        if holds_results(folder):
            _read(folder)  # Only results that this version understands are ever replaced.
            if not overwrite:
                raise InputError(
                    f"{folder} already holds results; choose another folder, or pass overwrite=True"
                )
        _commit(folder, files)


def unwritable(path: object, error: OSError) -> InputError:
    return InputError(f"cannot write to {path}: {error.strerror}; give a writable folder with room to spare")


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _own_checksum(manifest: Manifest) -> str:
    """Of what the manifest says, so that new line ends or indentation are no damage."""
    entries = {key: value for key, value in manifest.items() if key != "checksum"}
    return _checksum(json.dumps(entries, sort_keys=True).encode())


def _commit(folder: Path, files: Mapping[str, bytes]) -> None:
    _move_into_place(folder)
    scratch = folder / SCRATCH
    scratch.mkdir(exist_ok=True)
    for name, content in files.items():
        with open(scratch / name, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    scratch.rename(folder / COMMITTED)
    _move_into_place(folder)


def _move_into_place(folder: Path) -> None:
    committed = folder / COMMITTED
    if committed.exists():
        for file in sorted(committed.iterdir()):
            file.replace(folder / file.name)
        shutil.rmtree(committed)


def _current(folder: Path, name: str) -> Path:
    committed = folder / COMMITTED / name
    return committed if committed.exists() else folder / name


@waiting("loading results")
def read(folder: Path) -> tuple[RunInfo, Tables]:
    """The records and tables in `folder`, which is never changed."""
    with suppress(InputError):
        return _read(folder)
    with ExitStack() as held:
        if (folder / LOCK).exists():
            with suppress(InputError):  # A read-only folder cannot be locked.
                held.enter_context(locked(folder))
        return _read(folder)


def _read(folder: Path) -> tuple[RunInfo, Tables]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; give the one that `compare --out` or `save` wrote")
    if not holds_results(folder):
        raise InputError(
            f"{folder} holds no {MANIFEST}; give the folder that `compare --out` or `save` wrote, "
            "or repeat the command if it was cut short"
        )
    manifest = _manifest(folder)
    checksums = manifest["sha256"]
    tables = {
        name: _table(folder, file, checksums[file]) for name, file in TABLE_FILES.items() if file in checksums
    }
    return _run_info(manifest), tables


def _manifest(folder: Path) -> Manifest:
    try:
        manifest = json.loads(_content(folder, MANIFEST))
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise _damaged(folder, MANIFEST, f"is not JSON ({error})") from error
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise InputError(f"{folder / MANIFEST} was not written by restless-gym; give another folder")
    version = manifest.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{folder} holds results in format {version}, and this release reads up to {FORMAT_VERSION}; "
            "upgrade restless-gym"
        )
    if manifest.get("checksum") != _own_checksum(manifest):
        raise _damaged(folder, MANIFEST, "is not as it was saved")
    for migrate in MIGRATIONS[manifest["format_version"] - 1 :]:
        migrate(manifest)
    return manifest


def _run_info(manifest: Manifest) -> RunInfo:
    return RunInfo(
        **{key: manifest[key] for key in ("title", "seed", "versions", "recipe")},
        envs=[EnvInfo(**{**env, "unbroken": _unbroken(env.get("unbroken"))}) for env in manifest["envs"]],
        agents=[
            AgentInfo(**{**agent, "bounds": [Bound(**bound) for bound in agent["bounds"]]})
            for agent in manifest["agents"]
        ],
        skipped=[Skipped(**skipped) for skipped in manifest["skipped"]],
        failures=[Failure(**failure) for failure in manifest["failures"]],
    )


def _unbroken(stored: Manifest | None) -> Unbroken | None:
    if stored is None:
        return None
    arms: Manifest = {key: Staying(**stored[key]) for key in ("fixed", "fixed_in_hindsight")}
    return Unbroken(**stored | arms)


def _table(folder: Path, name: str, checksum: str) -> pd.DataFrame:
    content = _content(folder, name)
    if _checksum(content) != checksum:
        raise _damaged(folder, name, f"does not match its checksum in {MANIFEST}")
    return pd.read_parquet(BytesIO(content))


def _content(folder: Path, name: str) -> bytes:
    try:
        return _current(folder, name).read_bytes()
    except OSError as error:
        raise _damaged(folder, name, f"cannot be read ({error.strerror})") from error


def _damaged(folder: Path, name: str, fault: str) -> InputError:
    return InputError(
        f"the results in {folder} are damaged: {name} {fault}; restore it from a copy, or use a new folder"
    )
