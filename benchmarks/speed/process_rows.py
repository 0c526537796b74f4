"""Whole processes: imports, the first step and the command line, mostly beside release 0.1.0."""

import compileall
import os
import resource
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from timing import Job, Row

ROOT = Path(__file__).resolve().parents[2]
RELEASE_COMMIT = "75668cf"
PYMAB_RUN = """
import numpy as np, pymab
from pymab.policies import UCBPolicy
arms = pymab.BanditEnvironment(np.linspace(0.3, 0.5, 5), pymab.BernoulliReward(), pymab.ProbabilityDrift())
config = pymab.ExperimentConfig(horizon=2000, n_replicates={episodes}, seed=0, backend="rust")
pymab.Experiment(environment=arms, policies={{"ucb": UCBPolicy(n_arms=5)}}, config=config).run()
"""
FIRST_STEP = "import gymnasium as gym; env = gym.make('restless_gym:RestlessGP-v0'); env.reset(); env.step(0)"
TINY = "compare RestlessChannel-v0 -a ucb1 --episodes 10"
# Noise is as large in a run of some seconds as in a short one, so all but the longest are repeated.
REPEATED_SECONDS = 10


@cache
def packages(released):
    """Where a process looks first. Both sides have their bytecode, as after an install."""
    if not released:
        for package in ("restless_gym", "baselines"):
            compileall.compile_dir(ROOT / package, quiet=1)
        return ""
    folder = ROOT / "out" / f"release-{RELEASE_COMMIT}"
    if not folder.exists():
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", folder]
        subprocess.run([*install, f"git+{ROOT.as_uri()}@{RELEASE_COMMIT}"], check=True)
    return str(folder)


def children_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def process_job(name, arguments, cold=False, released=False):
    def run():
        with tempfile.TemporaryDirectory() as empty:
            variables = (
                os.environ | {"PYTHONPATH": packages(released)} | ({"NUMBA_CACHE_DIR": empty} if cold else {})
            )
            subprocess.run(
                [sys.executable, *arguments], check=True, capture_output=True, cwd=empty, env=variables
            )
        return 1

    return Job(
        name, run, children_seconds, REPEATED_SECONDS, warm_up=(lambda: packages(released)) if cold else None
    )


def command(words):
    return f"restless-gym {words}", ["-m", "restless_gym", *words.split()]


def beside_release(name, arguments, target, cold=False):
    ours = process_job(name + ", nothing cached" * cold, arguments, cold)
    peer = process_job("release 0.1.0", arguments, cold, released=True)
    return Row("new process", ours, [peer], target, headline=target > 1)


def process_rows():
    ours, theirs = (
        process_job(f"import {name}", ["-c", f"import {name}"]) for name in ("restless_gym", "gymnasium")
    )
    yield Row("new process", ours, [theirs], 1 / 1.2, headline=True)
    first_step = "first step", ["-c", FIRST_STEP]
    for work in (first_step, command(TINY), command("compare RestlessGP-v0")):
        yield beside_release(*work, 2, cold=True)
    yield beside_release(*command(TINY), 1.4)
    for work in (first_step, command("describe RestlessGP-v0"), command("compare quick")):
        yield beside_release(*work, 1)
    for words in ("--help", "list"):
        yield Row("new process", process_job(*command(words)))
    for episodes in (10, 1000):
        peer = process_job("pymab", ["-c", PYMAB_RUN.format(episodes=episodes)])
        ours = process_job(*command(f"compare RestlessChannel-v0 -a ucb1 --episodes {episodes}"))
        yield Row("new process", ours, [peer])
