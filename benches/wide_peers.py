"""Hand-written peers of the scripts in workloads/."""

import numpy as np

from peers import LETTERS, Job, Matrix, Rng, exact, fast, generator, peer, shuffle


@peer("layers", "numba")
def layers() -> Job:
    bits = np.array([[i >> 2, i >> 1 & 1, i & 1] for i in range(8)], float)
    parity = bits.sum(1) % 2

    @fast
    def forward(x: Matrix, w: Matrix, bias: Matrix, out: Matrix) -> None:
        for j in range(len(out)):
            net = bias[j]
            for i in range(len(x)):
                net += x[i] * w[i, j]
            out[j] = 2 / (1 + np.exp(-2 * net)) - 1

    @fast
    def backward(x: Matrix, w: Matrix, bias: Matrix, delta: Matrix, below: Matrix) -> None:
        for i in range(len(x)):
            error = 0.0
            for j in range(len(delta)):
                error += w[i, j] * delta[j]
                w[i, j] += 0.3 * x[i] * delta[j]
            below[i] = error * (1 - x[i] * x[i])
        for j in range(len(delta)):
            bias[j] += 0.3 * delta[j]

    @fast
    def job(rng: Rng) -> float:
        total, order = 0, np.arange(8)
        b, c, unused, delta_b, delta_c, delta_d = (
            np.empty(6),
            np.empty(4),
            np.empty(3),
            np.empty(6),
            np.empty(4),
            np.empty(1),
        )
        for _ in range(4000):
            w1, w2, w3 = 2 * rng.random((3, 6)) - 1, 2 * rng.random((6, 4)) - 1, 2 * rng.random((4, 1)) - 1
            bias1, bias2, bias3 = np.zeros(6), np.zeros(4), np.zeros(1)
            for _ in range(400):
                total += 1
                squares = 0.0
                shuffle(rng, order)
                for s in order:
                    forward(bits[s], w1, bias1, b)
                    forward(b, w2, bias2, c)
                    net = bias3[0]
                    for i in range(4):
                        net += c[i] * w3[i, 0]
                    out = 1 / (1 + np.exp(-net))
                    squares += (parity[s] - out) ** 2
                    delta_d[0] = (parity[s] - out) * out * (1 - out)
                    backward(c, w3, bias3, delta_d, delta_c)
                    backward(b, w2, bias2, delta_c, delta_b)
                    backward(bits[s], w1, bias1, delta_b, unused)
                if squares / 8 < 0.01:
                    break
        return total / 4000

    return lambda: job(generator())


@peer("redundant", "numba")
def redundant() -> Job:
    delays, onsets = np.array([[1, 1.2], [1.1, 1], [1, 1.3]]), np.array([0, 0, np.inf])

    @fast
    def job(rng: Rng) -> float:
        total, kept = 0.0, np.empty(6)
        for _ in range(200_000):
            first = np.inf
            for j in range(2):
                kept[:] = np.inf
                for i in range(3):
                    for _ in range(20):
                        x = onsets[i] + delays[i, j] + 2 * rng.standard_exponential()
                        for slot in range(6):
                            kept[slot], x = min(kept[slot], x), max(kept[slot], x)
                first = min(first, kept[5])
            total += first
        return total / 200_000

    return lambda: job(generator())


@peer("erring", "numba")
def erring() -> Job:
    # With fast-math liberties, the compiled loop errs on 94% of trials where Python's errs on 58%.
    @exact
    def kth(a: Matrix, d: Matrix, j: int, k: int, kept: Matrix) -> float:
        kept[:k] = np.inf
        for i in range(5):
            x = a[i] + d[i, j]
            for slot in range(k):
                kept[slot], x = min(kept[slot], x), max(kept[slot], x)
        return float(kept[k - 1])

    @exact
    def job(rng: Rng) -> float:
        errors, kept, a = 0, np.empty(5), np.empty(5)
        for _ in range(2000):
            d, k = 100 + 10 * rng.random((5, 8)), np.ones(8, np.int64)
            for _ in range(1000):
                s, active, rival = int(8 * rng.random()), 0, np.inf
                for i in range(5):
                    on = (LETTERS[s, i] == 1) != (rng.random() < 0.1)
                    a[i] = 0.0 if on else np.inf
                    active += on
                for j in range(8):
                    if j != s:
                        rival = min(rival, kth(a, d, j, k[j], kept))
                if kth(a, d, s, k[s], kept) >= rival:
                    errors += 1
                    k[s] = max(1, k[s] + np.sign(active - k[s]))
                    error = rival - 1 - kth(a, d, s, k[s], kept)
                    if np.isfinite(error):
                        for i in range(5):
                            d[i, s] = min(d[i, s], d[i, s] + 1.1 * (a[i] + error))
        return errors / 2_000_000

    return lambda: job(generator())


@peer("bandit", "numba")
def bandit() -> Job:
    @fast
    def job(rng: Rng) -> float:
        total, q, running = 0, np.empty(4), np.empty(4)
        for _ in range(10_000):
            payoff = np.array([0.2, 0.4, 0.6, 0.8])
            q[:] = 0
            for trial in range(1, 501):
                weight = 0.0
                for i in range(4):
                    weight += np.exp(5 * q[i])
                    running[i] = weight
                u, arm = rng.random() * weight, 0
                for i in range(3):
                    arm += running[i] < u
                reward = rng.random() < payoff[arm]
                q[arm] += 0.2 * (reward - q[arm])
                total += reward
                if trial % 100 == 0:
                    payoff = payoff[::-1].copy()
        return total / 5_000_000

    return lambda: job(generator())


@peer("own_aggregate", "numba")
def own_aggregate() -> Job:
    @fast
    def job(rng: Rng) -> float:
        total, error, order = 0.0, np.empty(4), np.arange(10)
        for _ in range(2000):
            inputs, targets, w = 2 * rng.random((10, 6)), 1 + rng.random((10, 4)), 1 + 2 * rng.random((6, 4))
            for _ in range(100):
                squares = 0.0
                shuffle(rng, order)
                for s in order:
                    for j in range(4):
                        pooled = 0.0
                        for i in range(6):
                            pooled += np.exp(-inputs[s, i] - w[i, j])
                        error[j] = targets[s, j] + np.log(pooled)
                        squares += error[j] * error[j]
                    for i in range(6):
                        scale = 0.1 * np.exp(-inputs[s, i])
                        for j in range(4):
                            w[i, j] += scale * error[j]
            total += squares / 40
        return total / 2000

    return lambda: job(generator())


@peer("large", "numba")
def large() -> Job:
    @fast
    def job(rng: Rng) -> float:
        inputs, targets = np.sign(rng.standard_normal((20, 1000))), 0.8 * np.sign(rng.standard_normal((20, 1000)))
        w, recurrent = 0.02 * rng.random((1000, 1000)) - 0.01, 0.02 * rng.random((1000, 1000)) - 0.01
        total, order = 0.0, np.arange(20)
        for _ in range(15):
            shuffle(rng, order)
            for s in order:
                drive = inputs[s] @ w
                out = np.tanh(drive)
                for _ in range(2):
                    out = np.tanh(drive + out @ recurrent)
                error = targets[s] - out
                total += error @ error
                for i in range(1000):
                    scale = 0.0005 * inputs[s, i]
                    for j in range(1000):
                        w[i, j] += scale * error[j]
        return total / 300_000

    return lambda: job(generator())


@peer("walk", "numba")
def walk() -> Job:
    @fast
    def job(rng: Rng) -> float:
        total = 0.0
        for _ in range(20_000):
            level, run = 2.0, 0
            for trial in range(1, 401):
                if level + rng.standard_normal() > rng.standard_normal():
                    run += 1
                    if run == 2:
                        level, run = max(0.0, level - 0.05), 0
                else:
                    level, run = level + 0.05, 0
                if trial > 200:
                    total += level
        return total / 4_000_000

    return lambda: job(generator())


@peer("single", "numpy")
def single() -> Job:
    def job() -> float:
        rng, targets = generator(), np.eye(8)
        w = rng.random((5, 8)) - 0.5
        for _ in range(20_000):
            squares = 0.0
            for s in rng.permutation(8):
                error = targets[s] - 1 / (1 + np.exp(-(LETTERS[s] @ w)))
                squares += error @ error
                w += np.outer(LETTERS[s], error)
        return float(np.sqrt(squares / 64))

    return job


def grouped(subjects: int, figure: str) -> Job:
    import pandas as pd

    def job() -> float:
        u = generator().random((3, 1_000_000))
        trials = pd.DataFrame({"subject": np.ceil(subjects * u[0]), "level": np.ceil(10 * u[1]), "rt": u[2]})
        return float(trials.groupby(["subject", "level"], sort=False).rt.agg(["mean", "std"])[figure].mean())

    return job


@peer("summarize", "pandas")
def summarize() -> Job:
    return grouped(100, "std")


@peer("many_groups", "pandas")
def many_groups() -> Job:
    return grouped(10_000, "mean")
