import errno
import linecache
import math
import os
import signal
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest

import restless_gym as rg
from restless_gym.evaluation import tasks, tuning
from tests.evaluation.samples import (
    AGENT_FILE,
    CHANNEL,
    Always,
    GlobalGuesser,
    Guesser,
    RandomWalker,
    assert_same,
    command,
    compare,
)

MINE = "mine.py:Stay"


def sample(stored):
    """How many of the stored episodes are played again."""
    return 1 + math.ceil(math.sqrt(stored))


def test_only_a_sample_and_new_episodes_and_agents_are_played(marks):
    compare([MINE], 10, out="out")
    assert marks() == 10
    compare([MINE], 10, out="out")
    assert marks() == sample(10)
    grown = compare([MINE, f"{MINE},level=2"], 15, out="out")
    assert marks() == sample(10) + 5 + 15
    assert_same(grown, compare([MINE, f"{MINE},level=2"], 15))
    assert_same(rg.load_results("out"), grown)
    assert sorted(path.name for path in Path("out").iterdir() if path.is_dir()) == ["progress"]


def test_tuning_is_not_done_again(marks, monkeypatch):
    monkeypatch.setitem(tuning._FIRST_STEPS, False, 100)
    first = compare([f"{MINE},tuned"], 5, out="out")
    assert (searched := marks()) > 20
    assert compare([f"{MINE},tuned"], 6, out="out").info.agents[0].settings == first.info.agents[0].settings
    assert sample(5) + 1 < marks() < searched / 3  # An episode at each point of the search is played again.


class Limited(Always):
    search_space = {"period": rg.Search(1, 16, integer=True)}

    def __init__(self, period=2):
        self.period = period

    def act(self, obs):
        return int(self.period > LIMITS[0] or obs[-1] * 30 > self.period)


LIMITS = [3]


def test_a_change_that_only_other_settings_would_show_starts_tuning_afresh(tmp_path, monkeypatch):
    monkeypatch.setitem(tuning._FIRST_STEPS, False, 100)
    env = {"means": [0.9, 0.1], "shuffle": False, "horizon": 30}
    for LIMITS[0] in (3, 16):
        (info,) = rg.compare(
            CHANNEL, [f"{__name__}:Limited,tuned"], 4, env_kwargs=env, out=tmp_path
        ).info.agents
        assert info.settings == {"period": LIMITS[0]}


def test_a_killed_run_resumes_to_the_same_bits(marks):
    arguments = [CHANNEL, "-a", MINE, "--set", "horizon=30", "--episodes", "40", "--out", "out"]
    slow = os.environ | {"PAUSE": "0.1", "DIE_AT": "30"}
    killed = subprocess.run([sys.executable, "-m", "restless_gym", "compare", *arguments], env=slow)
    assert killed.returncode == -signal.SIGKILL and marks() == 30
    assert command(*arguments) == 0
    assert 10 + sample(29) <= marks() <= 25 + sample(15)  # The last second's work is lost, and no more.
    assert_same(rg.load_results("out"), compare([MINE], 40))


@pytest.mark.parametrize(
    ("fault", "status"), [(OSError(errno.ENOSPC, "No space left on device"), 2), (KeyboardInterrupt(), 130)]
)
def test_a_full_disk_or_ctrl_c_keeps_what_was_saved(marks, monkeypatch, capsys, fault, status):
    arguments = [CHANNEL, "-a", MINE, "--set", "horizon=30", "--episodes", 8, "--out", "out"]
    save, saved = np.savez, []

    def save_three(file, **arrays):
        if len(saved) == 1 + 3:  # The list of files comes first.
            file.write(b"PK")
            raise fault
        saved.append(save(file, **arrays))

    with monkeypatch.context() as patch:
        patch.setattr(tasks, "TASK_SECONDS", 0)
        patch.setattr(np, "savez", save_three)
        assert command(*arguments) == status
    assert "same command" in capsys.readouterr().err and marks() == 4
    assert command(*arguments) == 0 and marks() == sample(3) + 5


def test_a_torn_piece_is_played_again(marks):
    whole = compare([MINE], out="out")
    for piece in Path("out/progress").rglob("*-*.npz"):
        content = piece.read_bytes()
        piece.write_bytes(content[:900] + b"\xff" * 8 + content[908:])
    assert_same(compare([MINE], out="out"), whole)
    assert marks() == 2 * 12


@pytest.mark.parametrize(
    "change", [{"seed": 1}, {"horizon": 31}, {"episodes": 5}, {"agents": ["random"]}, {}]
)
def test_a_changed_run_is_played_afresh_and_the_old_one_is_kept(marks, change):
    old = compare([MINE], out="out")
    if not change:
        Path("mine.py").write_text(AGENT_FILE.replace("payoff < self", "payoff > self"))
    options = {"agents": [MINE]} | change
    compare(**options, out="out")
    assert_same(rg.load_results("out"), compare(**options))
    assert_same(rg.load_results("out/earlier-1"), old)


@pytest.mark.parametrize(("first", "second"), [(Always(0), Always(1)), (Guesser(2), Guesser(3))])
def test_a_changed_object_is_not_served_from_old_results(tmp_path, first, second):
    compare({"x": first}, out=tmp_path)
    assert_same(compare({"x": second}, out=tmp_path), compare({"x": second}))


READERS = {
    "a file read in reset": "def reset(s, *given): super().reset(*given); s.level = np.loadtxt('level.txt')",
    "a file read when built": "def __init__(self): self.level = float(np.loadtxt('level.txt'))",
    "the environment": "def __init__(self): self.level = float(os.environ['LEVEL'])",
}


@pytest.mark.parametrize("source", READERS)
def test_whatever_changes_play_is_found_by_playing(marks, monkeypatch, source):
    Path("reader.py").write_text(
        f"import os, numpy as np, mine\nclass Reader(mine.Stay):\n  {READERS[source]}"
    )
    for level, played in [("0.5", 12), ("0.5", sample(12)), ("2", 1 + 12)]:
        Path("level.txt").write_text(level)
        monkeypatch.setenv("LEVEL", level)
        resumed = compare({"x": "reader.py:Reader"}, out="out")
        assert marks() == played
        assert_same(resumed, compare({"x": f"{MINE},level={level}"}))
        marks()
    assert_same(rg.load_results("out/earlier-1"), compare({"x": MINE}))


def test_an_edit_that_the_sample_would_miss_is_found_in_a_lazily_imported_file(marks):
    Path("late.py").write_text("import mine\nclass Late(mine.Stay):\n  def observe(self, *_): import rule")
    for edit, played in [("", 12), ("", sample(12)), ("RARE = 1", 12)]:
        Path("rule.py").write_text(edit)
        compare(["late.py:Late"], out="out")
        assert marks() == played + 1  # The import changes shared state, so one episode is played twice.


class Stamped(Always):
    def __init__(self, arm=0, rarely=0.0):
        self.arm, self.rarely, self.made, self.weights = arm, rarely, time.time(), np.zeros(3)

    def reset(self, problem, rng):
        with open(os.environ["MARKS"], "a") as marks:
            marks.write("." * (RARELY < 1))


RARELY = 0.0


@dataclass
class Config:
    rate: float


def test_an_objects_settings_weights_and_constants_count_and_its_other_attributes_do_not(marks, monkeypatch):
    def played(agent):
        compare([agent], out="out")
        return marks()

    assert [played(Stamped(1, rarely)) for rarely in (0.0, 0.0, 1e-9)] == [12, sample(12), 12]
    assert [played(Stamped(1, Config(rate))) for rate in (0.0, 0.0, 1e-9)] == [12, sample(12), 12]
    trained = Stamped(1)
    trained.weights[1] = 1e-9
    assert played(trained) == 12
    monkeypatch.setitem(globals(), "RARELY", 1e-9)
    assert played(trained) == 12


def test_an_edited_notebook_cell_counts(marks, monkeypatch):
    for edit, played in [("", 12), ("", sample(12)), ("# edited", 12)]:
        cell = AGENT_FILE + edit
        monkeypatch.setitem(linecache.cache, "<cell>", (len(cell), None, cell.splitlines(True), "<cell>"))
        exec(compile(cell, "<cell>", "exec"), namespace := {"__name__": "__main__"})
        compare([namespace["Stay"]()], out="out")
        assert marks() == played


SCRIPT = """
import os
import restless_gym as rg

RARE = [0.0]


def rarely():
    return RARE[0] > 1


class Mine(rg.Agent):
    chance = 0.0

    def reset(self, problem, rng):
        with open(os.environ["MARKS"], "a") as marks:
            marks.write(".")

    def act(self, obs):
        return int(rarely())


def main():
    results = rg.compare("RestlessChannel-v0", [Mine()], 12, env_kwargs={"horizon": 30}, out="out")


main()
"""


@pytest.mark.parametrize(
    ("old", "new", "played"),
    [
        ("import os", "# A comment moves every line.\nimport os", sample(12)),
        ('out="out")', 'out="out")\n    print(len(results.episodes))', sample(12)),
        ("[Mine()], 12", '[Mine(), "random"], 15', sample(12) + 3),
        ("def main", "class Another(Mine):\n    pass\n\n\ndef main", sample(12)),
        ("[0.0]", "[0.5]", 12),
        ("> 1", "> 2", 12),
        ("\nmain()", "\nMine.chance = 1e-9\nmain()", 12),
    ],
)
def test_only_what_an_agent_uses_of_its_script_counts(marks, monkeypatch, old, new, played):
    for text, expected in [(SCRIPT, 12), (SCRIPT.replace(old, new), played)]:
        (path := Path("script.py").resolve()).write_text(text)
        monkeypatch.setitem(sys.modules, "__main__", script := ModuleType("__main__"))
        script.__file__ = str(path)
        exec(compile(text, path, "exec"), vars(script))
        assert marks() == expected


def test_a_changed_process_is_found_although_the_arm_played_pays_the_same(tmp_path):
    class Fixed(rg.Process):
        means = np.zeros(2)

        def start(self, draws):
            return np.zeros((len(draws.keys), 1))

        def fill(self, state, draws, out):
            out[:] = 0, other

    for other in (1, 2):
        results = rg.compare(
            "Restless-v0", [Always()], 3, env_kwargs={"process": Fixed(), "shuffle": False}, out=tmp_path
        )
        assert (results.episodes["regret_hindsight"] == 2000 * other).all()


@pytest.mark.parametrize("kind", [RandomWalker, GlobalGuesser])
def test_a_batched_agent_resumes_to_the_bits_of_a_fresh_run(tmp_path, kind):
    for episodes in (10, 21, 5):
        assert_same(compare([kind()], episodes, out=tmp_path), compare([kind()], episodes))


def test_two_runs_on_one_folder_take_turns_and_both_are_kept(tmp_path):
    names = ["ucb1", "random", "thompson"]
    runs = [threading.Thread(target=compare, args=([name],), kwargs={"out": tmp_path}) for name in names]
    for run in runs:
        run.start()
    for run in runs:
        run.join()
    stored = [rg.load_results(path.parent).info.agents[0].label for path in tmp_path.rglob("results.json")]
    assert sorted(stored) == sorted(names)


def test_a_damaged_folder_is_refused_before_any_work_and_left_alone(marks):
    compare([MINE], out="out")
    Path("out/episodes.parquet").write_bytes(b"junk")
    before = {path: path.read_bytes() for path in Path("out").rglob("*.*")}
    with pytest.raises(rg.InputError, match=r"episodes\.parquet"):
        compare([MINE], 20, out="out")
    assert marks() == 12 and before == {path: path.read_bytes() for path in Path("out").rglob("*.*")}
