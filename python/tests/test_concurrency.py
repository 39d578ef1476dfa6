"""Ctrl-C, threads and forks. Each endless script ends only if the behaviour under test works."""

import contextlib
import io
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import netrig
from netrig import Session

EXPERIMENT = "sum(replicate 10_000 { sum(draw(normal(), 20)) })"

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


class Started(io.StringIO):
    """Standard output, which tells when the script has printed."""

    def __init__(self) -> None:
        super().__init__()
        self.event = threading.Event()

    def write(self, text: str) -> int:
        self.event.set()
        return len(text)


def interrupt(session: Session, code: str, meanwhile: Callable[[], object] = lambda: None) -> None:
    """Runs code. Once that has begun, another thread does `meanwhile` and presses Ctrl-C, which needs the GIL."""
    started = Started()

    def press() -> None:
        started.event.wait()
        try:
            meanwhile()
        finally:
            os.kill(os.getpid(), signal.SIGINT)

    with ThreadPoolExecutor() as pool, contextlib.redirect_stdout(started):
        pressed = pool.submit(press)
        with pytest.raises(KeyboardInterrupt):
            session.run(f"print(0); {code}")
        pressed.result()


def in_fork(work: Callable[[], object]) -> object:
    context = multiprocessing.get_context("fork")
    results = context.Queue()

    def report() -> None:
        try:
            results.put(work())
        except RuntimeError as error:
            results.put(str(error))

    child = context.Process(target=report, daemon=True)
    child.start()
    result = results.get(timeout=120)
    child.join()
    return result


@pytest.mark.parametrize(
    "endless",
    ["while true { x += 1 }", "while true { print(x) }", "replicate 64 { while draw(uniform(0, 1)) < 2 {}; 1 }"],
)
def test_ctrl_c_undoes_the_run_and_the_session_goes_on(session: Session, endless: str) -> None:
    session["x"] = 1
    interrupt(session, f"x = 2; {endless}")
    assert session["x"] == 1
    assert session.run(EXPERIMENT) == netrig.run(EXPERIMENT, seed=1)


def test_a_network_prints_the_same_after_ctrl_c(session: Session) -> None:
    net = session.run("fn half() { 0.5 }; network n { input a: 2; output b: 1 { gain: half() } }; let net = n(); net")
    interrupt(session, "while true {}")
    assert session["net"] == net


def test_ctrl_c_does_not_wait_for_a_script_that_is_stuck(session: Session, tmp_path: Path) -> None:
    os.mkfifo(pipe := tmp_path / "slow.net")
    session["x"] = 1
    # Opening one end of a pipe waits for the other, so the script is inside `use` when Ctrl-C comes.
    with contextlib.ExitStack() as ends, ThreadPoolExecutor() as pool:

        def press() -> None:
            ends.enter_context(pipe.open("w"))
            os.kill(os.getpid(), signal.SIGINT)

        with pytest.raises(KeyboardInterrupt):
            pool.submit(press)
            session.run(f'use "{pipe}"; x = 2')
    assert session.run("x") == 1


def test_threads_take_turns_on_one_session(session: Session) -> None:
    session["n"] = 0
    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(session.run, ["n += 1; n"] * 400)) == list(range(1, 401))


def test_sessions_run_side_by_side(session: Session) -> None:
    def other() -> None:
        assert netrig.run("6 * 7") == 42

    interrupt(session, "while true {}", other)


def total(seed: int) -> float:
    return float(netrig.run(EXPERIMENT, seed=seed, threads=2))


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_pool_of_processes(method: str) -> None:
    expected = [total(1), total(2)]
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.map(total, [1, 2]) == expected


def test_a_fork_inherits_a_session_whose_threads_have_started(session: Session) -> None:
    expected = session.run(EXPERIMENT, seed=3)
    assert in_fork(lambda: session.run(EXPERIMENT, seed=3)) == expected


def test_forks_choose_different_seeds() -> None:
    Session()
    assert in_fork(lambda: Session().seed) != in_fork(lambda: Session().seed)


def test_a_fork_during_a_run_gets_an_error_and_no_deadlock(session: Session) -> None:
    def fork() -> None:
        assert "middle of a run" in str(in_fork(lambda: session.run("1")))

    interrupt(session, "while true {}", fork)
