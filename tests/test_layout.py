"""Imports run one way, and light entry points stay light."""

import ast
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import restless_gym as rg

ROOT = Path(__file__).parents[1]
# Each part may import only those before it.
PARTS = [
    *(
        "errors",
        "limits",
        "checks",
        "distributions",
        "settings",
        "waiting",
        "jit",
        "data",
        "processes",
        "theory",
        "agents",
    ),
    *("simulator", "envs", "results", "report", "evaluation", "sb3", "cli", "__main__"),
]
# Results offers the report as its methods, and compare takes saved models.
UPWARD = {("results/results.py", "report"), ("evaluation/entrants.py", "sb3")}
PUBLIC = ("restless_gym", "restless_gym.theory", "restless_gym.processes", "restless_gym.jit.lanes")
HEAVY = {"numba", "scipy", "pandas", "matplotlib", "torch"}


def imports_in(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from ((node.module, alias.name) for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from ((alias.name, None) for alias in node.names)


def test_each_part_imports_only_those_above_it():
    for path in set((ROOT / "restless_gym").rglob("*.py")) - {ROOT / "restless_gym" / "__init__.py"}:
        part = path.relative_to(ROOT / "restless_gym").parts[0].removesuffix(".py")
        for module, name in imports_in(path):
            package, *inner = f"{module}.{name}".split(".")
            assert package != "restless_baselines", path
            assert package not in ("torch", "stable_baselines3", "sb3_contrib") or part == "sb3", path
            if package == "restless_gym" and (f"{part}/{path.name}", inner[0]) not in UPWARD:
                assert PARTS.index(inner[0]) <= PARTS.index(part), f"{path} imports {module}"


def test_baselines_use_only_public_names():
    for path in (ROOT / "baselines").rglob("*.py"):
        for module, name in imports_in(path):
            if module.split(".")[0] == "restless_gym":
                assert module in PUBLIC, f"{path} imports {module}"
                assert name is None or name in import_module(module).__all__, f"{path} imports {name}"


@pytest.mark.parametrize("package", PUBLIC)
def test_every_public_name_loads(package):
    module = import_module(package)
    assert all(getattr(module, name) is not None for name in module.__all__)


def loaded_by(code):
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))\n"
    run = subprocess.run([sys.executable, "-c", report + code], capture_output=True, text=True, check=True)
    return set(run.stderr.split()), run.stdout


@pytest.mark.parametrize("arguments", [["--help"], ["compare", "--help"], ["train", "--help"], ["list"]])
def test_help_and_list_load_nothing_heavy(arguments):
    modules, printed = loaded_by(f"from restless_gym.cli import main; main({arguments})")
    assert "restless_gym" in modules
    assert not modules & HEAVY
    if arguments == ["list"]:
        rows = dict(line.split(maxsplit=1) for line in printed.splitlines() if line.startswith(" "))
        assert {*rg.agent_names(), "RestlessGP-v0", "quick"} <= set(rows)


def test_a_first_step_loads_no_tables_figures_or_torch():
    modules, _ = loaded_by(
        "import gymnasium as g; e = g.make('restless_gym:RestlessGP-v0'); e.reset(); e.step(0)"
    )
    assert "numba" in modules
    assert not modules & {"pandas", "matplotlib", "torch", "scipy.stats"}


def test_only_jit_imports_the_insides_of_numba():
    for path in [*(ROOT / "restless_gym").rglob("*.py"), *(ROOT / "baselines").rglob("*.py")]:
        if path.parent.name != "jit":
            for module, name in imports_in(path):
                inside = f"{module}.{name}".startswith(
                    ("numba.core", "llvmlite", "numba.extending.intrinsic")
                )
                assert not inside, f"{path} imports {name} from {module}"
