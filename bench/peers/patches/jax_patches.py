"""The default network in JAX. A pool of training steps, and a whole trajectory, are each one compiled call."""

import functools
import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from fixture import (
    ADAM_BETAS,
    ADAM_EPSILON,
    CORE_COUNT,
    MUON_MOMENTUM,
    Fixture,
    Floats,
    Indices,
    Rows,
    split_labels,
)
from jax import Array
from jax.sharding import PartitionSpec
from network import (
    NORM_EPSILON,
    Network,
    TimeFeatures,
    Weights,
    compute_posterior_logits,
    group_by_shape,
    load_weights,
    orthogonalize,
    tabulate_time_features,
)
from variants import Variant, Variants

jax.config.update("jax_num_cpu_devices", CORE_COUNT)

Batch = tuple[Array, Array, Array, Array]  # x, t, labels, targets
TILE_SIZE = 64  # rows whose stable targets are computed together


class JAXNetwork(Network):
    """Its matrices are [inputs, outputs]."""

    def apply_linear(self, name: str, x: Array, silu: bool = False) -> Array:
        y = (
            x.reshape(-1, x.shape[-1]) @ self.weights[name + ".weight"]
            + self.weights[name + ".bias"]
        )
        return (jax.nn.silu(y) if silu else y).reshape(*x.shape[:-1], -1)

    def apply_conv(
        self,
        name: str,
        x: Array,
        side: int,
        stride: int,
        padding: tuple[int, int],
        silu: bool,
    ) -> Array:
        kernel = self.weights[name + ".weight"].reshape(side, side, x.shape[3], -1)
        y = jax.lax.conv_general_dilated(
            x,
            kernel,
            (stride, stride),
            (padding, padding),
            dimension_numbers=("NHWC", "HWIO", "NHWC"),
        )
        y += self.weights[name + ".bias"]
        return jax.nn.silu(y) if silu else y

    def pad_images(self, x: Array, padding: tuple[int, int]) -> Array:
        return jnp.pad(x, ((0, 0), padding, padding, (0, 0)))

    def concat(self, parts: list[Array], axis: int) -> Array:
        return jnp.concatenate(parts, axis)

    def split_halves(self, x: Array, axis: int) -> tuple[Array, Array]:
        return jnp.split(x, 2, axis)

    def silu(self, x: Array) -> Array:
        return jax.nn.silu(x)

    def softplus(self, x: Array) -> Array:
        return jax.nn.softplus(x)

    def layer_norm(self, x: Array) -> Array:
        return jax.nn.standardize(x, epsilon=NORM_EPSILON)


class TrainingState(NamedTuple):
    weights: Weights
    means: Weights  # AdamW's first moments, and Muon's momenta
    squares: Weights
    averages: Weights
    step: Array


def load_transposed_weights(fixture: Fixture) -> Weights:
    jax.config.update("jax_compilation_cache_dir", str(fixture.directory / "jax"))
    return {
        name: jnp.array(w if name == "label.weight" else w.T)
        for name, w in load_weights(fixture).items()
    }


def update_weights(
    fixture: Fixture, state: TrainingState, gradients: Weights
) -> TrainingState:
    settings, (beta1, beta2), step = fixture.settings, ADAM_BETAS, state.step + 1
    weights, means, squares = (
        dict(state.weights),
        dict(state.means),
        dict(state.squares),
    )

    def apply_update(name: str, rate: float, update: Array) -> None:
        weights[name] = (
            weights[name] * (1 - rate * settings["weight_decay"]) - rate * update
        )

    for name in state.squares:
        means[name] = beta1 * means[name] + (1 - beta1) * gradients[name]
        squares[name] = beta2 * squares[name] + (1 - beta2) * gradients[name] ** 2
        deviation = jnp.sqrt(squares[name] / (1 - beta2**step)) + ADAM_EPSILON
        apply_update(
            name, settings["learning_rate"], means[name] / (1 - beta1**step) / deviation
        )
    for names in group_by_shape(fixture.muon_weights, weights):
        for name in names:
            means[name] = (
                MUON_MOMENTUM * means[name] + (1 - MUON_MOMENTUM) * gradients[name]
            )
        directions = jnp.stack(
            [
                MUON_MOMENTUM * means[name] + (1 - MUON_MOMENTUM) * gradients[name]
                for name in names
            ]
        )
        for name, update in zip(names, orthogonalize(jnp, directions), strict=True):
            apply_update(
                name, settings["learning_rate"] * settings["muon_scale"], update
            )
    averages = jax.tree.map(
        lambda a, w: a + (1 - settings["ema_decay"]) * (w - a), state.averages, weights
    )
    return TrainingState(weights, means, squares, averages, step)


def tile_groups(fixture: Fixture, rows: Rows) -> tuple[Indices, Indices, int]:
    """Returns Fixture.group_rows with fixed shapes, padded by an index past the end, and the number of tiles in use."""
    row_count, tile_count = len(rows.labels), 0
    capacity = (
        row_count // TILE_SIZE
        + row_count // fixture.reference_count
        + fixture.class_count
        + 1
    )
    tiles, references = (
        np.full((capacity, size), row_count)
        for size in (TILE_SIZE, fixture.reference_count)
    )
    for early, group in fixture.group_rows(rows):
        for tile in np.array_split(early, math.ceil(len(early) / TILE_SIZE)):
            tiles[tile_count, : len(tile)], references[tile_count, : len(group)] = (
                tile,
                group,
            )
            tile_count += 1
    return tiles, references, tile_count


@jax.jit
def build_pool(
    rows: Rows, data: Array, noise: Array, tiles: Array, groups: Array, tile_count: int
) -> Batch:
    t = rows.times
    x = t * data + (1 - t) * noise

    def stabilize_tile(i: Array, targets: Array) -> Array:
        references = data[groups[i]]
        logits = compute_posterior_logits(x[tiles[i]], t[tiles[i]], references)
        return targets.at[tiles[i]].set(
            jax.nn.softmax(logits, where=groups[i] < len(x)) @ references, mode="drop"
        )

    return x, t, rows.labels, jax.lax.fori_loop(0, tile_count, stabilize_tile, data)


def build_trainer(fixture: Fixture, shard_count: int) -> Variant:
    """With several shards, each device computes the gradient of its part of the batch.

    It unfolds, as the step takes five times as long with XLA's convolutions.
    """
    dataset, weights = (
        jnp.array(fixture.create_dataset()),
        load_transposed_weights(fixture),
    )
    squares = {
        name: jnp.zeros_like(w)
        for name, w in weights.items()
        if name not in fixture.muon_weights
    }
    state = TrainingState(
        weights,
        jax.tree.map(jnp.zeros_like, weights),
        squares,
        jax.tree.map(jnp.copy, weights),
        jnp.float32(0),
    )
    mesh, key = (
        jax.sharding.Mesh(jax.devices()[:shard_count], "rows"),
        jax.random.key(0, impl="rbg"),
    )
    replicated, sharded = PartitionSpec(), PartitionSpec(None, "rows")
    state = jax.device_put(state, jax.NamedSharding(mesh, replicated))

    def take_step(state: TrainingState, batch: Batch) -> tuple[TrainingState, Array]:
        result = jax.value_and_grad(
            lambda w: JAXNetwork(fixture, w, unfolds=True).compute_loss(jnp, *batch)
        )(state.weights)
        loss, gradients = jax.lax.pmean(result, "rows") if shard_count > 1 else result
        return update_weights(fixture, state, gradients), loss

    @jax.jit(donate_argnums=0)
    @jax.shard_map(
        mesh=mesh, in_specs=(replicated, sharded), out_specs=replicated, check_vma=False
    )
    def take_steps(state: TrainingState, batches: Batch) -> tuple[TrainingState, Array]:
        return jax.lax.scan(take_step, state, batches)

    @jax.jit
    def draw_points(
        dataset: Array, examples: Array, key: Array
    ) -> tuple[Array, Array, Array]:
        key, noise_key = jax.random.split(key)
        return (
            dataset[examples],
            jax.random.normal(noise_key, (len(examples), fixture.dim)),
            key,
        )

    def train(pool: Batch) -> Floats:
        nonlocal state
        batches = tuple(a.reshape(-1, fixture.batch_size, *a.shape[1:]) for a in pool)
        state, losses = take_steps(
            state, jax.device_put(batches, jax.NamedSharding(mesh, sharded))
        )
        return np.asarray(losses)

    def train_on_pool() -> None:
        nonlocal key
        rows = fixture.draw_rows()
        data, noise, key = draw_points(dataset, rows.examples, key)
        train(build_pool(rows, data, noise, *tile_groups(fixture, rows)))

    def compute_checks() -> dict[str, Floats]:
        rows, checks = fixture.get_check_rows(), fixture.checks
        batch = build_pool(
            rows, checks["data"], checks["noise"], *tile_groups(fixture, rows)
        )
        losses = train(
            tuple(jnp.concatenate([a] * len(checks["losses"])) for a in batch)
        )
        return {"targets": np.asarray(batch[-1]), "losses": losses}

    return Variant(train_on_pool, compute_checks)


def build_sampler(fixture: Fixture, labels: Indices, unfolds: bool) -> Variant:
    """Chunks go to the devices in turn, which run them concurrently."""
    chunks = [fixture.append_null_labels(chunk) for chunk in split_labels(labels)]
    weights = load_transposed_weights(fixture)
    replicas = [jax.device_put(weights, device) for device in jax.devices()]
    times, factors = (
        tabulate_time_features(fixture),
        fixture.list_solver_steps(fixture.settings["churn"]),
    )
    keys = list(jax.random.split(jax.random.key(0, impl="rbg"), len(chunks)))

    def integrate(weights: Weights, doubled: Array, noise: Array) -> Array:
        def take_step(
            state: tuple[Array, Array], inputs: tuple[TimeFeatures, Array, Array]
        ) -> tuple[tuple[Array, Array], None]:
            time, factors, index = inputs
            return JAXNetwork(fixture, weights, unfolds).take_solver_step(
                *state, time, doubled, factors, noise[index]
            ), None

        return jax.lax.scan(
            take_step,
            (noise[0], noise[0]),
            (times, factors, jnp.arange(len(factors)) + 1),
        )[0][0]

    @jax.jit
    def sample(weights: Weights, doubled: Array, key: Array) -> Array:
        return integrate(
            weights,
            doubled,
            jax.random.normal(key, (len(factors), len(doubled) // 2, fixture.dim)),
        )

    def sample_chunks() -> None:
        jax.block_until_ready(
            [
                sample(replicas[i % len(replicas)], chunk, keys[i])
                for i, chunk in enumerate(chunks)
            ]
        )

    def compute_checks() -> dict[str, Floats]:
        doubled = fixture.append_null_labels(
            fixture.checks["sample_labels"].astype(np.int64)
        )
        return {
            "samples": np.asarray(
                jax.jit(integrate)(weights, doubled, fixture.checks["sample_noise"])
            )
        }

    return Variant(sample_chunks, compute_checks)


def list_trainers(fixture: Fixture) -> Variants:
    return {
        ("f32", f"unfolded, {count} shards"): functools.partial(
            build_trainer, fixture, count
        )
        for count in {1, math.gcd(CORE_COUNT, fixture.batch_size)}
    }


def list_samplers(fixture: Fixture, labels: Indices) -> Variants:
    return {
        (
            "f32",
            "unfolded" if unfolds else "convolutions",
        ): functools.partial(build_sampler, fixture, labels, unfolds)
        for unfolds in (False, True)
    }
