"""flowgrad's default network and loss, written once over the operations that each peer supplies."""

import abc
import math
import re
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from fixture import Fixture, Floats

Array: TypeAlias = Any  # the peer's own type, which has the arithmetic operators
Weights = dict[str, Array]

PATCH_SIDE, NORM_EPSILON, MAX_INPUT = 4, 1e-5, 8.0


class TimeFeatures(NamedTuple):
    """The functions of t that the network reads, each with a row for every time."""

    t: Array
    sinusoids: Array
    input_scale: Array
    output_scale: Array
    skip_scale: Array
    sharpness: Array


def compute_time_features(xp: ModuleType, t: Array, size: int) -> TimeFeatures:
    """xp is numpy, torch or jax.numpy, and t has shape [rows, 1]."""
    angles = t * xp.exp(xp.linspace(0, math.log(100), size // 2, dtype=t.dtype))
    return TimeFeatures(
        t,
        xp.concatenate([xp.sin(angles), xp.cos(angles)], axis=1),
        1 / xp.sqrt((0.63 * t) ** 2 + (1 - t) ** 2),
        1.05 - t,
        t / (0.7 * (t**2 + (1 - t) ** 2)),
        2 + 2 * t / (1.02 - t),
    )


def tabulate_time_features(fixture: Fixture) -> TimeFeatures:
    """Returns the features of every solver step, with shape [steps, 1, size]. Peers do not pay for them."""
    times = np.array(fixture.solver_times[:-1], np.float32)[:, None]
    features = compute_time_features(
        np, times, fixture.weights["label.weight"].shape[1]
    )
    return TimeFeatures(*(feature[:, None] for feature in features))


def load_weights(fixture: Fixture) -> dict[str, Floats]:
    """Returns the weights, with a matrix [outputs, inputs] for every layer."""
    return {
        name: w.reshape(len(w), -1) if w.ndim > 2 else w
        for name, w in fixture.weights.items()
    }


class Network(abc.ABC):
    """Images have their channels last. If it unfolds, windows are concatenated slices and not convolutions."""

    def __init__(self, fixture: Fixture, weights: Weights, unfolds: bool) -> None:
        self.weights, self.unfolds = weights, unfolds
        self.side, self.grid_side = fixture.side, fixture.side // PATCH_SIDE
        self.guidance_weight, self.has_root_loss = (
            fixture.settings["guidance_weight"],
            fixture.settings["root_loss"],
        )
        self.features, self.cell_features = fixture.weights[
            "stages.0.lift.weight"
        ].shape
        self.embedding_size, self.embed_side = (
            fixture.weights["label.weight"].shape[1],
            fixture.weights["embed.weight"].shape[1],
        )
        stage_count = sum(name.endswith(".lift.weight") for name in weights)
        self.patch_blocks = [  # of each stage
            sorted(
                name.removesuffix(".up.bias")
                for name in weights
                if re.fullmatch(rf"stages\.{i}\..*\.up\.bias", name)
            )
            for i in range(stage_count)
        ]

    @abc.abstractmethod
    def apply_linear(self, name: str, x: Array, silu: bool = False) -> Array:
        """Applies a layer along the last axis, and then optionally SiLU."""

    @abc.abstractmethod
    def apply_conv(
        self,
        name: str,
        x: Array,
        side: int,
        stride: int,
        padding: tuple[int, int],
        silu: bool,
    ) -> Array:
        """padding is that before and after both image axes."""

    @abc.abstractmethod
    def pad_images(self, x: Array, padding: tuple[int, int]) -> Array: ...

    @abc.abstractmethod
    def concat(self, parts: list[Array], axis: int) -> Array: ...

    @abc.abstractmethod
    def split_halves(self, x: Array, axis: int) -> tuple[Array, Array]: ...

    @abc.abstractmethod
    def silu(self, x: Array) -> Array: ...

    @abc.abstractmethod
    def softplus(self, x: Array) -> Array: ...

    @abc.abstractmethod
    def layer_norm(self, x: Array) -> Array: ...

    def apply_patch_block(self, name: str, u: Array, padding: tuple[int, int]) -> Array:
        if self.unfolds:
            padded, spans = self.pad_images(u, padding), [slice(0, -1), slice(1, None)]
            windows = self.concat(
                [padded[:, rows, columns] for rows in spans for columns in spans], 3
            )
            hidden = self.apply_linear(name + ".up", windows, True)
        else:
            hidden = self.apply_conv(name + ".up", u, 2, 1, padding, True)
        return u + self.apply_linear(name + ".down", hidden)

    def embed_patches(self, images: Array) -> Array:
        grid, side, overlap = (
            self.grid_side,
            self.embed_side,
            self.embed_side - PATCH_SIDE,
        )
        if not self.unfolds:
            return self.apply_conv(
                "embed", images, side, PATCH_SIDE, (overlap // 2, overlap // 2), False
            )
        # Along each axis, a window is one block of pixels and the start of the next.
        padded = self.pad_images(images, (overlap // 2, PATCH_SIDE - overlap // 2))
        blocks = padded.reshape(-1, grid + 1, PATCH_SIDE, self.side + PATCH_SIDE)
        blocks = self.concat([blocks[:, :-1], blocks[:, 1:, :overlap]], 2).reshape(
            -1, grid + 1, PATCH_SIDE
        )
        windows = self.concat([blocks[:, :-1], blocks[:, 1:, :overlap]], 2).reshape(
            -1, grid, side, grid, side
        )
        return self.apply_linear(
            "embed", windows.swapaxes(2, 3).reshape(-1, grid, grid, side**2)
        )

    def merge_patches(self, patches: Array) -> Array:
        pixels = patches.reshape(
            -1, self.grid_side, self.grid_side, PATCH_SIDE, PATCH_SIDE
        ).swapaxes(2, 3)
        return pixels.reshape(-1, self.side**2)

    def estimate_data(
        self,
        x: Array,
        time: TimeFeatures,
        embeddings: Array,
        expand: Callable[[Array], Array],
        repeat: Callable[[Array], Array],
    ) -> Array:
        """expand maps rows from one for each embedding to one for each result, and repeat from one for each x."""
        grid, linear = self.grid_side, self.apply_linear
        c = self.silu(linear("time", time.sinusoids) + embeddings)
        images = (
            ((x + time.t) * time.input_scale)
            .clip(-MAX_INPUT, MAX_INPUT)
            .reshape(-1, self.side, self.side, 1)
        )
        scale, shift = self.split_halves(
            expand(linear("mod", c)).reshape(-1, 1, 1, 2 * self.features), 3
        )
        u, h, block_count = (
            repeat(self.embed_patches(images)) * (scale + 1) + shift,
            None,
            0,
        )
        for i, patch_blocks in enumerate(self.patch_blocks):
            cells = linear(f"stages.{i}.squeeze", self.silu(u)).reshape(
                -1, grid * grid * self.cell_features
            )
            gathered = linear(f"stages.{i}.gather", cells)
            h = gathered if h is None else h + gathered
            scale, shift = self.split_halves(expand(linear(f"blocks.{i}.mod", c)), 1)
            gate, value = self.split_halves(
                linear(f"blocks.{i}.up", self.layer_norm(h) * (scale + 1) + shift), 1
            )
            h = h + linear(f"blocks.{i}.down", self.silu(gate) * value)
            normalized = self.layer_norm(h)
            cells = linear(f"stages.{i}.spread", normalized).reshape(
                -1, grid, grid, self.cell_features
            )
            u = u + linear(f"stages.{i}.lift", cells)
            for name in patch_blocks:
                u = self.apply_patch_block(
                    name, u, (0, 1) if block_count % 2 else (1, 0)
                )
                block_count += 1

        detail, gates = (
            self.merge_patches(linear(name, u)) for name in ("head", "gates")
        )
        skip = self.softplus(gates + expand(linear("gate", c))) * repeat(
            x * time.skip_scale
        )
        v, k = (
            (detail + linear("out", normalized)) * time.output_scale + skip,
            time.sharpness,
        )
        return (self.softplus((v + 1) * k) - self.softplus((v - 1) * k)) / k - 1

    def compute_loss(
        self, xp: ModuleType, x: Array, t: Array, labels: Array, targets: Array
    ) -> Array:
        time = compute_time_features(xp, t, self.embedding_size)
        estimate = self.estimate_data(
            x, time, self.weights["label.weight"][labels], lambda v: v, lambda v: v
        )
        losses = ((estimate - targets) ** 2).mean(1) / (1 - t[:, 0]).clip(0.05, 1) ** 2
        return (xp.sqrt(losses + 0.01) if self.has_root_loss else losses).mean()

    def estimate_guided(self, x: Array, time: TimeFeatures, labels: Array) -> Array:
        """As flowgrad does, conditions once for each class, and embeds x once for both passes."""
        table = self.weights["label.weight"]
        both = self.estimate_data(
            x, time, table, lambda v: v[labels], lambda v: self.concat([v, v], 0)
        )
        conditional, unconditional = self.split_halves(both, 0)
        return unconditional + (conditional - unconditional) * self.guidance_weight

    def take_solver_step(
        self,
        x: Array,
        previous: Array,
        time: TimeFeatures,
        labels: Array,
        factors: Array,
        noise: Array,
    ) -> tuple[Array, Array]:
        """Returns the next points and the estimate. The factors are a row of Fixture.list_solver_steps."""
        estimate = self.estimate_guided(x, time, labels)
        return x * factors[0] + estimate * factors[1] + previous * factors[
            2
        ] + noise * factors[3], estimate


def compute_posterior_logits(x: Array, t: Array, references: Array) -> Array:
    """Returns log p(reference | x), up to a constant, on the linear path."""
    return (x @ references.T - t * (0.5 * (references * references).sum(1))) * (
        t / (1 - t) ** 2
    )


def orthogonalize(xp: ModuleType, matrices: Array) -> Array:
    """Returns Muon's update for a stack of matrices, scaled to the root mean square of AdamW's."""
    is_tall = matrices.shape[1] > matrices.shape[2]
    x = matrices.mT if is_tall else matrices
    x = x / xp.sqrt((x * x).sum((1, 2)))[:, None, None].clip(1e-7)
    for _ in range(5):
        gram = x @ x.mT
        x = 3.4445 * x + (-4.7750 * gram + 2.0315 * (gram @ gram)) @ x
    return (x.mT if is_tall else x) * (0.2 * math.sqrt(x.shape[2]))


def group_by_shape(names: list[str], weights: Weights) -> list[list[str]]:
    """Returns the matrices that can be orthogonalized as one stack."""
    groups: dict[tuple[int, ...], list[str]] = {}
    for name in names:
        groups.setdefault(tuple(weights[name].shape), []).append(name)
    return list(groups.values())
