import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from restless_gym import read_trace
from restless_gym.data import cells, text
from restless_gym.errors import InputError

GAPPY = "t,a,b,c\n3,,2.5,3.5\n1,1.1,NA,3.1\n2,1.2,2.2,3.2\n4,1.4,2.4,3.4\n"
RNG = np.random.default_rng(0)
LOG = pd.DataFrame({"t": range(50), "arm": RNG.integers(3, size=50), "paid": RNG.random(50)})


def refusal(tmp_path, content, name="table.csv", **keywords):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(InputError) as caught:
        read_trace(tmp_path / name, **keywords)
    assert "\n" not in str(caught.value)
    assert name in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        ("a,b\n", "no numbers"),
        ("date,a\n2024-01-01,1.5\n2024-01-02,0.5\n", "one arm, 'a'"),
        ("a\n1.5\n0.5\n2.5\n", "one arm, 'a'"),
        ("a,b\n1.5,2.5\n", "1 row"),
        ("a,b\n1.5,2\n\n0.5,down\n1,2\n", "row 4, column 'b' holds 'down'"),
        ("a,b\n1.5,2\n0.5,1\n1,down\n", "row 4, column 'b' holds 'down'"),
        ("a,b\n1.5,down\n0.5,1\n1,2\n", "row 2, column 'b' holds 'down'"),
        ("1.5,down\n0.5,1\n1,2\n", "row 1, column '2' holds 'down'"),
        ("a,b,c\n1,2,3 ms\n2,1,4 ms\n", "row 2, column 'c' holds '3 ms'"),
        ("a,b\n1.5,2\n-inf,1\n", "row 3, column 'a' holds -inf"),
        ("a,a\n1.5,2\n0.5,1\n", "2 columns are named 'a'"),
        (GAPPY, "row 3, column 'b' has no pay-off (2 gaps in all); set missing= to ffill"),
        ("t,a,b\n1,1.5,2\n2,1,1\n2,0.5,1\n3,1,2\n", "time 2 comes twice, in rows 3 and 4"),
        ("t,s,x\n1,A,1.5\n1,B,2\n2,A,1\n2,B,3\n2,B,4\n", "time 2 comes twice for 'B', in rows 5 and 6"),
        ("t,s,x\n1,A,1.5\n1,B,2\n2,A,1\n2,B,3\n3,A,4\n", "arm 'B' at time 3 has no pay-off"),
        ("t,s,x\n1,A,1.5\n1,B,2\n2,A,1\n2,B,3\n3,A,4\n3,b,1\n", "row 7 names the arm 'b'"),
        ("t,s,x,y\n1,A,1.5,1\n1,B,2,.5\n2,A,1,7\n2,B,3,1\n", "could be any of x, y"),
        ("date,a,b\n2024-01-01,1.5,2\n,1,1\n2024-01-03,0.5,1\n", "row 3 has no time"),
        ("date,a,b\n2024-02-28,1.5,2\n2024-02-30,1,1\n2024-03-01,0.5,1\n", "row 3, column 'date'"),
        (
            "date,a,b\n01/02/2024,1.5,2\n03/01/2024,1,1\n02/01/2024,0,1\n02/03/2024,0,1\n",
            "order of rows depends",
        ),
        ('a,b\n"1,234",2\n"2,500",1\n', "decimals or thousands"),
        ("a;b\n1.234;2\n987;1\n", "decimals or thousands"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "row 1 has 2 cells but the rows below have 4"),
        ("a,b,c\n1.5,2,3\n1,2\n4,5,6\n7,8,1\n", "row 3, column 'c' has no pay-off"),
        ('a,b,c\n1.5,2,3\n1,2,4\n4,"5,6\n7,8,1\n', "quotation mark in row 4"),
        ("site,2024-01-01,2024-01-02\nA,1.5,2\nB,2.5,1\n", "transpose"),
        (bytes(range(256)) * 4, "not text"),
    ],
)
def test_bad_table_gets_one_line_that_names_the_cause(tmp_path, content, cause):
    assert cause in refusal(tmp_path, content)


@pytest.mark.parametrize("name", ["table.xlsx", "table.parquet"])
def test_damaged_file_is_refused(tmp_path, name):
    assert "cannot be read" in refusal(tmp_path, "a,b\n1,2\n", name)


@pytest.mark.parametrize("missing", ["error", "ffill", "drop-rows", "drop-arms"])
@pytest.mark.parametrize(
    "log",
    [
        LOG,
        LOG.drop(columns="t"),
        LOG.assign(arm=LOG.arm.map("ABC".__getitem__)).rename(columns={"arm": "shown"}),
        LOG.rename(columns={"paid": "reward", "arm": "k"}).assign(propensity=RNG.random(50)),
        LOG.assign(propensity=RNG.random(50)),
        LOG.pivot(index="t", columns="arm", values="paid").add_prefix("arm ").reset_index(),
    ],
)
def test_log_of_the_played_arm_is_no_trace(tmp_path, log, missing):
    assert "log of the arm played" in refusal(tmp_path, log.to_csv(index=False), missing=missing)


@pytest.mark.parametrize(
    ("missing", "expected", "note"),
    [
        ("ffill", [[1.2, 2.2, 3.2], [1.2, 2.5, 3.5], [1.4, 2.4, 3.4]], "Dropped 1 leading row"),
        ("drop-rows", [[1.2, 2.2, 3.2], [1.4, 2.4, 3.4]], "Dropped 2 rows with gaps"),
    ],
)
def test_gaps_are_fixed_in_time_order_and_from_the_past(tmp_path, missing, expected, note):
    (tmp_path / "gaps.csv").write_text(GAPPY)
    trace = read_trace(tmp_path / "gaps.csv", missing=missing)
    assert_array_equal(trace, expected)
    assert note in " ".join(trace.attrs["notes"])


def test_drop_arms_names_them_and_must_leave_two(tmp_path):
    trace = read_trace(pd.DataFrame({"a": [1, 2], "b": [1, None], "c": [3, 1]}), missing="drop-arms")
    assert list(trace) == ["a", "c"]
    assert "Dropped 1 arm with gaps: b." in trace.attrs["notes"]
    assert "left with 1 arm" in refusal(tmp_path, GAPPY, missing="drop-arms")


@pytest.mark.parametrize(
    ("keywords", "fix"),
    [
        ({"missing": "fill"}, "'ffill'"),
        ({"columns": ["Cork", "Slgo"]}, "'Sligo'"),
        ({"time": "dat"}, "'date'"),
    ],
)
def test_mistyped_keyword_gets_the_nearest(keywords, fix):
    with pytest.raises(InputError, match=f"did you mean {fix}"):
        read_trace(pd.DataFrame({"date": [1, 2], "Cork": [1.5, 1], "Sligo": [0.5, 1]}), **keywords)


@pytest.mark.parametrize("data", [None, [1, 2, 3], [[1, 2], [3]], np.zeros((2, 2, 2)), "no such file.csv"])
def test_what_is_no_table_is_refused(data):
    with pytest.raises(InputError, match=r"give a file's path|no such file \("):
        read_trace(data)


def test_size_is_refused_before_anything_is_copied(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="past the limit"):
        read_trace(np.broadcast_to(0.5, (10**9, 20)))
    monkeypatch.setattr(cells, "MAX_ARMS", 3)
    assert "past the limit" in refusal(tmp_path, GAPPY)
    monkeypatch.undo()
    for module in (cells, text):
        monkeypatch.setattr(module, "MAX_CELLS", 10)
    assert "past the limit" in refusal(tmp_path, GAPPY)
