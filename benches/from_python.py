"""Times the installed Python package: beside the command line, and at its own overheads.

Usage: from_python.py [--netrig BINARY] [--runs N]

Each figure is the best of its runs, in CPU time over all threads. Only the wait for Ctrl-C is by the clock.
"""

import argparse
import contextlib
import io
import os
import resource
import signal
import subprocess
import sys
import threading
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import netrig

HERE = Path(__file__).resolve().parent
ROWS = 1_000_000
RESULT = """
let result = sweep condition in ["congruent", "neutral", "incongruent", "control"] {
  replicate 250_000 { { rt: draw(normal(500, 50)), correct: draw(uniform(0, 1)) < 0.9 } }
}
"""


def cpu_seconds(work: Callable[[], object]) -> float:
    def clock() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    start = clock()
    kept = work()
    seconds = clock() - start
    del kept
    return seconds


def best(runs: int, *works: Callable[[], object]) -> list[float]:
    """The works take turns, so that a change in the machine's load meets them all."""
    return [min(times) for times in zip(*([cpu_seconds(work) for work in works] for _ in range(runs)), strict=True)]


def command(*words: str | Path) -> Callable[[], object]:
    return partial(subprocess.run, words, check=True, stdout=subprocess.DEVNULL)


def report(what: str, seconds: float) -> None:
    print(f"{what:56}{seconds * 1000:10.3f} ms", flush=True)


def time_workloads(binary: str, runs: int) -> None:
    for script in [HERE / "workloads/walk.net", HERE.parent / "tests/acceptance/lca.net"]:
        with contextlib.redirect_stdout(io.StringIO()):
            alone, module = best(runs, command(binary, "run", script), partial(netrig.run_file, script))
        report(f"{script.stem}, by the binary", alone)
        report(f"{script.stem}, by run_file ({module / alone - 1:+.1%})", module)


def time_tables(runs: int) -> None:
    session = netrig.Session(seed=1)
    session.run(RESULT)
    result = session["result"]
    tables = {f"text as {dtype}": result.astype({"condition": dtype}) for dtype in ["str", "object", "category"]}
    tables["every text distinct"] = result.assign(condition=pd.Series(np.arange(ROWS)).astype(str))
    for name, table in tables.items():
        # The old table is freed by itself, so that this is not counted.
        free, put = (partial(session.__setitem__, "table", value) for value in [None, table])
        _, inward, outward = best(runs, free, put, partial(session.__getitem__, "table"))
        report(f"a million rows in, {name}", inward)
        report(f"a million rows out, {name}", outward)


def time_calls(runs: int) -> None:
    session, calls = netrig.Session(), 1000
    small: dict[str, Callable[[], object]] = {
        "session.run('1 + 1')": partial(session.run, "1 + 1"),
        "session['x'] = 1": partial(session.__setitem__, "x", 1),
    }
    for name, call in small.items():
        report(name, best(runs, partial(timeit.timeit, call, number=calls))[0] / calls)
    report("netrig.run('1 + 1')", best(runs, partial(netrig.run, "1 + 1"))[0])
    codes = ["pass", "import netrig", "import netrig; netrig.run('1 + 1')"]
    bare, *others = best(3 * runs, *(command(sys.executable, "-c", code) for code in codes))
    for code, seconds in zip(codes[1:], others, strict=True):
        report(code, seconds - bare)


def wait_for_ctrl_c(code: str) -> float:
    pressed = []

    def press() -> None:
        pressed.append(time.perf_counter())
        os.kill(os.getpid(), signal.SIGINT)

    session = netrig.Session(seed=1)
    with contextlib.suppress(KeyboardInterrupt):
        threading.Timer(0.2, press).start()
        session.run(code)
    waited = time.perf_counter() - pressed[0]
    session.run("1")
    return waited


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--netrig", default=str(HERE.parent / "target/release/netrig"))
    parser.add_argument("--runs", type=int, default=9)
    options = parser.parse_args()
    time_workloads(options.netrig, options.runs)
    time_tables(options.runs)
    time_calls(options.runs)
    endless = {
        "an experiment": "replicate 64 { while draw(uniform(0, 1)) < 2 {}; 1 }",
        "one long operation": "let x = draw(normal(), 10_000_000); while true { let y = sort(x) }",
    }
    for name, code in endless.items():
        waits = [wait_for_ctrl_c(code) for _ in range(options.runs)]
        report(f"Ctrl-C in {name}, median", float(np.median(waits)))
        report(f"Ctrl-C in {name}, worst", max(waits))


if __name__ == "__main__":
    main()
