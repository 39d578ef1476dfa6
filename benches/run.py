"""Times each workload beside its peers, and prints a table.

Usage: run.py [--netrig BINARY] [--runs N] [--scaling] [WORKLOAD ...]

netrig is timed as a whole process on one thread. A peer is timed warm, without its imports and
compilation. Both run in turn on one core, and each counts with its best run.
"""

import argparse
import importlib
import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from peers import PEERS, Job

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
LETTER_SIZES = ["--set=replications=4000", "--set=epochs=300"]
ACCEPTANCE = {
    "perceptron": ("perceptron", LETTER_SIZES),
    "prn": ("prn_letters", LETTER_SIZES),
    "lca": ("lca", []),
    "cap2": ("cap2", ["--set=sets=200"]),
    **{algebra: ("product", [f"--set=algebra={algebra}"]) for algebra in ("strength", "min_plus", "city_block")},
}


@dataclass(order=True)
class Timing:
    seconds: float
    figure: float
    megabytes: float = 0.0


def arguments_of(workload: str) -> list[str]:
    if workload in ACCEPTANCE:
        script, settings = ACCEPTANCE[workload]
        return [str(ROOT / "tests" / "acceptance" / f"{script}.net"), *settings]
    return [str(HERE / "workloads" / f"{workload}.net")]


def time_netrig(command: list[str]) -> Timing:
    # GNU time reports the peak of netrig alone; a child of this process would inherit ours.
    start = time.perf_counter()
    done = subprocess.run(["/usr/bin/time", "--format=%M", *command], capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - start
    if done.returncode != 0:
        sys.exit(done.stderr)
    return Timing(seconds, json.loads(done.stdout.splitlines()[-1])["figure"], int(done.stderr.split()[-1]) / 1024)


def time_peer(job: Job) -> Timing:
    start = time.perf_counter()
    figure = float(job())
    return Timing(time.perf_counter() - start, figure)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*")
    parser.add_argument("--netrig", help="a binary to time instead of a fresh release build")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--scaling", action="store_true", help="also time two threads against one")
    options = parser.parse_args()
    if options.netrig is None:
        subprocess.run(["cargo", "build", "--release", "--quiet"], cwd=ROOT, check=True)
    netrig = options.netrig or str(ROOT / "target" / "release" / "netrig")
    for module in sorted(HERE.glob("*_peers.py")):
        importlib.import_module(module.stem)

    cores = os.sched_getaffinity(0)
    print("| Workload | Peer | netrig, s | Peer, s | Ratio | MB | Two threads | Figures |\n" + "|---" * 8 + "|")
    for (workload, name), setup in PEERS.items():
        if options.workloads and not {workload, f"{workload}:{name}"} & set(options.workloads):
            continue
        command = [netrig, "run", *arguments_of(workload)]
        os.sched_setaffinity(0, {min(cores)})
        job = setup()
        job()
        runs = [(time_netrig([*command, "--threads=1"]), time_peer(job)) for _ in range(options.runs)]
        ours, theirs = min(run[0] for run in runs), min(run[1] for run in runs)
        os.sched_setaffinity(0, cores)
        scaling = ""
        if options.scaling:
            both = min(time_netrig([*command, "--threads=2"]) for _ in range(options.runs))
            scaling = f"{ours.seconds / both.seconds:.2f}x"
        print(
            f"| {workload} | {name} | {ours.seconds:.3f} | {theirs.seconds:.3f} | {theirs.seconds / ours.seconds:.2f}x "
            f"| {ours.megabytes:.0f} | {scaling} | {ours.figure:.4g}, {theirs.figure:.4g} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
