"""Writes kinks.safetensors: PyTorch's values and gradients at kinks, ties, infinities and NaN.

Run it in this folder, with torch and safetensors installed. The names are those of kink_test.go.
Each case stores its inputs, y, and the gradient of sum(y * w) for each input, where w is 1, 2, 3, 1, ...
"""

import itertools
from math import inf, nan

import torch
import torch.nn.functional as F
from more_cases import add_kink_cases
from safetensors.torch import save_file

tensors = {}
SPECIAL = [-inf, -1, -0.0, 0, 0.5, 1, 2, inf, nan]


def case(name, f, *inputs):
    xs = [torch.tensor(x, dtype=torch.float64, requires_grad=True) for x in inputs]
    y = f(*xs)
    w = (torch.arange(y.numel()) % 3 + 1).reshape(y.shape)
    tensors[f"{name}:y"] = y.detach().contiguous()
    for i, (x, g) in enumerate(zip(xs, torch.autograd.grad((y * w).sum(), xs))):
        tensors[f"{name}:x{i}"], tensors[f"{name}:g{i}"] = x.detach(), g.contiguous()


for name, f in dict(
    Square=torch.square, Abs=torch.abs, Exp=torch.exp, Log=torch.log, Sqrt=torch.sqrt, Sin=torch.sin, Cos=torch.cos,
    Tanh=torch.tanh, Sigmoid=torch.sigmoid, Softplus=F.softplus, ReLU=F.relu, SiLU=F.silu, GELU=F.gelu,
    NormalCDF=torch.special.ndtr, Clamp=lambda x: x.clamp(0, 1),
).items():
    case(name, f, SPECIAL)
for p in 0, 1, 2, 3, 4, 0.5, -1, -1.25:
    case(f"PowScalar/{p}", lambda x: x**p, SPECIAL)

for name, f in dict(
    Mul=torch.mul, Div=torch.div, Pow=torch.pow, Maximum=torch.maximum, Minimum=torch.minimum,
    Where=lambda a, b: torch.where(a != 0, a, b),
).items():
    case(name, f, *zip(*itertools.product(SPECIAL, repeat=2)))

rows = list(itertools.product([-inf, 0, 1, inf, nan], repeat=2))
for name, f in dict(
    Max=torch.amax, Min=torch.amin, LogSumExp=torch.logsumexp, Softmax=torch.softmax, LogSoftmax=torch.log_softmax,
    Variance=lambda x, axis: x.var(axis, correction=0), LayerNorm=lambda x, _: F.layer_norm(x, (2,), eps=1e-3),
    MaxPool2D=lambda x, _: F.max_pool2d(torch.stack([x, x], 1), 2),
).items():
    case(name, lambda x: f(x, 1), rows)

add_kink_cases(case, SPECIAL)
save_file(tensors, "kinks.safetensors", {"torch": str(torch.__version__)})
