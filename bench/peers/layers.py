"""Times the cases of BenchmarkLayers in PyTorch's eager mode, and prints them as Go does.

usage: layers.py [regex of names] [seconds for each case]
"""

import re
import sys
from collections.abc import Callable, Iterator
from functools import partial

import torch
import torch.nn.functional as F
from ops import gradient, measure
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader, TensorDataset

Step = Callable[[], object]

# batch size, sequence length, width
SIZES = {
    "small": (2, 4, 16),
    "awkward": (37, 19, 75),
    "medium": (32, 32, 128),
    "large": (64, 16, 512),
}


def make_module_step(
    module: nn.Module, forward: Callable[[Tensor], Tensor], *shape: int
) -> Step:
    """Returns a step that sums forward(x), and takes the gradients of x and of every parameter."""
    x = torch.randn(shape, requires_grad=True)
    inputs = [x, *module.parameters()]

    def run_step() -> None:
        y = forward(x)
        y.detach().sum()
        torch.autograd.grad(y, inputs, torch.ones_like(y))

    return run_step


def make_recurrent_steps(
    layer_type: type[nn.LSTM | nn.GRU], batch: int, length: int, width: int
) -> list[Step]:
    """On the CPU, nn.LSTM is oneDNN's fused kernel, whose own layout has the length first."""
    layer = layer_type(width, width)
    return [make_module_step(layer, lambda x: layer(x)[0], length, batch, width)]


def make_cell_steps(batch: int, _length: int, width: int) -> list[Step]:
    cell, layer, state = (
        nn.LSTMCell(width, width),
        nn.LSTM(width, width),
        torch.randn(1, batch, width),
    )
    return [
        make_module_step(
            cell, lambda x: cell(x, (state[0], state[0]))[0], batch, width
        ),
        make_module_step(layer, lambda x: layer(x, (state, state))[0], 1, batch, width),
    ]


def make_conv_steps(batch: int, length: int, width: int) -> list[Step]:
    """The second step is the same convolution in two dimensions, which can have its channels last."""
    channels, length = width // 4, 8 * length
    shapes = (batch, channels, 1, length), (channels, channels, 1, 5), (channels,)
    return [
        gradient(
            partial(F.conv1d, padding=2),
            (batch, channels, length),
            (channels, channels, 5),
            (channels,),
        ),
        gradient(
            partial(F.conv2d, padding=(0, 2)), *shapes, layout=torch.channels_last
        ),
    ]


def make_checkpoint_steps(batch: int, length: int, width: int) -> list[Step]:
    blocks = nn.ModuleList(
        nn.Sequential(nn.Linear(width, width), nn.Tanh(), nn.Dropout(0.1))
        for _ in range(4)
    )

    def run_blocks(x: Tensor) -> Tensor:
        for block in blocks:
            x = checkpoint(block, x, use_reentrant=False)
        return x

    return [make_module_step(blocks, run_blocks, batch * length, width)]


def make_per_example_steps(batch: int, _length: int, width: int) -> list[Step]:
    """Each step sums the examples' gradients, clipped to a norm of 1: vectorized, or in a loop."""
    net = nn.Sequential(nn.Linear(width, width), nn.Tanh(), nn.Linear(width, 10))
    params = {name: p.detach() for name, p in net.named_parameters()}
    inputs, labels = torch.randn(batch, width), torch.arange(batch) * 7 % 10

    def compute_loss(params: dict[str, Tensor], x: Tensor, label: Tensor) -> Tensor:
        return F.cross_entropy(torch.func.functional_call(net, params, x), label)

    compute_gradients = torch.func.vmap(torch.func.grad(compute_loss), (None, 0, 0))

    def run_vectorized() -> list[Tensor]:
        grads = [
            g.flatten(1) for g in compute_gradients(params, inputs, labels).values()
        ]
        factors = (
            torch.stack([g.norm(dim=1) for g in grads])
            .norm(dim=0)
            .reciprocal()
            .clamp(max=1)
        )
        return [factors @ g for g in grads]

    def run_loop() -> None:
        sums = [torch.zeros_like(p) for p in params.values()]
        for x, label in zip(inputs, labels):
            grads = torch.autograd.grad(
                F.cross_entropy(net(x), label), list(net.parameters())
            )
            norm = nn.utils.get_total_norm(grads).item()
            for total, g in zip(sums, grads):
                total.add_(g, alpha=min(1, 1 / norm))

    return [run_vectorized, run_loop]


def make_minibatch_steps(batch: int, length: int, width: int) -> list[Step]:
    """Each step is an epoch of `length` batches: from a DataLoader, or by indexing with a permutation."""
    inputs, labels = torch.randn(batch * length, width), torch.arange(batch * length)
    loader = DataLoader(TensorDataset(inputs, labels), batch, shuffle=True)

    def index_batches() -> Iterator[tuple[Tensor, Tensor]]:
        for indices in torch.randperm(len(inputs)).split(batch):
            yield inputs.index_select(0, indices), labels.index_select(0, indices)

    return [lambda: sum(1 for _ in loader), lambda: sum(1 for _ in index_batches())]


FAMILIES: dict[str, Callable[[int, int, int], list[Step]]] = {
    "lstm": partial(make_recurrent_steps, nn.LSTM),
    "lstmmixed": partial(
        make_recurrent_steps, nn.LSTM
    ),  # float32 is PyTorch's fastest on a CPU without bfloat16
    "gru": partial(make_recurrent_steps, nn.GRU),
    "lstmcell": make_cell_steps,
    "conv1d": make_conv_steps,
    "checkpoint": make_checkpoint_steps,
    "perexample": make_per_example_steps,
    "minibatches": make_minibatch_steps,
}


def main(pattern: str = ".", seconds: str = "1") -> None:
    torch.manual_seed(0)
    for size, dimensions in SIZES.items():
        for family, make_steps in FAMILIES.items():
            name = f"BenchmarkLayers/{family}/{size}"
            if re.search(pattern, name):
                timings = [
                    measure(step, float(seconds)) for step in make_steps(*dimensions)
                ]
                count, nanoseconds = min(timings, key=lambda timing: timing[1])
                print(f"{name}\t{count}\t{nanoseconds:.0f} ns/op", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
