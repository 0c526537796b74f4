import threading

import pytest

import restless_gym as rg
from restless_gym import waiting as module
from restless_gym.evaluation import progress
from restless_gym.waiting import waiting


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(module, "QUIET_SECONDS", 0.015)
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0.015)
    monkeypatch.setattr(module._latest, "wait", None)


def until(happened):
    for _ in range(5000):
        if happened():
            return
        threading.Event().wait(0.002)
    pytest.fail("nothing was said")


def test_the_innermost_work_is_named_once(impatient, caplog):
    with waiting("reading"):
        for _ in range(2):
            with waiting("fitting"):
                until(lambda: "restless-gym is fitting." in caplog.messages)
        until(lambda: "restless-gym is reading." in caplog.messages)
    assert len(caplog.messages) == 2


def test_a_long_wait_speaks_although_the_one_just_before_it_said_the_same(impatient, caplog):
    for count in (1, 2):
        with waiting("reading"):
            until(lambda count=count: len(caplog.messages) == count)


def test_quick_work_says_nothing_and_leaves_no_thread(monkeypatch, caplog):
    monkeypatch.setattr(module, "QUIET_SECONDS", 1000)
    threads = set(threading.enumerate())
    with pytest.raises(KeyError), waiting("reading"):
        raise KeyError
    assert set(threading.enumerate()) <= threads
    assert not caplog.messages


def test_silence_covers_the_work_within(impatient, caplog):
    with waiting("reading"):
        until(lambda: caplog.messages)
        with waiting(None), waiting("fitting"):
            threading.Event().wait(0.1)
    assert caplog.messages == ["restless-gym is reading."]


def test_compiling_says_so(impatient, caplog):
    def is_said():
        rg.compiled(lambda x: x + 1)(1)
        return "restless-gym is compiling." in caplog.messages

    until(is_said)


def test_a_slow_episode_shows_progress_before_it_ends(impatient, capsys):
    class Slow(rg.Agent):
        def act(self, obs):
            until(lambda: "0 of 1 episodes: Slow on RestlessChannel-v0" in capsys.readouterr().err)
            return 0

    results = rg.compare("RestlessChannel-v0", [Slow], 1, env_kwargs={"horizon": 1})
    assert not results.info.failures
