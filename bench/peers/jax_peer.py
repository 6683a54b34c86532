"""The workloads in JAX, each compiled whole."""

import types

import jax
import jax.numpy as jnp

from networks import BATCH, CLASSES, DIM, FREQUENCIES, SAMPLE_STEPS, Network, initial, pass_labels, training_set

PRECISIONS = ["f32"]
OPS = types.SimpleNamespace(
    linear=lambda v, weight, bias: v @ weight + bias, frequencies=FREQUENCIES, sin=jnp.sin, cos=jnp.cos, tanh=jnp.tanh,
    silu=jax.nn.silu, softplus=jax.nn.softplus, concat=jnp.concatenate, halves=lambda v, axis: jnp.split(v, 2, axis),
    norm=jax.nn.standardize, at_least=jnp.maximum, float32=lambda v: v,
)


def load(model):
    return jax.tree.map(jnp.array, initial(model, transposed=True))


def train(model, _):
    @jax.jit(donate_argnums=0)
    def update(state, images, labels):
        params, mean, square, average, key, n = state
        key, for_rows, for_drops, for_times, for_noise = jax.random.split(key, 5)
        rows = jax.random.randint(for_rows, (BATCH,), 0, len(images))
        y = jnp.where(jax.random.uniform(for_drops, (BATCH,)) < 0.1, CLASSES, labels[rows])
        t, noise = jax.random.uniform(for_times, (BATCH, 1)), jax.random.normal(for_noise, (BATCH, DIM))
        grads = jax.grad(lambda p: Network(OPS, p).loss(model, images[rows], y, t, noise))(params)
        mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, grads)
        square = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, square, grads)
        adam = lambda p, m, v: p * (1 - 1e-5) - 1e-3 * (m / (1 - 0.9**n)) / (jnp.sqrt(v / (1 - 0.999**n)) + 1e-8)
        params = jax.tree.map(adam, params, mean, square)
        return params, mean, square, jax.tree.map(lambda a, p: a + 0.001 * (p - a), average, params), key, n + 1

    data = tuple(map(jnp.array, training_set()))
    mean, square = (jax.tree.map(jnp.zeros_like, load(model)) for _ in range(2))
    state = load(model), mean, square, load(model), jax.random.key(0), jnp.float32(1)

    def step():
        nonlocal state
        state = jax.block_until_ready(update(state, *data))

    return step


def sample(n, guided, _):
    @jax.jit
    def run(params, y, key):
        step = lambda i, x: Network(OPS, params).euler_step(x, jnp.full((1, 1), i / SAMPLE_STEPS), y, guided)
        return jax.lax.fori_loop(0, SAMPLE_STEPS, step, jax.random.normal(key, (n, DIM)))

    arguments = load("residual"), jnp.array(pass_labels(n, guided)), jax.random.key(0)
    return lambda: run(*arguments).block_until_ready()
