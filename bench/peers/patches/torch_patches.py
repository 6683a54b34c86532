"""The default network in PyTorch: eager, or with torch.compile."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

import numpy as np
import torch
import torch._inductor.config
import torch.nn.functional as F
from fixture import (
    ADAM_BETAS,
    ADAM_EPSILON,
    CORE_COUNT,
    MUON_MOMENTUM,
    Fixture,
    Floats,
    Indices,
    Rows,
    run_on_threads,
    split_labels,
)
from network import (
    NORM_EPSILON,
    Network,
    TimeFeatures,
    compute_posterior_logits,
    group_by_shape,
    load_weights,
    orthogonalize,
    tabulate_time_features,
)
from torch import Tensor
from variants import Variant, Variants

torch.set_flush_denormal(True)

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


class TorchNetwork(Network):
    def apply_linear(self, name: str, x: Tensor, silu: bool = False) -> Tensor:
        y = F.linear(x, self.weights[name + ".weight"], self.weights[name + ".bias"])
        return F.silu(y) if silu else y

    def apply_conv(
        self,
        name: str,
        x: Tensor,
        side: int,
        stride: int,
        padding: tuple[int, int],
        silu: bool,
    ) -> Tensor:
        weight = (
            self.weights[name + ".weight"]
            .view(-1, side, side, x.shape[3])
            .permute(0, 3, 1, 2)
        )
        y = F.conv2d(
            self.pad_images(x, padding).permute(0, 3, 1, 2),
            weight,
            self.weights[name + ".bias"],
            stride,
        )
        return (F.silu(y) if silu else y).permute(0, 2, 3, 1)

    def pad_images(self, x: Tensor, padding: tuple[int, int]) -> Tensor:
        return F.pad(x, (0, 0, *padding, *padding))

    def concat(self, parts: list[Tensor], axis: int) -> Tensor:
        return torch.cat(parts, axis)

    def split_halves(self, x: Tensor, axis: int) -> tuple[Tensor, Tensor]:
        return x.chunk(2, axis)

    def silu(self, x: Tensor) -> Tensor:
        return F.silu(x)

    def softplus(self, x: Tensor) -> Tensor:
        return F.softplus(x)

    def layer_norm(self, x: Tensor) -> Tensor:
        return F.layer_norm(x, x.shape[1:], eps=NORM_EPSILON)


class OneDNNNetwork(TorchNetwork):
    """Has packed weights and fused activations, and no gradient. oneDNN has twice MKL's speed on AMD."""

    def __init__(
        self, fixture: Fixture, weights: dict[str, Tensor], unfolds: bool
    ) -> None:
        super().__init__(fixture, weights, unfolds)
        self.packed: dict[tuple[str, torch.Size], Tensor] = {}

    def apply_linear(self, name: str, x: Tensor, silu: bool = False) -> Tensor:
        if (name, x.shape) not in self.packed:
            row_count = x.shape[:-1].numel()
            self.packed[name, x.shape] = torch.ops.mkldnn._reorder_linear_weight(
                self.weights[name + ".weight"], row_count
            )
        activation = "swish" if silu else "none"
        return torch.ops.mkldnn._linear_pointwise(
            x,
            self.packed[name, x.shape],
            self.weights[name + ".bias"],
            activation,
            [],
            "",
        )

    def apply_conv(
        self,
        name: str,
        x: Tensor,
        side: int,
        stride: int,
        padding: tuple[int, int],
        silu: bool,
    ) -> Tensor:
        x, geometry = (
            self.pad_images(x, padding).permute(0, 3, 1, 2),
            ([0, 0], [stride, stride], [1, 1], 1),
        )
        if (name, x.shape) not in self.packed:
            weight = (
                self.weights[name + ".weight"]
                .view(-1, side, side, x.shape[1])
                .permute(0, 3, 1, 2)
            )
            self.packed[name, x.shape] = torch.ops.mkldnn._reorder_convolution_weight(
                weight, *geometry, x.shape
            )
        weight, bias, activation = (
            self.packed[name, x.shape],
            self.weights[name + ".bias"],
            "swish" if silu else "none",
        )
        return torch.ops.mkldnn._convolution_pointwise(
            x, weight, bias, *geometry, activation, [], ""
        ).permute(0, 2, 3, 1)


def compile_if(
    compiles: bool, function: Callable[Parameters, Result]
) -> Callable[Parameters, Result]:
    return (
        torch.compile(
            function, dynamic=False, fullgraph=True, options={"cpp_wrapper": True}
        )
        if compiles
        else function
    )


def build_trainer(fixture: Fixture, unfolds: bool, compiles: bool) -> Variant:
    torch.set_num_threads(CORE_COUNT)
    torch.compiler.reset()
    settings, dataset = fixture.settings, torch.from_numpy(fixture.create_dataset())
    rate, decay = settings["learning_rate"], settings["weight_decay"]
    weights = {
        name: torch.tensor(w, requires_grad=True)
        for name, w in load_weights(fixture).items()
    }
    live, averages = (
        list(weights.values()),
        [w.detach().clone() for w in weights.values()],
    )
    adam_weights = [
        w for name, w in weights.items() if name not in fixture.muon_weights
    ]
    adam = torch.optim.AdamW(
        adam_weights, rate, ADAM_BETAS, ADAM_EPSILON, decay, fused=True
    )
    stacks = [
        [weights[name].detach() for name in names]
        for names in group_by_shape(fixture.muon_weights, weights)
    ]
    momenta, muon_rate = (
        [torch.zeros_like(torch.stack(stack)) for stack in stacks],
        rate * settings["muon_scale"],
    )
    network = TorchNetwork(fixture, weights, unfolds)
    compute_loss = compile_if(
        compiles, lambda *batch: network.compute_loss(torch, *batch)
    )
    names_by_stack = group_by_shape(fixture.muon_weights, weights)

    def update_muon_weights(gradients: list[list[Tensor]]) -> None:
        """torch.optim.Muon iterates in bfloat16, which is far slower on a CPU without it."""
        for stack, momentum, stack_gradients in zip(
            stacks, momenta, gradients, strict=True
        ):
            gradient = torch.stack(stack_gradients)
            momentum.lerp_(gradient, 1 - MUON_MOMENTUM)
            for weight, update in zip(
                stack,
                orthogonalize(torch, gradient.lerp(momentum, MUON_MOMENTUM)),
                strict=True,
            ):
                weight.mul_(1 - muon_rate * decay).sub_(update, alpha=muon_rate)

    update_muon = compile_if(compiles, update_muon_weights)

    def build_pool(rows: Rows, data: Tensor, noise: Tensor) -> tuple[Tensor, ...]:
        t, targets = torch.from_numpy(rows.times), data.clone()
        x = torch.lerp(noise, data, t)
        for early, group in fixture.group_rows(rows):
            references = data[group]
            targets[early] = (
                compute_posterior_logits(x[early], t[early], references).softmax(1)
                @ references
            )
        return x, t, torch.from_numpy(rows.labels), targets

    def take_step(*batch: Tensor) -> Tensor:
        loss = compute_loss(*batch)
        loss.backward()
        adam.step()
        with torch.no_grad():
            update_muon(
                [[weights[name].grad for name in names] for names in names_by_stack]
            )
            torch._foreach_lerp_(averages, live, 1 - settings["ema_decay"])
        for weight in live:
            weight.grad = None
        return loss

    def train_on_pool() -> None:
        rows = fixture.draw_rows()
        pool = build_pool(
            rows, dataset[rows.examples], torch.randn(len(rows.examples), fixture.dim)
        )
        for batch in zip(
            *(tensor.split(fixture.batch_size) for tensor in pool), strict=True
        ):
            take_step(*batch)

    def compute_checks() -> dict[str, Floats]:
        batch = build_pool(
            fixture.get_check_rows(),
            *(torch.tensor(fixture.checks[name]) for name in ("data", "noise")),
        )
        losses = [take_step(*batch).item() for _ in fixture.checks["losses"]]
        return {"targets": batch[-1].numpy(), "losses": np.array(losses, np.float32)}

    return Variant(train_on_pool, compute_checks)


def build_sampler(
    fixture: Fixture, labels: Indices, unfolds: bool, compiles: bool
) -> Variant:
    chunks = split_labels(labels)
    thread_count = CORE_COUNT if len(chunks) == 1 and len(labels) > 1 else 1
    torch.set_num_threads(thread_count)
    torch.compiler.reset()
    weights = {
        name: torch.nn.Parameter(torch.tensor(w), False)
        for name, w in load_weights(fixture).items()
    }
    network = (TorchNetwork if compiles else OneDNNNetwork)(fixture, weights, unfolds)
    times = [
        TimeFeatures(*map(torch.tensor, step))
        for step in zip(*tabulate_time_features(fixture), strict=True)
    ]
    factors = torch.tensor(fixture.list_solver_steps(fixture.settings["churn"]))
    take_step = compile_if(compiles, network.take_solver_step)

    @torch.no_grad()
    def integrate(chunk: Indices, noise: Tensor) -> Tensor:
        x, estimate, doubled = (
            noise[0],
            torch.zeros_like(noise[0]),
            torch.from_numpy(fixture.append_null_labels(chunk)),
        )
        for i, time in enumerate(times):
            x, estimate = take_step(
                x, estimate, time, doubled, factors[i], noise[(i + 1) % len(noise)]
            )
        return x

    def sample(chunk: Indices) -> Tensor:
        torch.set_num_threads(thread_count)
        return integrate(
            chunk,
            torch.empty(len(times), len(chunk), fixture.dim).normal_(
                generator=torch.Generator()
            ),
        )

    def compute_checks() -> dict[str, Floats]:
        chunk = fixture.checks["sample_labels"].astype(np.int64).repeat(len(chunks[0]))
        with torch._inductor.config.patch(
            freezing=True
        ):  # which packs the weights for oneDNN
            samples = integrate(
                chunk,
                torch.tensor(fixture.checks["sample_noise"].repeat(len(chunk), 1)),
            )
        return {"samples": samples[-1:].numpy()}

    return Variant(
        run_on_threads(sample, chunks) if len(chunks) > 1 else lambda: sample(labels),
        compute_checks,
    )


def list_trainers(fixture: Fixture, compiles: bool = False) -> Variants:
    return {
        ("f32", "unfolded" if unfolds else "convolutions"): functools.partial(
            build_trainer, fixture, unfolds, compiles
        )
        for unfolds in (False, True)
    }


def list_samplers(
    fixture: Fixture, labels: Indices, compiles: bool = False
) -> Variants:
    return {
        (
            "f32",
            "unfolded" if unfolds else "convolutions",
        ): functools.partial(build_sampler, fixture, labels, unfolds, compiles)
        for unfolds in (False, True)
    }
