"""Time every interface beside its peer on one core, and print the rows, worst ratio first.

Run `make bench`, or `python benchmarks/speed [SECTION]... [--only TEXT]` for a part.
A whole run also rewrites the tables in docs/speed.md.
"""

import argparse
import os
import platform
import re
import sys
from pathlib import Path
from statistics import median

# Before NumPy, JAX or torch count the cores.
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

from agent_rows import agent_rows
from env_rows import sb3_rows, single_rows, vector_rows
from family_rows import family_rows
from feature_rows import feature_rows
from path_rows import path_rows
from process_rows import process_rows
from reacting_rows import reacting_rows
from reasons import reason_for

SECTIONS = {
    "single": single_rows,
    "vector": vector_rows,
    "sb3": sb3_rows,
    "families": family_rows,
    "agents": agent_rows,
    "reacting": reacting_rows,
    "features": feature_rows,
    "paths": path_rows,
    "processes": process_rows,
}
PAGE = Path(__file__).parents[2] / "docs" / "speed.md"
HEADER = ["| Interface | Work | Ours | Peer | Ratio | Target |", "|---|---|--:|---|--:|--:|"]


def line(timing):
    rate = f"{1 / timing.rate:.2f} s" if timing.interface == "new process" else f"{timing.rate / 1e6:.3g}M/s"
    versus = f"{timing.peer} | {timing.ratio:.2f} | {timing.target:.2g}" if timing.peer else " | | "
    return f"| {timing.interface} | {timing.work} | {rate} | {versus} |"


def page_tables(timings):
    raced = [timing for timing in timings if timing.peer]
    lines = [f"Measured on one core of: {processor()}, with Python {platform.python_version()}."]
    lines += ["", "## Headline paths", "", *HEADER, *[line(timing) for timing in timings if timing.headline]]
    lines += [
        "",
        "## Every interface",
        "",
        "| Interface | Rows | Lowest ratio | Median | Highest |",
        "|---|--:|--:|--:|--:|",
    ]
    for interface in dict.fromkeys(timing.interface for timing in raced):
        ratios = [timing.ratio for timing in raced if timing.interface == interface]
        lines.append(
            f"| {interface} | {len(ratios)} | {min(ratios):.2f} | {median(ratios):.1f} | {max(ratios):.0f} |"
        )
    lines += ["", "## Without a peer", "", *HEADER, *[line(timing) for timing in timings if not timing.peer]]
    short = sorted((timing for timing in raced if timing.short), key=lambda timing: timing.ratio)
    lines += ["", "## Losses", "", f"{len(short)} of {len(raced)} rows fall short of their target."]
    for reason in dict.fromkeys(map(reason_for, short)):
        lines += ["", reason, "", *HEADER]
        lines += [line(timing) for timing in short if reason_for(timing) == reason]
    return "\n".join(lines)


def processor():
    described = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", described.read_text()) if described.exists() else None
    return found[1] if found else platform.processor()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--only", default="", help="time only the rows whose work holds this text")
    options = parser.parse_args()
    timings = []
    for section in options.sections or SECTIONS:
        for row in SECTIONS[section]():
            if options.only in row.ours.name:
                timings.append(row.measure())
                print(line(timings[-1]), file=sys.stderr)
    print(*HEADER, *map(line, sorted(timings, key=lambda timing: timing.ratio or float("inf"))), sep="\n")
    if not (options.sections or options.only):
        introduction, marker, _ = PAGE.read_text().partition("<!-- written by make bench -->")
        PAGE.write_text(f"{introduction}{marker}\n\n{page_tables(timings)}\n")


if __name__ == "__main__":
    main()
