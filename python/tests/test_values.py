"""Each value crosses rightly, or is refused. What goes in is judged by netrig code, not by the way back."""

import datetime
import decimal
from collections import namedtuple
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal, assert_series_equal

import netrig
from netrig import Labelled, Session

NAN = float("nan")
GRID = np.arange(6).reshape(2, 3)
Point = namedtuple("Point", "x y")
ROWS = "[[0, 1, 2], [3, 4, 5]]"
WORDS = pd.Series(["a", "bb", None, "c"], dtype="string[pyarrow]")
TEXT_TYPES = [object, str, "string[python]", "string[pyarrow]", "category", "large_string[pyarrow]"]


@pytest.fixture(params=["python", "pyarrow"])
def each_storage(request: pytest.FixtureRequest) -> Iterator[None]:
    with pd.option_context("mode.string_storage", request.param):
        yield


def seen(value: object) -> str:
    """The value as a script would write it."""
    return str(netrig.run('param x = none; "{[x, none]}"', {"x": value})[1 : -len(", none]")])


PASSED: list[tuple[object, str]] = [
    (None, "none"),
    (True, "true"),
    (np.True_, "true"),
    (np.int8(-3), "-3"),
    (np.array(2.5), "2.5"),
    (pd.NA, "NaN"),
    ("{x} é", '"{x} é"'),
    (np.str_("a"), '"a"'),
    ([], "[]"),
    (range(1, 4), "[1, 2, 3]"),
    ((1, 2.5), "[1, 2.5]"),
    ([True, False], "[true, false]"),
    ([True, 2, "a", None], '[true, 2, "a", none]'),
    ([[1], [2, 3]], "[[1], [2, 3]]"),
    ({"a": 1, "b": {"c": ["x"]}}, '{ a: 1, b: { c: ["x"] } }'),
    (Point(1, 2), "{ x: 1, y: 2 }"),
    *[(GRID.astype(dtype), ROWS) for dtype in ["u1", "i4", "u8", "f2", "f4", ">f8", ">i4", "g", "O"]],
    (np.asfortranarray(GRID, dtype=float), ROWS),
    (GRID.astype(float).T, "[[0, 3], [1, 4], [2, 5]]"),
    (GRID.astype(float)[::-1, ::2], "[[3, 5], [0, 2]]"),
    (np.broadcast_to(7.0, (2, 2)), "[[7, 7], [7, 7]]"),
    (np.frombuffer(b"\0" + np.array([1.0, 2.0]).tobytes(), offset=1), "[1, 2]"),
    (GRID > 3, "[[false, false, false], [false, true, true]]"),
    (np.ma.masked_array([1, 2**60 + 1], [False, True]), "[1, NaN]"),
    (np.ma.masked_array(GRID.T, GRID.T == 1), "[[0, 3], [NaN, 4], [2, 5]]"),
    (np.ma.masked, "NaN"),
    (np.array(["a", "b", "c"])[::-2], '["c", "a"]'),
    (np.ma.masked_array(["a", "b"], [False, True]), '["a", ""]'),
    (np.array([["a", "b"]]), '[["a", "b"]]'),
    (pd.Series([5, 6, 7]).iloc[[2, 0]], "[7, 5]"),
    (pd.Series([1, None], dtype="Int64"), "[1, NaN]"),
    (pd.Series([1, None], dtype="int64[pyarrow]"), "[1, NaN]"),
    (pd.Series([0.5, None], dtype="Float32"), "[0.5, NaN]"),
    (pd.Series([True, False], dtype="boolean"), "[true, false]"),
    (pd.Series([True, None], dtype="boolean"), "[1, NaN]"),
    (pd.Series([True, None], dtype="bool[pyarrow]"), "[1, NaN]"),
    (pd.Series([1, None, pd.NA], dtype=object), "[1, NaN, NaN]"),
    (pd.Series([0, 4, 0], dtype="Sparse[int]"), "[0, 4, 0]"),
    (pd.Categorical([40, 10, None]), "[40, 10, NaN]"),
    (pd.Categorical([True, False]), "[true, false]"),
    (pd.Categorical([None]), "[NaN]"),
    (pd.Categorical(["b", "a"], categories=["z", "a", "b"]), '["b", "a"]'),
    (pd.cut([1, 3], [0, 2, 4]), '["(0, 2]", "(2, 4]"]'),
    (WORDS.iloc[1:], '["bb", "", "c"]'),
    (WORDS.iloc[3:], '["c"]'),
    (pd.concat([WORDS.iloc[3:], WORDS.iloc[1:2]]), '["c", "bb"]'),
    (pd.Series([None], dtype="string[pyarrow]"), '[""]'),
    (pd.Index(["a", "b"]), '["a", "b"]'),
]


@pytest.mark.parametrize(("value", "written"), PASSED)
def test_a_script_sees_what_was_passed(value: object, written: str) -> None:
    assert seen(value) == written


@pytest.mark.parametrize("dtype", TEXT_TYPES)
@pytest.mark.usefixtures("each_storage")
def test_text_is_kept_whole_and_missing_text_is_empty(session: Session, dtype: Any) -> None:
    words = ["a\0b", "c\0", "1", None, "naïve 🧠", "1"]
    session["t"] = pd.DataFrame({"word": pd.Series(words, dtype=dtype)})
    assert session.run("t.word") == [word or "" for word in words]
    assert session["t"]["word"].isna().tolist() == [word is None for word in words]


@pytest.mark.usefixtures("each_storage")
def test_more_texts_than_are_remembered(session: Session) -> None:
    words = [f"w{i}" if i % 7 else None for i in np.random.default_rng(1).integers(0, 50_000, 100_000)]
    for dtype in ["object", "string[pyarrow]", "category"]:
        session["t"] = pd.DataFrame({"word": pd.Series(words, dtype=dtype)})
        assert session["t"]["word"].fillna("").tolist() == [word or "" for word in words]


def test_random_views_keep_their_shape_and_bits(session: Session) -> None:
    random = np.random.default_rng(1)
    for _ in range(200):
        shape = random.integers(0, 5, random.integers(1, 5))
        array = random.integers(0, 2**64, shape, dtype=np.uint64).view(float)
        view = array[tuple(slice(None, None, random.choice([-2, -1, 1, 2])) for _ in shape)]
        view = view.transpose(random.permutation(len(shape)))
        session["x"] = view
        assert session.run("shape(x)").tolist() == list(view.shape)
        assert session["x"].tobytes() == view.tobytes()


def test_numbers_are_exact(session: Session) -> None:
    session["x"] = [np.float32(0.1), 2**53, -(2**62)]
    assert session["x"].tolist() == [13421773 / 2**27, 2**53, -(2**62)]


def test_values_are_copies(session: Session) -> None:
    mine = np.ones(3)
    session["x"] = mine
    mine[0] = session["x"][1] = 5
    assert session.run("sum(x)") == 3


def cycle() -> list[object]:
    items: list[object] = []
    items.append(items)
    return items


BIG = 2**53 + 1


@pytest.mark.parametrize(
    ("value", "error", "message"),
    [
        *[
            (value, ValueError, "9007199254740993 is too large")
            for value in [
                BIG,
                [1, BIG],
                [0.5, BIG],
                np.int64(BIG),
                np.array([1, -BIG]),
                np.array([BIG], dtype=object),
                pd.Series([BIG, None], dtype="Int64"),
                pd.Series([BIG, None], dtype="int64[pyarrow]"),
                pd.Series([BIG], dtype="Sparse[int]"),
                pd.Categorical.from_codes([0, -1], pd.Index([BIG])),
                netrig.matrix(pd.DataFrame({"a": [0.5], "b": [BIG]})),
            ]
        ],
        (np.array([2**64 - 1], dtype=np.uint64), ValueError, "too large"),
        ([10**400], ValueError, "too large"),
        (pd.DataFrame({"id": [BIG]}), ValueError, "in `x`: in `id`: 9007"),
        (np.array([1j]), TypeError, "complex128"),
        (np.timedelta64(1, "ns"), TypeError, "timedelta64"),
        (np.array([np.timedelta64(1, "ns"), None], dtype=object), TypeError, "timedelta64"),
        (pd.DataFrame({"day": pd.to_datetime(["2020-01-01"])}), TypeError, "`day`.*datetime64"),
        (pd.Series(pd.to_datetime(["2020-01-01"], utc=True)), TypeError, "datetime64"),
        (pd.Categorical(pd.to_datetime(["2020-01-01"])), TypeError, "datetime64"),
        (np.zeros(1, dtype=[("a", float)]), TypeError, "no counterpart"),
        (datetime.date(2020, 1, 1), TypeError, "date"),
        (decimal.Decimal(1), TypeError, "Decimal"),
        ({1, 2}, TypeError, "set"),
        (b"a", TypeError, "bytes"),
        (["\ud800"], ValueError, "surrogate"),
        ({1: 2}, TypeError, "named by text"),
        (cycle(), ValueError, "holds itself|nested"),
        (np.broadcast_to(0.0, (10**6, 10**6)), ValueError, "too large"),
        (pd.Series([1, 2], index=["a", "a"]), ValueError, "'a' occurs twice"),
        (pd.Series([1], index=[None]), TypeError, "cannot be a label"),
        (pd.Series(["x"], index=["a"]), ValueError, "only numbers"),
        (pd.Series([1], index=pd.MultiIndex.from_tuples([(1, 2)])), TypeError, "reset_index"),
        ([pd.Series({"a": 1, "b": 2}), pd.Series({"b": 2, "a": 1})], ValueError, "labels of these arrays differ"),
        (Labelled([1, 2], [["a"]]), ValueError, "do not fit"),
        (Labelled([1, 2], ["ab"]), TypeError, "list of labels"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), ValueError, "two columns named `a`"),
        (pd.DataFrame({("a", "b"): [1]}), TypeError, "column's name"),
        (pd.DataFrame(index=range(3)), ValueError, "without columns"),
    ],
    ids=lambda argument: argument if isinstance(argument, str) else type(argument).__name__,
)
def test_what_cannot_cross_is_refused(session: Session, value: object, error: type[Exception], message: str) -> None:
    with pytest.raises(error, match=message):
        session["x"] = value
    assert "x" not in session


@pytest.mark.skipif(np.finfo(np.longdouble).nmant <= 52, reason="a long double is a double here")
def test_a_long_double_is_not_rounded(session: Session) -> None:
    with pytest.raises(ValueError, match="exactly"):
        session["x"] = np.longdouble(1) / 3


def test_labels_go_in(session: Session) -> None:
    session["v"] = pd.Series({"n": 1, "h": 2})
    session["means"] = pd.DataFrame({"load": [4, 1], "rt": [570, 420]}).groupby("load")["rt"].mean()
    session["w"] = netrig.matrix(pd.DataFrame({"n": [1, 2], "h": [3.5, 4.5]}, index=["left", "up"]))
    session["cube"] = Labelled(np.arange(4).reshape(1, 2, 2), [None, None, ["a", "b"]])
    assert session.run('[v["h"], means["4"], w["up", "h"], cube[1, 2, "a"]]').tolist() == [2, 570, 4.5, 2]
    with pytest.raises(netrig.Error, match="labels of these arrays differ"):
        session.run("v + means")


def test_labels_come_out(session: Session) -> None:
    assert_series_equal(session.run('label([1, 2], ["n", "h"]) > 1'), pd.Series({"n": False, "h": True}))
    session.run('let w = label([[1, 2], [3, 4]], ["left", "up"], ["n", "h"])')
    assert_frame_equal(session["w"], pd.DataFrame({"n": [1.0, 3], "h": [2.0, 4]}, index=["left", "up"]))
    assert session.run('label([[1, 2]], columns: ["n", "h"])').loc[0, "h"] == 2
    cube = session.run("[w, w * 2]")
    assert (cube.labels, cube.values[1, 1, 0]) == ([None, ["left", "up"], ["n", "h"]], 6)


@pytest.mark.usefixtures("each_storage")
def test_a_table_comes_back_as_it_went(session: Session) -> None:
    frame = pd.DataFrame({"word": ["red", "blue"], "rt (s)": [0.5, NAN], "correct": [True, False]})
    for rows in [frame, frame.head(1), frame.head(0), pd.DataFrame()]:
        session["t"] = rows
        assert session.run("len(t)") == len(rows)
        assert_frame_equal(session["t"], rows, check_column_type=False)


def test_an_index_that_means_something_becomes_columns() -> None:
    frame = pd.DataFrame({"who": ["a", "b"], "load": [1, 4], "rt": [3, 2]})
    assert seen(frame.set_index(["who", "load"])) == seen(frame.set_index("who")) == seen(frame)
    assert seen(frame[["rt"]].sort_values("rt")) == "table({ rt: [2, 3] })"
    assert seen(pd.DataFrame([[1]], index=["first"])) == 'table({ row: ["first"], 0: [1] })'


def test_columns_of_arrays(session: Session) -> None:
    session["t"] = pd.DataFrame({"x": list(GRID), "out": [pd.Series({"n": 1, "h": i}) for i in [2, 3]]})
    assert session.run('[t.x[2, 1], t.out[2, "h"]]').tolist() == [3, 3]
    assert session["t"].iloc[1].to_dict() == {"x_1": 3, "x_2": 4, "x_3": 5, "out_n": 1, "out_h": 3}
    table = session.run(f"table({{ ragged: [[1], [2, 3]], w: [{ROWS}, {ROWS}], some: [1, none] }})")
    assert_array_equal(table["ragged"][1], [2, 3])
    assert_array_equal(table["w"][1], GRID)
    assert_array_equal(table["some"], [1, NAN])
    with pytest.raises(ValueError, match="two columns named `x_1`"):
        session.run("table({ x: [[1]], x_1: [2] })")


def test_other_values_come_out(session: Session) -> None:
    assert session.run('{ a: [1, "b", none], c: { d: true } }') == {"a": [1, "b", None], "c": {"d": True}}
    assert session.run("zeros(0, 3)").shape == (0, 3)
    assert session.run("pairs([[0, 1]], [[1]])")["input"].tolist() == [[0, 1]]
    swept = session.run("sweep s in [min_plus, min_plus] { inner([1, 2], [5, 3], s) }")
    assert swept.groupby("s")["value"].sum().rename(str).to_dict() == {"min_plus": 10}


def test_a_network_stays_in_its_session(session: Session) -> None:
    net = session.run("network pair { input eye: 2 }; pair()")
    assert "eye" in repr(net)
    with pytest.raises(TypeError, match="a network .* cannot be passed in"):
        session["net"] = net
