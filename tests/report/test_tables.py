import csv
import io
import json
import re
import shutil
import subprocess

import numpy as np
import pytest
from markdown_it import MarkdownIt

from restless_gym.errors import InputError
from restless_gym.report.layout import one_line
from restless_gym.results.records import Failure, Skipped
from tests.results.samples import AWKWARD, ladder, outcome, results_of, study

SHOWN = [one_line(label) for label in AWKWARD]


@pytest.fixture(scope="module")
def awkward():
    return ladder(AWKWARD, envs=AWKWARD[:4])


@pytest.mark.parametrize("scale", [1e-9, 1, 1e4, 1e9])
def test_text_fits_80_columns_and_its_numbers_are_right(scale):
    labels = ["d-ucb,memory=64,width=0.15,tuned", "sweep-commit,m=best"]
    results = ladder(labels, scale=scale)
    lines = repr(results).splitlines()
    assert max(map(len, lines)) <= 80
    for row in results.summary().itertuples():
        text = " ".join(line for line in lines if row.agent in line)
        regret, best_mean, score = np.array(re.findall(r"(\S+) ± +(\S+)", text), dtype=float)
        regret, best_mean = 100 * regret, 100 * best_mean  # An episode has 100 steps.
        margin = row.regret_hindsight_high - row.regret_hindsight
        assert margin <= regret[1] <= 1.3 * margin
        assert [regret[0], best_mean[0]] == pytest.approx(
            [row.regret_hindsight, row.regret_best_mean], abs=margin / 5
        )
        assert score[0] == pytest.approx(row.score, abs=0.001)


def test_a_label_wider_than_the_terminal_is_kept_whole():
    assert repr(ladder(["x" * 100, "y"])).count("x" * 100) >= 2


def test_notes_say_what_a_reader_must_know():
    text = repr(
        ladder(
            episodes=5,
            env_fields={"first": {"independent": False}},
            agent_fields={
                "good": {"tuned": True, "settings": {"memory": 64}},
                "fair": {"notes": ["sampled"]},
            },
            skipped=[Skipped(env="first", agent="whittle", reason="needs two states")],
            failures=[Failure(env="first", agent="mine", episode=3, error="KeyError: 1", traceback="...")],
        )
    )
    for note in ("Too few episodes", "tuned to memory=64", "fair: sampled", "whittle", "mine, in episode 3"):
        assert note in text
    assert "Best" not in text


def test_csv_keeps_every_digit_and_runs_no_formula(awkward):
    text = awkward.table("csv")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [row["agent"] for row in rows[:4]] == ["<b>x</b>", "'=1+1", "a|b", "50% a_b & $c$"]
    assert not any(row[name].startswith("=") for row in rows for name in row)
    assert [float(row["score"]) for row in rows] == [*awkward.summary()["score"], *awkward.overall()["score"]]


def test_json_is_strict_and_keeps_labels(awkward):
    assert {row["agent"] for row in json.loads(awkward.table("json"))["summary"]} == set(AWKWARD)
    (row,) = json.loads(results_of(outcome("e", "a", [5])).table("json"))["summary"]
    assert (row["regret_hindsight"], row["regret_hindsight_low"]) == (5, None)


@pytest.mark.parametrize("format", ["markdown", "suite-markdown"])
def test_markdown_renders_labels_as_text(awkward, format):
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(awkward.table(format))
    inline = [token.children for token in tokens if token.type == "inline"]
    marked = [children for children in inline if {child.type for child in children} != {"text"}]
    assert all(re.fullmatch(r"[\d.]+ ± [\d.]+", "".join(child.content for child in cell)) for cell in marked)
    assert set(SHOWN) <= {children[0].content for children in inline}


def test_latex_escapes_labels(awkward):
    latex = awkward.table("latex")
    for escaped in (r"\textless{}b\textgreater{}x", r"a\textbar{}b", r"50\% a\_b \& \$c\$"):
        assert escaped in latex


needs_latex = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs LaTeX and Poppler"
)


def typeset(body, folder):
    document = (
        r"\documentclass{article}\usepackage{booktabs}\begin{document}" + f"\n{body}" + r"\end{document}"
    )
    (folder / "paper.tex").write_text(document, encoding="utf-8")
    subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], cwd=folder, check=True, capture_output=True)
    return subprocess.check_output(["pdftotext", "-layout", folder / "paper.pdf", "-"], text=True)


@needs_latex
@pytest.mark.parametrize("format", ["latex", "suite-latex"])
def test_latex_compiles_and_shows_labels(awkward, tmp_path, format):
    text = typeset(awkward.table(format) + ladder(["ε-greedy", "café"], scale=1e-9).table(format), tmp_path)
    assert all(label in text for label in ("<b>x</b>", "=1+1", "a|b", "& $c$"))


def test_a_mistyped_format_gets_the_nearest(awkward):
    with pytest.raises(InputError, match="did you mean 'latex'"):
        awkward.table("tex")


def test_a_rank_that_is_out_of_order_is_marked_and_explained():
    steady = np.linspace(9, 11, 30)
    wild = np.append(steady[1:], 3000)
    text = repr(
        results_of(outcome("e", "a", steady), outcome("e", "b", steady * 2), outcome("e", "wild", wild))
    )
    assert re.findall(r"^ +(\S+)  (\w+)", text, re.MULTILINE)[-3:] == [("1", "a"), ("2", "b"), ("*1", "wild")]
    assert "No winner" in text
    assert "to be shown better: wild" in " ".join(text.split())


def test_tables_mark_the_papers_algorithms_and_give_each_run():
    results = study()
    text = results.table("markdown")
    assert "| sweep-commit † |" in text
    assert "sweep-commit (Algorithm 2)" in text
    listed = re.findall("ppo, bound regret per step in each run: (.*)", text)[0].split(", ")
    own = results.runs().query("env == 'reactive' and agent == 'ppo'")["regret"]
    assert list(map(float, listed)) == pytest.approx(list(own), abs=0.0005)


def test_the_suite_table_marks_the_best_and_the_unbeaten():
    wobble = np.resize([-5.0, 5.0], 30)
    regrets = {"a": 10 + wobble, "b": 11 - wobble, "c": 30 + wobble}
    results = results_of(
        *(outcome("x", agent, regret) for agent, regret in regrets.items()),
        outcome("y", "c", 10 + wobble),
        outcome("y", "a", 40 + wobble),
        env_fields={"y": {"horizon": 50}},
    )
    assert [line for line in results.table("suite-markdown").splitlines() if "±" in line][:3] == [
        "| c | 0.300 ± 0.019 | **0.200** ± 0.038 |",
        "| a | **0.100** ± 0.019 | 0.800 ± 0.038 |",
        "| b | *0.110* ± 0.019 | - |",
    ]
    assert re.findall(r"\\mathbf{(.*?)}", results.table("suite-latex")) == ["0.200", "0.100"]


@needs_latex
@pytest.mark.parametrize(("agents", "envs", "scale"), [(30, 25, 1), (50, 3, 1e-9)])
def test_a_large_suite_table_fits_its_pages_and_loses_no_cell(tmp_path, agents, envs, scale):
    labels = [f"sweep-commit,m={number}" for number in range(agents)]
    results = ladder(
        labels, [f"Channel, autocorrelation=0.{n}" for n in range(envs)], episodes=1, scale=scale
    )
    text = typeset(results.table("suite-latex"), tmp_path)
    assert not re.search("Overfull|too large", (tmp_path / "paper.log").read_text(errors="replace"))
    assert len(re.findall(r" \d\.\d+", text)) == agents * envs
    assert set(re.findall(r"Table \d+", text)) == {"Table 1"}
