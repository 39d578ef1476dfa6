"""What a modeller would write instead of the scripts in tests/acceptance, on one core.

All of it is float64, except ssm-simulators, which only has float32.
"""

import os
from collections.abc import Callable
from typing import Any, TypeVar, cast

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", RAYON_NUM_THREADS="1")

import numpy as np
from numba import njit
from numpy.typing import NDArray

Job = Callable[[], Any]
Matrix = NDArray[Any]
Rng = np.random.Generator
F = TypeVar("F")

PEERS: dict[tuple[str, str], Callable[[], Job]] = {}
LETTERS = np.array(
    [
        [1, 0, 0, 0, 0],
        [1, 0, 1, 0, 0],
        [1, 0, 1, 0, 1],
        [0, 1, 0, 0, 0],
        [0, 1, 0, 1, 0],
        [0, 1, 0, 1, 1],
        [1, 0, 0, 1, 1],
        [0, 1, 1, 0, 1],
    ],
    float,
)


def fast(function: F) -> F:
    """Compiles with every fast-math liberty that keeps infinities exact."""
    return cast(F, njit(fastmath={"contract", "reassoc", "arcp", "afn", "nsz"})(function))


def exact(function: F) -> F:
    return cast(F, njit(function))


def peer(workload: str, name: str) -> Callable[[Callable[[], Job]], Callable[[], Job]]:
    """Registers a set-up function; it returns the job to time."""
    return lambda setup: PEERS.setdefault((workload, name), setup)


def generator() -> Rng:
    return np.random.Generator(np.random.SFC64(1))


@fast
def shuffle(rng: Rng, order: Matrix) -> None:
    for i in range(len(order) - 1, 0, -1):
        j = int(rng.random() * (i + 1))
        order[i], order[j] = order[j], order[i]


# perceptron: 4,000 replications of 300 epochs. Figure: mean RMSD during the last epoch.


@peer("perceptron", "numba")
def perceptron_numba() -> Job:
    @fast
    def job(rng: Rng) -> Any:
        total, error, order = 0.0, np.empty(8), np.arange(8)
        for _ in range(4000):
            w = rng.random((5, 8)) - 0.5
            for _ in range(300):
                squares = 0.0
                shuffle(rng, order)
                for s in order:
                    for j in range(8):
                        net = 0.0
                        for i in range(5):
                            net += LETTERS[s, i] * w[i, j]
                        error[j] = (j == s) - 1 / (1 + np.exp(-net))
                        squares += error[j] * error[j]
                    for i in range(5):
                        for j in range(8):
                            w[i, j] += LETTERS[s, i] * error[j]
            total += np.sqrt(squares / 64)
        return total / 4000

    return lambda: job(generator())


# prn: 4,000 replications of 300 epochs. Figure: mean epochs that held an error.


@peer("prn", "numba")
def prn_numba() -> Job:
    times = np.where(LETTERS == 1, 0.0, np.inf)

    @fast
    def kth(a: Matrix, d: Matrix, j: Any, k: int, kept: Matrix) -> Any:
        for i in range(k):
            kept[i] = np.inf
        for i in range(5):
            x = a[i] + d[i, j]
            for slot in range(k):
                kept[slot], x = min(kept[slot], x), max(kept[slot], x)
        return kept[k - 1]

    @fast
    def job(rng: Rng) -> Any:
        total, kept, order = 0, np.empty(5), np.arange(8)
        for _ in range(4000):
            d, k = 100 + 10 * rng.random((5, 8)), np.ones(8, np.int64)
            for _ in range(300):
                shuffle(rng, order)
                erred = False
                for s in order:
                    a, rival = times[s], np.inf
                    for j in range(8):
                        if j != s:
                            rival = min(rival, kth(a, d, j, k[j], kept))
                    if kth(a, d, s, k[s], kept) >= rival:
                        erred = True
                        k[s] += np.sign(int(LETTERS[s].sum()) - k[s])
                        error = rival - 1 - kth(a, d, s, k[s], kept)
                        if np.isfinite(error):
                            for i in range(5):
                                d[i, s] = min(d[i, s], d[i, s] + 1.1 * (a[i] + error))
                total += erred
        return total / 4000

    return lambda: job(generator())


# lca: 100,000 trials of a three-unit leaky competing accumulator. Figure: mean steps.


@peer("lca", "numba")
def lca_numba() -> Job:
    drive = np.array([2.5, 2.0, 1.5])

    @fast
    def job(rng: Rng) -> Any:
        steps, x = 0, np.empty(3)
        for _ in range(100_000):
            x[:] = 0
            while max(x[0], x[1], x[2]) < 1.5:
                total = x[0] + x[1] + x[2]
                for j in range(3):
                    net = drive[j] - 0.1 * x[j] - 0.2 * (total - x[j])
                    x[j] = max(0.0, x[j] + 0.001 * net + 0.001**0.5 * rng.standard_normal())
                steps += 1
        return steps / 100_000

    return lambda: job(generator())


@peer("lca", "ssm-simulators")
def lca_ssm_simulators() -> Job:
    from ssms.basic_simulators.simulator import simulator

    theta = dict(v0=2.5, v1=2.0, v2=1.5, a=1.5, z0=0, z1=0, z2=0, g=0.1, b=0.2, t=0)
    return lambda: 1000 * simulator(theta, "lca_3", 100_000, smooth_unif=False, random_state=1)["rts"].mean()


# cap2: 200 vector sets, trained and tested. Figure: hidden d' at feedback 0.1, one comparison.


@peer("cap2", "numba")
def cap2_numba() -> Job:
    @fast
    def vectors(rng: Rng) -> Matrix:
        kept, unit, n = np.empty((10, 50)), np.empty((10, 50)), 0
        while n < 10:
            kept[n] = np.where(rng.random(50) < 0.5, 1.0, -1.0)
            unit[n] = kept[n] - kept[n].mean()
            unit[n] /= np.sqrt(unit[n] @ unit[n])
            n += n == 0 or np.abs(unit[:n] @ unit[n]).max() <= 0.15
        return kept

    @fast
    def add_product(out: Matrix, scale: float, x: Matrix, w: Matrix) -> None:
        for i in range(0, 50, 2):
            x0, x1 = scale * x[i], scale * x[i + 1]
            for j in range(50):
                out[j] += x0 * w[i, j] + x1 * w[i + 1, j]

    @fast
    def add_outer(w: Matrix, rate: float, x: Matrix, delta: Matrix) -> None:
        for i in range(50):
            scale = rate * x[i]
            for j in range(50):
                w[i, j] += scale * delta[j]

    @fast
    def settle(w: Matrix, x: Matrix, h: Matrix, feedback: float, net: Matrix) -> None:
        """w[module] holds its input, recurrent and output weights; x[module + 1] is its output."""
        h[:] = 0
        for _ in range(5):
            for m in range(2):
                net[:] = h[m]
                add_product(net, 1.0, x[m], w[m, 0])
                add_product(net, feedback, h[m], w[m, 1])
                for j in range(50):
                    h[m, j], net[j] = min(1.0, max(-1.0, net[j])), 0.0
                add_product(net, 1.0, h[m], w[m, 2])
                for j in range(50):
                    x[m + 1, j] = 2 / (1 + np.exp(-net[j])) - 1

    @fast
    def job(rng: Rng) -> Any:
        s: Any
        activity = np.empty((4, 4, 2, 200, 10))
        x, h, net = np.empty((3, 50)), np.empty((2, 50)), np.empty(50)
        order, shown = np.arange(10), np.arange(9)
        for run in range(200):
            inputs, targets = vectors(rng), 0.9 * vectors(rng)
            w = 0.35 * rng.random((2, 3, 50, 50)) - 0.175
            for _ in range(20):
                shuffle(rng, order)
                for s in order:
                    x[0] = inputs[s]
                    settle(w, x, h, 0.1, net)
                    error = targets[s] - x[2]
                    for m in (1, 0):
                        outer = error * (1 - x[m + 1] * x[m + 1]) / 2
                        inner = (w[m, 2] @ outer) * (np.abs(h[m]) < 1)
                        error = w[m, 0] @ inner
                        net[:] = h[m]
                        add_product(net, -0.1, h[m], w[m, 1])
                        add_outer(w[m, 2], 0.008, h[m], outer)
                        add_outer(w[m, 0], 0.008, x[m], inner)
                        add_outer(w[m, 1], 0.006, h[m], net)
            for f, feedback in enumerate((0.0, 0.1, 0.2, 0.4)):
                for load in range(4):
                    for match in range(2):
                        for s in range(10):
                            shuffle(rng, shown)
                            x[0] = inputs[s]
                            for j in range(load + 1):
                                x[0] += inputs[s if match and j == 0 else shown[j] + (shown[j] >= s)]
                            x[0] /= load + 2
                            settle(w, x, h, feedback, net)
                            activity[f, load, match, run, s] = h[1] @ h[1] / 50
        other, same = activity[1, 0, 0], activity[1, 0, 1]
        return (same.mean() - other.mean()) / np.sqrt((same.var() + other.var()) / 2)

    return lambda: job(generator())


# Products of two 1024 x 1024 matrices, uniform on 0..1. Figure: the result's mean.


def operands() -> Matrix:
    return generator().random((2, 1024, 1024))


@peer("strength", "numpy")
def strength_numpy() -> Job:
    a, b = operands()
    return lambda: (a @ b).mean()


@peer("min_plus", "tropical-gemm")
def min_plus_tropical_gemm() -> Job:
    import tropical_gemm

    a, b = operands()
    return lambda: -tropical_gemm.maxplus_matmul_f64(-a, -b).mean()  # its faster kernel


# city_block: a join that the user wrote, abs(a - w), under sum.


@peer("city_block", "numba")
def city_block_numba() -> Job:
    @fast
    def job(a: Matrix, b: Matrix) -> Any:
        out = np.zeros((1024, 1024))
        for i in range(0, 1024, 4):
            for k in range(1024):
                a0, a1, a2, a3 = a[i, k], a[i + 1, k], a[i + 2, k], a[i + 3, k]
                for j in range(1024):
                    w = b[k, j]
                    out[i, j] += abs(a0 - w)
                    out[i + 1, j] += abs(a1 - w)
                    out[i + 2, j] += abs(a2 - w)
                    out[i + 3, j] += abs(a3 - w)
        return out.mean()

    a, b = operands()
    return lambda: job(a, b)
