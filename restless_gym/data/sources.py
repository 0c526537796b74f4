"""Cells from each kind of source: text, archive, workbook, Parquet and DataFrame."""

import lzma
import os
import re
import zipfile
import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
from python_calamine import CalamineError

from restless_gym.checks import claimed_shape
from restless_gym.data.cells import Cells, check_size, clean_name, listed
from restless_gym.data.suffixes import ARCHIVES, PARQUET, WORKBOOKS
from restless_gym.data.text import read_text
from restless_gym.errors import InputError

MAX_TEXT_BYTES = 4 * 2**30
MAX_WORKBOOK_BYTES = 256 * 2**20
_DAMAGE = (OSError, EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile, pa.ArrowException)


def cells_of_file(given: str | os.PathLike, asked: list[str]) -> Cells:
    """`asked` are the columns that the user named, which show whether a doubtful row holds names."""
    path = Path(given).expanduser()
    suffix = path.suffix.lower()
    if suffix in (".json", ".jsonl", ".npy", ".npz", ".pkl", ".feather", ".tar", ".tgz", ".7z"):
        raise InputError(f"{suffix} files are not read; give CSV, TSV, text, Parquet or xlsx, or a DataFrame")
    try:
        if not path.is_file():
            raise InputError(f"there is no such file (looked for {path.absolute()}); give one table's path")
        if suffix in PARQUET:
            with pyarrow.parquet.ParquetFile(path) as file:
                check_size(file.metadata.num_rows, file.metadata.num_columns)
                return cells_of_frame(file.read().to_pandas(split_blocks=True, date_as_object=False))
        workbook = suffix in WORKBOOKS
        _check_bytes(path.stat().st_size, MAX_WORKBOOK_BYTES if workbook else MAX_TEXT_BYTES)
        if workbook or suffix in ARCHIVES:
            with TemporaryDirectory() as folder:
                return (_read_workbook if workbook else _read_archive)(path, Path(folder), asked)
        return read_text(path, asked)
    except (*_DAMAGE, CalamineError) as error:
        cause = clean_name(error)[:150]
        raise InputError(f"the file cannot be read ({cause}); check that it is whole") from error


def _check_bytes(size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"the table is past the limit of {limit >> 20:,} MiB for its kind; use Parquet")


def _read_archive(path: Path, folder: Path, asked: list[str]) -> Cells:
    name, suffix = path.stem, path.suffix.lower()
    packed: IO[bytes] | lzma.LZMAFile
    if suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            files = [file for file in archive.infolist() if not re.search(r"(^|/)(\.|$)", file.filename)]
            if len(files) != 1 or files[0].flag_bits & 1:
                raise InputError("the archive must hold one file and have no password; unpack the table")
            name, packed = files[0].filename, archive.open(files[0])
    else:
        codec = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}.get(suffix)
        packed = pa.input_stream(path, compression=codec) if codec else lzma.LZMAFile(path)  # noqa: SIM115
    with packed, (folder / f"table{Path(name).suffix}").open("wb") as plain:
        while plain.write(packed.read(2**22)):
            _check_bytes(plain.tell(), MAX_TEXT_BYTES)
    return cells_of_file(Path(plain.name), asked)


def _read_workbook(path: Path, folder: Path, asked: list[str]) -> Cells:
    """The largest sheet, by way of text, so that titles and totals are found as in any other file."""
    sheets = pd.read_excel(path, None, header=None, dtype=object, na_filter=False, engine="calamine")
    name = max(sheets, key=lambda name: sheets[name].size)
    sheets.pop(name).to_csv(folder / "sheet.csv", header=False, index=False)
    cells = read_text(folder / "sheet.csv", asked)
    if sheets:
        cells.notes.insert(0, f"Read the largest sheet, {name!r}, and left {listed([*map(repr, sheets)])}.")
    return cells


def cells_of_frame(frame: object) -> Cells:
    if not isinstance(frame, pd.DataFrame):
        array: np.ndarray = np.empty(0)
        if len(shape := claimed_shape(frame)) == 2:
            check_size(*shape)
        with suppress(ValueError):  # rows of unequal length
            array = np.asarray(frame) if len(shape) <= 2 else array
        if array.ndim != 2:
            raise InputError("data is no table; give a file's path, a DataFrame, or an array [time, arm]")
        check_size(*array.shape)
        return replace(cells_of_frame(pd.DataFrame(array)), arms=[*map(str, range(array.shape[1]))])
    check_size(*frame.shape)
    arms = str(frame.attrs.get("arms", "")).splitlines()
    index = frame.index
    positional = index.nlevels == 1 and index.name is None and index.dtype.kind in "iu"
    levels = [] if positional else [name or "time" * (not at) for at, name in enumerate(index.names)]
    labels = [" ".join(map(str, name)) if isinstance(name, tuple) else name for name in [*levels, *frame]]
    plain = frame.set_axis(range(frame.shape[1]), axis=1).rename_axis([None] * index.nlevels)
    plain = plain.reset_index(drop=positional).infer_objects()
    return Cells([*map(clean_name, labels)], plain, levels=len(levels), arms=arms)
