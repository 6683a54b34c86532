"""Times the cases of BenchmarkOps in PyTorch's eager mode, and prints them as Go does.

usage: ops.py [regex of names] [seconds for each case]
"""

import re
import sys
import time

import torch
import torch.nn.functional as F
from ops_math import list_math_cases
from torch import nn

SIZES = {"small": (8, 16, 1, 2, 8), "large": (256, 1024, 32, 32, 32), "awkward": (37, 300, 37, 5, 19)}
LAYOUTS = torch.contiguous_format, torch.channels_last


def cycle(n, limit):
    return torch.arange(n) * 7 % limit


def gradient(f, *shapes, dtype=torch.float32, layout=torch.contiguous_format):
    """Returns a step that runs f, sums its result, and takes the gradient of every input."""
    xs = [torch.randn(shape, dtype=dtype) for shape in shapes]
    xs = [(x.contiguous(memory_format=layout) if x.ndim == 4 else x).requires_grad_() for x in xs]

    def step():
        # The gradient of sum() would have stride 0, which sends some operations down slow paths.
        y = f(*xs)
        y.detach().sum()
        torch.autograd.grad(y, xs, torch.ones_like(y))

    return step


def on_images(f, *shapes):
    """Returns a step for each layout of images, of which the faster counts."""
    return [gradient(f, *shapes, layout=layout) for layout in LAYOUTS]


def hvp(rows, width):
    x, w, v = torch.randn(rows, width) / width, torch.randn(width, width, requires_grad=True), torch.randn(width, width)

    def step():
        (g,) = torch.autograd.grad((x @ w).tanh().square().sum(), w, create_graph=True)
        torch.autograd.grad(g, w, v)

    return step


def cnn_step(batch, layout):
    net = nn.Sequential(
        nn.Conv2d(1, 16, 5), nn.MaxPool2d(2), nn.ReLU(), nn.Conv2d(16, 32, 5), nn.MaxPool2d(2), nn.ReLU(),
        nn.Flatten(), nn.Dropout(0.25), nn.Linear(512, 128), nn.ReLU(), nn.Linear(128, 10),
    ).to(memory_format=layout)
    adam = torch.optim.AdamW(net.parameters(), 1e-5, fused=True)
    images, labels = torch.randn(batch, 1, 28, 28), cycle(batch, 10)

    def step():
        adam.zero_grad()
        F.cross_entropy(net(images), labels).backward()
        adam.step()

    return step


def cases(rows, width, count, channels, side):
    matrix, row, square = (rows, width), (width,), (width, width)
    images, filters = (count, channels, side, side), (channels, channels, 3, 3)
    batch, picks, labels = (count, side, side), cycle(rows, rows // 2), cycle(rows, width)
    return dict(
        arithmetic=gradient(lambda a, b: (a * b + a) / b, matrix, matrix),
        broadcast=gradient(lambda a, b, c: a * b + c, matrix, row, (rows, 1)),
        functions=gradient(lambda x: x.sin().exp().sqrt().log(), matrix),
        pow=gradient(lambda x: x.abs() ** 1.7, matrix),
        activations=gradient(lambda x: F.softplus(F.silu(x.relu()).tanh().sigmoid()), matrix),
        gelu=gradient(F.gelu, matrix),
        select=gradient(lambda a, b: torch.where(a < b, a.clamp(-1, 1), a.maximum(b)), matrix, matrix),
        sum=gradient(lambda x: x.sum(0).sum() + x.mean(1), matrix),
        statistics=gradient(lambda x: x.amax(1) + x.var(1, correction=0) + x.logsumexp(1), matrix),
        softmax=gradient(lambda a, b: a.softmax(1) * b, matrix, matrix),
        crossentropy=gradient(lambda x: F.cross_entropy(x, labels), matrix),
        layernorm=gradient(lambda a, b: F.layer_norm(a, row) * b, matrix, matrix),
        layout=gradient(lambda a, b: torch.cat([a[:, 1:-1], b], 1).T.contiguous(), matrix, matrix),
        gather=gradient(lambda x: x.index_select(0, picks), matrix),
        linear=gradient(F.linear, matrix, square, row),
        batchmatmul=gradient(torch.matmul, batch, batch),
        conv=on_images(lambda x, w, b: F.conv2d(x, w, b, 1, 1), images, filters, (channels,)),
        stridedconv=on_images(lambda x, w: F.conv2d(x, w, None, 2, 1), images, filters),
        transposedconv=on_images(lambda x, w: F.conv_transpose2d(x, w, None, 2, 1), images, filters),
        depthwiseconv=on_images(lambda x, w: F.conv2d(x, w, None, 1, 1, 1, channels), images, (channels, 1, 3, 3)),
        upsample=on_images(lambda x: F.interpolate(x, scale_factor=2), images),
        bilinear=on_images(lambda x: F.interpolate(x, scale_factor=2, mode="bilinear"), images),
        groupnorm=on_images(lambda x, w, b: F.group_norm(x, 1 + channels // 10, w, b), images, (channels,), (channels,)),
        batchnorm=on_images(lambda x, w, b: F.batch_norm(x, None, None, w, b, True), images, (channels,), (channels,)),
        rmsnorm=gradient(lambda x, w: F.rms_norm(x, row, w, 1e-5), matrix, row),
        attention=gradient(lambda *x: F.scaled_dot_product_attention(*x, is_causal=True), *[(1, channels, rows, side)] * 3),
        maxpool=on_images(lambda x: F.max_pool2d(x, 2), images),
        avgpool=on_images(lambda x: F.avg_pool2d(x, 2), images),
        **list_math_cases(gradient, matrix, batch, labels),
        matmul64=gradient(torch.matmul, matrix, square, dtype=torch.float64),
        hvp=hvp(rows, width),
        cnnstep=[cnn_step(rows, layout) for layout in LAYOUTS],
    )


def measure(step, seconds):
    for _ in range(3):  # the first calls choose kernels and fill caches
        step()
    count, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds:
        step()
        count += 1
    return count, elapsed / count * 1e9


def main(pattern=".", seconds="1"):
    torch.manual_seed(0)
    for size, dimensions in SIZES.items():
        for family, steps in cases(*dimensions).items():
            name = f"BenchmarkOps/{family}/{size}"
            if re.search(pattern, name):
                timings = [measure(step, float(seconds)) for step in (steps if isinstance(steps, list) else [steps])]
                count, nanoseconds = min(timings, key=lambda timing: timing[1])
                print(f"{name}\t{count}\t{nanoseconds:.0f} ns/op", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
