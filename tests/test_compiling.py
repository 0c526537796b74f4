import enum
import gc
import math
import os
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest
from numba.core.codegen import JITCodeLibrary

import restless_gym as rg
from restless_gym.jit.cache import cache_on_disk
from restless_gym.jit.compiling import compiled_again, for_types_of, source_and_options
from restless_gym.jit.frozen import thaw
from restless_gym.jit.vectors import multiply_add

CALLEE = "from restless_gym import inlined\n@inlined\ndef callee():\n    return {}\n"
CALLER = """
from restless_gym import compiled
from .callee import callee
@compiled
def caller():
    return callee()
"""
REPORT = "from restless_baselines.caller import caller; print(caller(), len(caller.stats.cache_hits))"
USERS_AGENT = """
import numpy as np, restless_gym as rg, config
class Fixed(rg.CompiledAgent):
    pair = rg.Pair(rg.inlined(lambda _, t, noise: config.ARM), rg.inlined(lambda _, t, arm, paid: None))
    def start(self, problem):
        return np.zeros(1)
agent, played = Fixed(), np.zeros(1, int)
agent.reset(rg.Problem(3, 1))
agent.play(np.zeros((1, 3)), np.arange(3), played)
print(agent.act(), *played)
"""


def printed(folder, code=REPORT, **variables):
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    command = [sys.executable, "-B", "-c", code]
    run = subprocess.run(command, cwd=folder, env=inherited | variables, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return run.stdout.split()


def stand_in_package(folder, value):
    """A package under the name of one of ours, whose code is therefore cached."""
    package = folder / "restless_baselines"
    if not package.exists():
        package.mkdir()
        (package / "__init__.py").touch()
        (package / "caller.py").write_text(CALLER)
    (package / "callee.py").write_text(CALLEE.format(value))
    return package


def test_the_cache_is_hit_until_a_callee_in_another_file_changes(tmp_path):
    stand_in_package(tmp_path, 1)
    assert printed(tmp_path) == ["1", "0"]
    assert printed(tmp_path) == ["1", "1"]
    stand_in_package(tmp_path, 2)
    assert printed(tmp_path) == ["2", "0"]


def test_cached_code_loads_without_what_only_compiling_needs(tmp_path):
    stand_in_package(tmp_path, 1)
    code = REPORT + "; import sys; print('numba.np.arraymath' in sys.modules)"
    assert printed(tmp_path, code) == ["1", "0", "True"]
    assert printed(tmp_path, code) == ["1", "1", "False"]


def test_code_runs_with_nowhere_to_write(tmp_path):
    # A file where each cache folder should be stops even root, whom permissions do not.
    blocked = stand_in_package(tmp_path, 3) / "__pycache__"
    blocked.touch()
    assert printed(tmp_path, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == ["3", "0"]
    assert not list(tmp_path.rglob("*.nbi"))


def test_a_users_pair_follows_a_constant_edited_in_another_file(tmp_path):
    (tmp_path / "mine.py").write_text(USERS_AGENT)
    for arm in ("1", "2"):
        (tmp_path / "config.py").write_text(f"ARM = {arm}")
        assert printed(tmp_path, "import mine") == [arm, arm]


@pytest.mark.parametrize(
    ("definition", "expression"),
    [
        ("K = {}", "[K for _ in range(1)][0]"),
        ("K = {}", "(lambda: K)()"),
        ("rounded = (0, np.floor, np.ceil)[{}]", "rounded(1.5)"),
        ("helper = numba.extending.register_jitable(lambda: {})", "helper()"),
        ("MODE = enum.IntEnum('Mode', 'A B')({})", "MODE.value"),
    ],
)
def test_whatever_a_notebook_defines_again_is_compiled_again(definition, expression):
    notebook = {"__name__": "notebook", "enum": enum, "np": np, "numba": numba, "rg": rg}
    exec(f"{definition.format(1)}\nread = rg.compiled(lambda: {expression})", notebook)
    assert notebook["read"]() == 1
    exec(definition.format(2), notebook)
    thaw()
    assert notebook["read"]() == 2


def test_an_agent_driven_by_hand_is_compiled_again_only_for_a_global_that_it_reads():
    notebook = {"__name__": "notebook", "rg": rg, "ARM": 1, "size": 0}
    exec("choose = rg.inlined(lambda state, t, noise: ARM * state.size)", notebook)

    class Fixed(rg.CompiledAgent):
        pair = rg.Pair(notebook["choose"], rg.inlined(lambda state, t, arm, paid: None))

        def start(self, problem):
            return np.zeros(1)

    agent = Fixed()
    for notebook["ARM"] in (1, 2):
        agent.reset(rg.Problem(3, 1))
        assert agent.act() == notebook["ARM"]
    notebook["size"] = 1
    agent.reset(rg.Problem(3, 1))
    assert notebook["choose"].signatures


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_cache_cut_short_is_rebuilt(tmp_path, suffix):
    stand_in_package(tmp_path, 4)
    printed(tmp_path)
    for path in tmp_path.rglob(f"*.{suffix}"):
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert printed(tmp_path) == ["4", "0"]
    assert printed(tmp_path) == ["4", "1"]


def doubled(x):
    return 2 * x


def freshly_cached():
    dispatcher = numba.njit(doubled)
    cache_on_disk(dispatcher)
    return dispatcher


def test_cached_code_for_other_types_is_not_run(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    first = freshly_cached()
    assert (first(1), first(0.25)) == (2, 0.5)
    for_integers, for_floats = sorted(tmp_path.rglob("*.nbc"))
    for_floats.write_bytes(for_integers.read_bytes())
    assert freshly_cached()(0.25) == 0.5


def test_code_runs_when_its_cache_cannot_be_saved(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    dispatcher = freshly_cached()
    folder = Path(dispatcher.stats.cache_path)
    folder.rmdir()
    folder.touch()
    assert dispatcher(3) == 6


def test_a_function_is_compiled_again_with_its_options():
    divide = compiled_again(*source_and_options(rg.compiled(lambda x: 1 / x)))
    assert divide(0.0) == math.inf


def test_without_the_compiler_an_env_says_why_it_cannot_run(tmp_path):
    code = """
import gymnasium as gym, restless_gym as rg
rg.load_results
try:
    gym.make("RestlessGP-v0").reset()
except rg.InputError as refusal:
    print(refusal)
"""
    assert printed(tmp_path, code, NUMBA_DISABLE_JIT="1")[0] == "NUMBA_DISABLE_JIT"


def test_multiply_add_rounds_once():
    near_one = 1 + 2.0**-30
    fused = rg.compiled(lambda x: multiply_add(x, x, -(x * x)))
    assert fused(near_one) == 2.0**-60


def test_inlined_code_counts_no_references():
    with pytest.raises(Exception, match="NRT"):
        rg.inlined(lambda: np.zeros(1))()


def test_a_users_compiled_function_may_allocate_inside_our_loop():
    allocating = rg.compiled(lambda: np.ones(3).size)
    assert rg.inlined(lambda: allocating())() == 3


def test_a_helper_gets_no_machine_code_until_python_calls_it():
    helper = rg.inlined(lambda x: x + 1)
    assert rg.compiled(lambda x: 2 * helper(x))(1) == 4
    assert not helper.signatures
    (code,) = numba.typeof(helper).dispatcher.overloads.values()
    assert not code.library.get_pointer_to_function(code.fndesc.llvm_func_name)
    assert helper(1) == 2


def test_a_remembered_operator_still_follows_each_functions_error_model():
    assert rg.compiled(lambda x, y: x / y)(1.0, 0.0) == math.inf
    strict = numba.njit(error_model="python")(lambda x, y: x / y)
    with pytest.raises(ZeroDivisionError):
        rg.compiled(lambda x, y: strict(x, y))(1.0, 0.0)


def test_a_helper_can_print(capsys):
    helper = rg.inlined(lambda values: print(values[0], values.shape))
    rg.inlined(lambda values: helper(values))(np.ones(1))
    assert capsys.readouterr().out == "1.0 (1,)\n"


def test_compiling_leaves_numba_and_the_garbage_collector_as_they_were():
    with pytest.raises(numba.TypingError):
        rg.compiled(lambda: object())()
    assert gc.isenabled()
    assert numba.types.Function.get_call_type.__module__.startswith("numba")
    assert "ret" in numba.cfunc("int64(int64)")(doubled).inspect_llvm()
    assert type(numba.njit("int64(int64)")(doubled).overloads[numba.int64,].library) is JITCodeLibrary


# numba gives the code of min and of max one name, and tells them apart by a count within the process.
HELPERS = """
import numba, numpy as np
from restless_gym import compiled
@compiled
def low(values, more): return min(values) + more
@compiled
def high(values, more): return max(values) + more
@compiled
def first(values): return low(values, 0)
@compiled
def second(values): return high(values, 0)
@compiled
def both(values): return low(values, 0), high(values, 0), low(values, 10)
"""


def test_helpers_cached_by_separate_processes_work_together(tmp_path):
    (stand_in_package(tmp_path, 0) / "helpers.py").write_text(HELPERS)
    start = "from restless_baselines.helpers import *; values = np.arange(1, 3); "
    assert printed(tmp_path, start + "print(first(values))") == ["1"]
    assert printed(tmp_path, start + "print(second(values))") == ["2"]
    misses = "len(numba.typeof(low).dispatcher.stats.cache_misses)"
    assert printed(tmp_path, start + f"print(*both(values), {misses})") == ["1", "2", "11", "0"]


def test_machine_code_that_trusts_its_types_is_found_by_dtype_and_layout():
    last = rg.compiled(lambda parts: parts[0][-1])
    for values in (np.arange(6.0), np.arange(6), np.arange(6.0)[::2], np.arange(6.0)):
        assert for_types_of(last, (values, 1))((values, 1)) == values[-1]
