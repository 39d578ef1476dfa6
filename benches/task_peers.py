"""Hand-written peers of the scripts in workloads/ that are plain code, with no declared network."""

import math
from collections.abc import Callable

import numpy as np

from peers import Job, Matrix, Rng, fast, generator, peer

Model = Callable[[Rng], float]


def compiled(model: Model) -> None:
    """Registers a model as the numba peer of the workload that has its name."""
    job = fast(model)

    def setup() -> Job:
        return lambda: job(generator())

    peer(model.__name__.rstrip("_"), "numba")(setup)


@fast
def choose(rng: Rng, weights: Matrix, total: float) -> int:
    left, pick = rng.random() * total, 0
    while pick < len(weights) - 1 and left > weights[pick]:
        left -= weights[pick]
        pick += 1
    return pick


@compiled
def conditioning(rng: Rng) -> float:
    causes, cues, errors, total = np.array([0.6, 0, 0.3, 0, 0, 0.1]), np.empty(6), np.empty(200), 0.0
    for _ in range(5000):
        strengths = np.zeros(6)
        for trial in range(200):
            chance = expected = 0.0
            for i in range(6):
                cues[i] = rng.random() < 0.4
                chance += cues[i] * causes[i]
                expected += cues[i] * strengths[i]
            errors[trial] = (rng.random() < chance) - expected
            for i in range(6):
                strengths[i] += 0.1 * cues[i] * errors[trial]
        total += np.abs(errors[100:]).mean()
    return total / 5000


@compiled
def ballistic(rng: Rng) -> float:
    means, starts = np.array([1, 0.5, 0.2, 0]), np.empty(4)
    choices, times = np.empty(2_000_000), np.empty(2_000_000)
    for trial in range(2_000_000):
        for i in range(4):
            starts[i] = 0.5 * rng.random()
        best, choice = np.inf, 0
        while choice == 0:
            for i in range(4):
                rate = means[i] + 0.8 * rng.standard_normal()
                if rate > 0 and (1 - starts[i]) / rate < best:
                    best, choice = (1 - starts[i]) / rate, i + 1
        choices[trial], times[trial] = choice, 0.2 + best
    return float(choices.mean())


@compiled
def activation(rng: Rng) -> float:
    uses, total = np.zeros(101), 0
    for _ in range(2000):
        count = 1
        for time in range(1, 101):
            traces = 0.0
            for i in range(count):
                traces += (3 * time - uses[i]) ** -0.5
            if rng.random() < 1 / (1 + math.exp(-(math.log(traces) + 0.5) / 0.4)):
                uses[count] = 3 * time
                count += 1
        total += count
    return total / 2000


@compiled
def exemplars(rng: Rng) -> float:
    numbers = np.arange(1, 31)
    stored = np.stack((numbers % 5, numbers % 7, numbers % 3), 1) / 4
    category, similarity, steps = np.where(stored[:, 0] > 0.4, 1, -1), np.empty(30), 0
    for _ in range(100_000):
        x, y, z = rng.random(), rng.random(), rng.random()
        for i in range(30):
            square = (stored[i, 0] - x) ** 2 + (stored[i, 1] - y) ** 2 + (stored[i, 2] - z) ** 2
            similarity[i] = math.exp(-2 * math.sqrt(square))
        counter, total = 0, similarity.sum()
        while abs(counter) < 4:
            counter += category[choose(rng, similarity, total)]
            steps += 1
    return steps / 100_000


@compiled
def echo(rng: Rng) -> float:
    items, memory, total = np.empty((40, 20)), np.empty((40, 20)), 0.0
    for _ in range(5000):
        for i in range(40):
            for j in range(20):
                items[i, j] = 2 * (rng.random() < 0.5) - 1
                memory[i, j] = items[i, j] * (rng.random() < 0.7)
        for probe in range(40):
            for i in range(40):
                match = 0.0
                for j in range(20):
                    match += memory[i, j] * items[probe, j]
                total += (match / 20) ** 3
    return total / 40 / 5000


@compiled
def attractor(rng: Rng) -> float:
    total = 0.0
    for _ in range(3000):
        memories, w = np.sign(rng.standard_normal((7, 64))), np.zeros((64, 64))
        for i in range(64):
            for m in range(7):
                for j in range(64):
                    w[i, j] += memories[m, i] * memories[m, j]
            w[i, i] = 0
        s = memories[0] * np.where(rng.random(64) < 0.25, -1, 1)
        for _ in range(600):
            unit, net = int(rng.random() * 64), 0.0
            for j in range(64):
                net += w[unit, j] * s[j]
            s[unit] = 1 if net >= 0 else -1
        total += (s * memories[0]).mean()
    return total / 3000


@compiled
def maze(rng: Rng) -> float:
    moves, steps = np.array([[0, 1], [1, 0], [0, -1], [-1, 0]]), 0
    for _ in range(2000):
        q = 0.01 * rng.random((36, 4))
        for _ in range(50):
            x = y = 0
            while x < 5 or y < 5:
                here, action = x * 6 + y, 0
                if rng.random() < 0.1:
                    action = int(4 * rng.random())
                else:
                    for other in range(1, 4):
                        action = other if q[here, other] > q[here, action] else action
                x, y = min(max(x + moves[action, 0], 0), 5), min(max(y + moves[action, 1], 0), 5)
                there = x * 6 + y
                target = 0 if there == 35 else -1 + max(q[there, 0], q[there, 1], q[there, 2], q[there, 3])
                q[here, action] += 0.5 * (target - q[here, action])
                steps += 1
    return steps / 2000


@compiled
def spiking(rng: Rng) -> float:
    spikes, received = 0, np.empty(20)
    for _ in range(500):
        w, v = 0.1 * rng.standard_normal((20, 20)), np.zeros(20)
        for _ in range(1000):
            received[:] = 0
            for i in range(20):
                if v[i] > 1:
                    v[i] = 0
                    spikes += 1
                    for j in range(20):
                        received[j] += w[i, j]
            for i in range(20):
                v[i] += 0.05 * (1.05 - v[i]) + received[i] + 0.02 * rng.standard_normal()
    return spikes / 20 / 500


@compiled
def particles(rng: Rng) -> float:
    total, weights, moved = 0.0, np.empty(32), np.empty(32)
    for _ in range(1000):
        truth, cloud = 0.0, rng.standard_normal(32)
        for _ in range(100):
            truth += 0.3 * rng.standard_normal()
            seen = truth + rng.standard_normal()
            for i in range(32):
                moved[i] = cloud[i] + 0.3 * rng.standard_normal()
                weights[i] = math.exp(-((moved[i] - seen) ** 2) / 2)
            weight = weights.sum()
            for i in range(32):
                cloud[i] = moved[choose(rng, weights, weight)]
            total += (cloud.mean() - truth) ** 2
    return total / 100 / 1000


@compiled
def chain(rng: Rng) -> float:
    level = np.linspace(-3, 3, 200)
    yes = np.arange(1, 201) * 37 % 100 / 100 < 1 / (1 + np.exp(0.5 - 1.5 * level))
    slope, bias, current, slopes = 1.0, 0.0, -np.inf, np.empty(100_000)
    for sample in range(100_000):
        new_slope, new_bias, value = slope + 0.2 * rng.standard_normal(), bias + 0.2 * rng.standard_normal(), 0.0
        for i in range(200):
            p = 1 / (1 + math.exp(-(new_slope * level[i] + new_bias)))
            value += math.log(p if yes[i] else 1 - p)
        if math.log(rng.random()) < value - current:
            slope, bias, current = new_slope, new_bias, value
        slopes[sample] = slope
    return float(slopes.mean())


@compiled
def bootstrap(rng: Rng) -> float:
    rt, sample, medians = 300 + (np.arange(1, 201) * 37 % 200) ** 1.2, np.empty(200), np.empty(50_000)
    for resample in range(50_000):
        for i in range(200):
            sample[i] = rt[int(rng.random() * 200)]
        medians[resample] = np.median(sample)
    return float(medians.std())


@compiled
def oscillators(rng: Rng) -> float:
    total, pull = 0.0, np.empty(10)
    for _ in range(500):
        phase, frequency = 2 * np.pi * rng.random(10), 1 + 0.3 * rng.standard_normal(10)
        for _ in range(300):
            pull[:] = 0
            for i in range(10):
                for j in range(10):
                    pull[i] += math.sin(phase[j] - phase[i])
            for i in range(10):
                phase[i] += 0.05 * (frequency[i] + 0.08 * pull[i])
        total += math.hypot(np.cos(phase).mean(), np.sin(phase).mean())
    return total / 500


@compiled
def thompson(rng: Rng) -> float:
    payoff, total = np.array([0.3, 0.4, 0.5, 0.6]), 0.0
    for _ in range(3000):
        wins, losses = np.ones(4), np.ones(4)
        for _ in range(200):
            arm, best = 0, 0.0
            for i in range(4):
                sample = rng.beta(wins[i], losses[i])
                if sample > best:
                    arm, best = i, sample
            if rng.random() < payoff[arm]:
                wins[arm] += 1
            else:
                losses[arm] += 1
        total += wins.sum() - 4
    return total / 3000


@compiled
def counters(rng: Rng) -> float:
    time = 0
    for _ in range(200_000):
        a = b = 0
        while max(a, b) < 12:
            a, b = a + rng.poisson(0.6), b + rng.poisson(0.45)
            time += 1
    return time / 200_000


@compiled
def recall(rng: Rng) -> float:
    n, recalled = 16, 0
    links, support = np.empty((n, n)), np.empty(n)
    for _ in range(20_000):
        context, left = np.zeros(n), np.ones(n)
        for item in range(n):
            for j in range(n):
                context[j] = 0.8 * context[j] + 0.6 * (j == item)
                links[item, j] = context[j]
        for _ in range(n):
            for i in range(n):
                match = 0.0
                for j in range(n):
                    match += links[i, j] * context[j]
                support[i] = math.exp(3 * match) * left[i]
            total = support.sum()
            if rng.random() < 3 / (3 + total):
                break
            item = choose(rng, support, total)
            left[item] = 0
            recalled += 1
            for j in range(n):
                context[j] = 0.7 * context[j] + 0.5 * links[item, j]
    return recalled / 20_000


@compiled
def surface(_: Rng) -> float:
    choices, rewards = np.arange(1, 301) * 7 % 11 % 2, np.arange(1, 301) * 5 % 13 < 7
    total, value = 0.0, np.empty(2)
    for rate in np.linspace(0.01, 0.9, 150):
        for gain in np.linspace(0.1, 8, 150):
            value[:] = 0.5
            for trial in range(300):
                choice, top = choices[trial], gain * max(value[0], value[1])
                a, b = math.exp(gain * value[0] - top), math.exp(gain * value[1] - top)
                total += math.log((b if choice else a) / (a + b))
                value[choice] += rate * (rewards[trial] - value[choice])
    return total / 150**2


@fast
def logistic_layer(x: Matrix, w: Matrix, out: Matrix) -> None:
    out[:] = 0
    for i in range(len(x)):
        for j in range(len(out)):
            out[j] += x[i] * w[i, j]
    for j in range(len(out)):
        out[j] = 1 / (1 + math.exp(-out[j]))


@fast
def momentum_step(x: Matrix, delta: Matrix, w: Matrix, velocity: Matrix) -> None:
    for i in range(len(x)):
        for j in range(len(delta)):
            velocity[i, j] = 0.5 * velocity[i, j] + 0.1 * x[i] * delta[j]
            w[i, j] += velocity[i, j]


@compiled
def reader(rng: Rng) -> float:
    inputs, targets = 1.0 * (rng.random((200, 100)) < 0.1), 1.0 * (rng.random((200, 40)) < 0.2)
    w1, w2 = 0.2 * rng.random((100, 60)) - 0.1, 0.2 * rng.random((60, 40)) - 0.1
    v1, v2 = np.zeros((100, 60)), np.zeros((60, 40))
    hidden, out, below, delta, squares = np.empty(60), np.empty(40), np.empty(60), np.empty(40), 0.0
    for _ in range(200):
        squares = 0.0
        for word in rng.permutation(200):
            logistic_layer(inputs[word], w1, hidden)
            logistic_layer(hidden, w2, out)
            for j in range(40):
                squares += (targets[word, j] - out[j]) ** 2
                delta[j] = (targets[word, j] - out[j]) * out[j] * (1 - out[j])
            for i in range(60):
                error = 0.0
                for j in range(40):
                    error += w2[i, j] * delta[j]
                below[i] = error * hidden[i] * (1 - hidden[i])
            momentum_step(hidden, delta, w2, v2)
            momentum_step(inputs[word], below, w1, v1)
    return squares / 200 / 40


@compiled
def map_(rng: Rng) -> float:
    total, x = 0.0, np.empty(3)
    for _ in range(500):
        w = rng.random((25, 3))
        for t in range(1, 1001):
            x[0], x[1], x[2] = rng.random(), rng.random(), rng.random()
            best, least, width = 0, np.inf, 8 * 0.997**t
            for i in range(25):
                distance = (w[i, 0] - x[0]) ** 2 + (w[i, 1] - x[1]) ** 2 + (w[i, 2] - x[2]) ** 2
                if distance < least:
                    best, least = i, distance
            for i in range(25):
                nearness = math.exp(-((i % 5 - best % 5) ** 2 + (i // 5 - best // 5) ** 2) / width)
                for j in range(3):
                    w[i, j] += 0.1 * nearness * (x[j] - w[i, j])
            total += least
    return total / 1000 / 500


@compiled
def orbit(rng: Rng) -> float:
    a, b, switches, leader = 0.1, 0.1, 0, 1
    for _ in range(5_000_000):
        drive_a = max(0, 1 - 1.5 * b) + 0.8 * rng.standard_normal()
        drive_b = max(0, 1 - 1.5 * a) + 0.8 * rng.standard_normal()
        a += 0.1 * (drive_a - a)
        b += 0.1 * (drive_b - b)
        if leader * (a - b) < -0.5:
            leader, switches = -leader, switches + 1
    return switches


@compiled
def agents(rng: Rng) -> float:
    total = 0.0
    for _ in range(3000):
        opinion, openness = rng.random(12), 0.1 + 0.3 * rng.random(12)
        for _ in range(500):
            i, j = int(12 * rng.random()), int(12 * rng.random())
            gap = opinion[j] - opinion[i]
            if abs(gap) < openness[i]:
                opinion[i] += 0.3 * gap
        total += opinion.std() * math.sqrt(12 / 11)
    return total / 3000
