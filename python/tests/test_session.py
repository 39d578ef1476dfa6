"""Running scripts: names, parameters, seeds, errors and output."""

import contextlib
import io
import pickle
import subprocess
import sys
import warnings
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pytest

import netrig
from netrig import Session

BOUNDED_FIT = "let found = fit(fn(p) => p.x, { x: 1 }, bounds: { x: [0, 2] })"


def test_names_outlive_a_run(session: Session) -> None:
    session.run("let x = 2; fn times(y) { x * y }")
    session["x"] = 5
    assert session.run("times(3)") == 15
    assert session.names() == ["times", "x"]
    with pytest.raises(KeyError):
        session["y"]


@pytest.mark.parametrize("name", ["", "a b", "if", "1x", "x = 1; let y", "x # "])
def test_a_name_must_be_one_that_scripts_can_use(session: Session, name: str) -> None:
    with pytest.raises(ValueError, match="not a name"):
        session[name] = 1


@pytest.mark.parametrize("name", ["input", "seed", "_x", "é1"])
def test_a_word_that_is_only_sometimes_special_is_a_name(session: Session, name: str) -> None:
    session[name] = 2
    assert session.run(f"1 + {name}") == 3


def test_a_library_name_can_be_declared_again_as_in_the_repl(session: Session) -> None:
    session.run("fn spread(x) { sd(x) }")
    session.run("fn sd(x) { 7 }")
    assert session.run("spread([1, 2])") == 7


def test_params_are_values_and_never_code(session: Session) -> None:
    code = "param a = 1; param b = a + 1; [a, b]"
    assert session.run(code, {"a": 10}).tolist() == [10, 11]
    assert session.run(code, {"b": 'fail("{a}")'}) == [1, 'fail("{a}")']
    assert session.run(code).tolist() == [1, 2]
    assert session.names() == ["a", "b"]
    with pytest.raises(netrig.Error, match="no `param rat`(.|\n)*did you mean `rate`"):
        session.run("param rate = 1", {"rat": 2})


def test_a_file_finds_its_neighbours(tmp_path: Path) -> None:
    (tmp_path / "times.csv").write_text("rt\n1\n3\n")
    (tmp_path / "model.net").write_text('param by = 1\nby * mean(read_table("times.csv").rt)')
    assert netrig.run_file(tmp_path / "model.net", {"by": 10}) == 20
    with pytest.raises(netrig.Error, match="absent.net cannot be read"):
        netrig.run_file(tmp_path / "absent.net")


def test_a_seed_overrides_the_scripts_for_one_run() -> None:
    session, code = Session(), "seed 5; draw(normal())"
    assert session.run(code, seed=2) == netrig.run("seed 2; draw(normal())")
    assert session.run(code) == Session(seed=5).run("draw(normal())")
    assert session.seed == 5


def test_a_fresh_seed_is_reported_and_repeats_the_run(capsys: pytest.CaptureFixture[str]) -> None:
    session = Session()
    drawn = session.run("draw(normal())")
    assert capsys.readouterr().err == f"seed {session.seed}\n"
    assert netrig.run("draw(normal())", seed=session.seed) == drawn


@pytest.mark.parametrize("options", [{"seed": -1}, {"seed": 2**64}, {"seed": 1.5}, {"threads": 0}, {"threads": 10**6}])
def test_wrong_options_are_refused(options: dict[str, Any]) -> None:
    with pytest.raises((ValueError, TypeError)):
        Session(**options)


def test_an_error_shows_its_place_and_undoes_the_run(session: Session) -> None:
    session.run("let x = 1")
    with pytest.raises(netrig.Error, match=r"input 2:2:\d+(.|\n)*\[5, 6\]\[0\]") as caught:
        session.run("x = draw(normal())\nlet y = [5, 6][0]", seed=9)
    assert (session["x"], "y" in session, session.seed) == (1, False, 1)
    assert session.run("draw(normal())") == netrig.run("draw(normal())", seed=1)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_deep_recursion_is_an_error(session: Session) -> None:
    with pytest.raises(netrig.Error):
        session.run("fn f(n) { 1 + f(n + 1) }; f(1)")


def test_a_warning_points_at_the_caller(session: Session) -> None:
    with pytest.warns(netrig.ResultWarning, match="ended on a bound") as caught:
        session.run(BOUNDED_FIT)
    assert caught[0].filename == __file__
    assert session["found"]["best"]["x"] == pytest.approx(0, abs=1e-6)


def test_a_warning_that_is_raised_undoes_the_run(session: Session) -> None:
    with warnings.catch_warnings(action="error"), pytest.raises(netrig.ResultWarning):
        session.run(BOUNDED_FIT)
    assert "found" not in session


def test_prints_keep_their_order(session: Session, capsys: pytest.CaptureFixture[str]) -> None:
    session.run("for i in 1..2000 { print(i) }; sweep i in 2001..4000 { print(i) }")
    assert capsys.readouterr().out.split() == [str(i) for i in range(1, 4001)]


def test_a_print_arrives_while_the_script_runs_and_its_failure_stops_it(session: Session) -> None:
    class Full(io.StringIO):
        def write(self, text: str) -> int:
            raise OSError(text)

    for loop in ["while true {}", "while true { print(2) }"]:
        with contextlib.redirect_stdout(Full()), pytest.raises(OSError, match="^1\n"):
            session.run(f"let x = 1; print(x); {loop}")
        assert "x" not in session


def test_a_run_cannot_call_its_own_session(session: Session) -> None:
    class Nosy(io.StringIO):
        def write(self, text: str) -> int:
            return int(session.run("1"))

    with contextlib.redirect_stdout(Nosy()), pytest.raises(RuntimeError, match="middle of a run"):
        session.run("print(1)")


def test_a_figure_keeps_text_as_text(session: Session, capsys: pytest.CaptureFixture[str]) -> None:
    session["title"] = title = '</text><script>alert("&")</script>'
    figure = session.run("let figure = bubbles([[1, 2]], title: title); show(figure); figure")
    assert title in [element.text for element in ElementTree.fromstring(figure.svg()).iter()]
    assert figure.png().startswith(b"\x89PNG")
    assert capsys.readouterr().out == f"{figure}\n"


def test_the_fast_path_is_taken_and_gives_the_same(session: Session) -> None:
    code = "replicate 1000 { sum(draw(normal(), 3)) }"
    assert np.array_equal(session.run(code), Session(seed=1, eager=True).run(code))
    assert "1000 cells recorded" in session.explain()


def test_a_checkpoint_is_used_only_for_the_same_values(tmp_path: Path) -> None:
    code = "param by = 1; replicate 50 { by * sum(data) + draw(normal()) }"

    def run(data: list[int], by: int, seed: int, checkpoint: Path | None) -> tuple[list[float], str]:
        session = Session(checkpoint=checkpoint)
        session["data"] = data
        with contextlib.redirect_stderr(io.StringIO()) as notes:
            return session.run(code, {"by": by}, seed=seed).tolist(), notes.getvalue()

    first, _ = run([1, 2], 2, 1, tmp_path)
    again, notes = run([1, 2], 2, 1, tmp_path)
    assert again == first and "50 of 50" in notes
    for changed in [([1, 3], 2, 1), ([1, 2], 3, 1), ([1, 2], 2, 2)]:
        with pytest.warns(netrig.ResultWarning, match="not used"):
            assert run(*changed, tmp_path) == run(*changed, None)
    with pytest.raises(netrig.Error, match="cannot use the checkpoint"):
        Session(checkpoint=__file__)


def test_numpy_is_not_loaded_until_it_is_needed() -> None:
    code = "import netrig, sys; netrig.run('param x = 0; sum(x)', {'x': [1, 2]}); print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
