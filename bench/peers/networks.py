"""The reference networks, written once over the few operations, `ops`, that each peer supplies."""

import math

import numpy as np

DIM, CLASSES, BATCH, BLOCKS, WIDTH, INNER, COND = 784, 10, 256, 4, 256, 512, 64
SAMPLE_STEPS, GUIDANCE = 25, 2.0
FREQUENCIES = np.exp(np.linspace(0, math.log(100), COND // 2)).astype("f")

rng = np.random.default_rng(0)


def training_set():
    return rng.uniform(-1, 1, (60000, DIM)).astype("f"), rng.integers(0, CLASSES, 60000)


def initial(model, transposed=False):
    """Returns parameters by name. A weight is [outputs, inputs], unless it is transposed."""
    if model == "plain":
        layers = {"l0": (DIM + 2 * COND, 1024), "l1": (1024, 1024), "l2": (1024, 1024), "out": (1024, DIM)}
    else:
        layers = {"time": (COND, COND), "in": (DIM, WIDTH), "out": (WIDTH, DIM), "gate": (COND, 1)}
        for i in range(BLOCKS):
            layers |= {f"mod{i}": (COND, 2 * WIDTH), f"up{i}": (WIDTH, 2 * INNER), f"down{i}": (INNER, WIDTH)}
    params = {"label": rng.normal(size=(CLASSES + 1, COND)).astype("f")}
    for name, (inputs, outputs) in layers.items():
        shape = (inputs, outputs) if transposed else (outputs, inputs)
        params[name + ".weight"] = (rng.uniform(-1, 1, shape) / math.sqrt(inputs)).astype("f")
        params[name + ".bias"] = np.zeros(outputs, "f")
    return params


class Network:
    def __init__(self, ops, params):
        self.ops, self.params = ops, params

    def layer(self, name, v):
        return self.ops.linear(v, self.params[name + ".weight"], self.params[name + ".bias"])

    def clock(self, t):
        angle = t * self.ops.frequencies
        return self.ops.concat([self.ops.sin(angle), self.ops.cos(angle)], 1)

    def plain(self, x, t, y):
        h = self.ops.concat([x, self.clock(t), self.params["label"][y]], 1)
        for name in ("l0", "l1", "l2"):
            h = self.ops.silu(self.layer(name, h))
        return self.ops.float32(self.layer("out", h))

    def residual(self, x, t, embeddings, spread=lambda v: v, repeat=lambda v: v):
        """spread takes rows from one for each embedding to one for each result, and repeat from one for each x."""
        ops = self.ops
        c = ops.silu(self.layer("time", self.clock(t)) + embeddings)
        h, x = repeat(self.layer("in", x)), repeat(x)
        for i in range(BLOCKS):
            scale, shift = ops.halves(spread(self.layer(f"mod{i}", c)), 1)
            a, b = ops.halves(self.layer(f"up{i}", ops.norm(h) * (scale + 1) + shift), 1)
            h = h + self.layer(f"down{i}", ops.silu(a) * b)
        beta = 1 - t
        gate = spread(ops.softplus(ops.float32(self.layer("gate", c))) * t / (beta * beta + 0.1))
        return (ops.tanh(ops.float32(self.layer("out", ops.norm(h))) + gate * x) - x) / ops.at_least(beta, 0.05)

    def loss(self, model, z, y, t, noise):
        x = t * z + (1 - t) * noise
        if model == "plain":
            error = self.plain(x, t, y) - (z - noise)
        else:
            error = self.residual(x, t, self.params["label"][y]) - (z - x) / self.ops.at_least(1 - t, 0.05)
        return (error**2).mean()

    def euler_step(self, x, t, y, guided):
        """As flowgrad does, conditions once for each class, and projects x once for both passes."""
        repeat = (lambda v: self.ops.concat([v, v], 0)) if guided else (lambda v: v)
        u = self.residual(x, t, self.params["label"], lambda v: v[y], repeat)
        if guided:
            labelled, unlabelled = self.ops.halves(u, 0)
            u = unlabelled + (labelled - unlabelled) * GUIDANCE
        return x + u * (1 / SAMPLE_STEPS)


def pass_labels(n, guided):
    """Returns a label for each row of each pass. The second pass has the null label."""
    return np.array([i % CLASSES for i in range(n)] + [CLASSES] * (n if guided else 0))
