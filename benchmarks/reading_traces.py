"""Time `read_trace` against pandas on tables of 20 million pay-offs, or a multiple of that.

python benchmarks/reading_traces.py [--times 10] [--form wide --form long ...]

pandas' time is that of `read_csv`, given the separator and the decimal mark. For a long table, the ratio
is also given with the `pivot` that pandas needs to reach the same table. Each reading runs in a fresh
process, so that its peak memory is its own. pandas may parse on several cores, so ratios are given both
for the clock and for CPU time.
"""

import argparse
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from restless_gym.processes import read_trace

CELLS, CHUNK = 20_000_000, 1_000_000
# For each form: its arms, what pandas must be given, and the replacements that turn a plain file into it.
FORMS = {
    "wide": (20, {}, []),
    "many-arms": (2000, {}, []),
    "steps": (20, {}, []),
    "semicolons": (20, {"sep": ";", "decimal": ","}, [(b",", b";"), (b".", b",")]),
    "spaces": (20, {"sep": r"\s+"}, [(b" ", b"T"), (b",", b"  ")]),
    "gaps": (20, {}, [(b",10.5,", b",NA,")]),
    "long": (20, {}, []),
}


def chunk(rng, number, form):
    arms = FORMS[form][0]
    steps = np.arange(CHUNK // arms) + number * (CHUNK // arms)
    table = pd.DataFrame(rng.normal(10, 3, (len(steps), arms)).round(4)).add_prefix("site_")
    table.insert(0, "time", steps if form == "steps" else (1_700_000_000 + steps).astype("datetime64[s]"))
    return table.melt("time", var_name="site", value_name="paid") if form == "long" else table


def write(path, chunks, form):
    rng = np.random.default_rng(0)
    with path.open("wb") as file:
        for number in range(chunks):
            sink = pa.BufferOutputStream()
            options = pyarrow.csv.WriteOptions(include_header=not number, quoting_style="none")
            pyarrow.csv.write_csv(pa.table(chunk(rng, number, form)), sink, options)
            text = sink.getvalue().to_pybytes()
            for old, new in FORMS[form][2]:
                text = text.replace(old, new)
            file.write(text)


def read_and_pivot(path):
    return pd.read_csv(path).pivot(index="time", columns="site", values="paid")


def measure(reader, path, keywords):
    start = np.array([time.perf_counter(), time.process_time()])
    reader(path, **keywords)
    wall, cpu = [time.perf_counter(), time.process_time()] - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return wall, cpu, peak / (2**30 if sys.platform == "darwin" else 2**20)


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def compare(path, form, repeats):
    readers = {"read_trace": (read_trace, {"missing": "ffill"}), "read_csv": (pd.read_csv, FORMS[form][1])}
    if form == "long":
        readers["read_csv, pivot"] = (read_and_pivot, {})
    runs = [
        [in_fresh_process(measure, reader, path, keywords) for reader, keywords in readers.values()]
        for _ in range(repeats)
    ]
    medians = np.median(runs, axis=0)
    for name, (wall, cpu, peak) in zip(readers, medians, strict=True):
        ratios = (
            f"read_trace takes {medians[0, 0] / wall:.2f} times as long, {medians[0, 1] / cpu:.2f} in CPU"
        )
        print(
            f"  {name:16} {wall:6.2f} s {cpu:6.2f} CPU s {peak:5.2f} GiB  {ratios * (name != 'read_trace')}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--times", type=float, default=1, help="multiple of 20 million pay-offs")
    parser.add_argument("--form", choices=FORMS, action="append", help="by default wide and long")
    parser.add_argument("--repeats", type=int, default=3, help="readings to take the median of")
    options = parser.parse_args()
    chunks = max(1, round(options.times * CELLS / CHUNK))
    for form in options.form or ["wide", "long"]:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "trace.csv")
            in_fresh_process(write, path, chunks, form)
            print(f"{form}: {chunks * CHUNK:,} pay-offs, {path.stat().st_size / 2**20:,.0f} MiB")
            compare(path, form, options.repeats)


if __name__ == "__main__":
    main()
