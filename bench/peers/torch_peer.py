"""The workloads in PyTorch: eager, or with torch.compile."""

import types

import torch
import torch.nn.functional as F

from models import MODELS
from networks import BATCH, CLASSES, DIM, FREQUENCIES, SAMPLE_STEPS, Network, initial, pass_labels, training_set

# Where the CPU lacks bfloat16, PyTorch emulates it far more slowly than it runs float32.
PRECISIONS = ["f32", "bf16"] if torch.ops.mkldnn._is_mkldnn_bf16_supported() else ["f32"]
TYPES = {"f32": torch.float32, "bf16": torch.bfloat16}
compiled = False


def onednn_linear(v, weight, bias):
    """oneDNN has twice MKL's speed on AMD, but this call has no gradient."""
    return torch.ops.mkldnn._linear_pointwise(v.to(weight.dtype), weight, bias, "none", [], "")


def operations(linear):
    return types.SimpleNamespace(
        linear=linear, frequencies=torch.tensor(FREQUENCIES), sin=torch.sin, cos=torch.cos, tanh=torch.tanh,
        silu=F.silu, softplus=F.softplus, concat=torch.cat, halves=lambda v, axis: v.chunk(2, axis),
        norm=lambda v: F.layer_norm(v, v.shape[1:]), at_least=torch.clamp_min, float32=torch.Tensor.float,
    )


def tune(f):
    if not compiled:
        return f
    from torch._inductor import config

    config.cpp_wrapper = config.freezing = True
    torch.compiler.reset()
    return torch.compile(f, dynamic=False)


def autocast(precision):
    return torch.autocast("cpu", torch.bfloat16, enabled=precision == "bf16")


def matmul(m, k, n, precision):
    a, b = torch.rand(m, k).to(TYPES[precision]), torch.rand(n, k).to(TYPES[precision])
    return lambda: onednn_linear(a, b, None)


def train(model, precision):
    images, labels = map(torch.tensor, training_set())
    params = {name: torch.tensor(v, requires_grad=True) for name, v in initial(model).items()}
    live = list(params.values())
    average, adam = [v.detach().clone() for v in live], torch.optim.AdamW(live, 1e-3, fused=True)
    loss = tune(Network(operations(F.linear), params).loss)

    def step():
        rows = torch.randint(len(images), (BATCH,))
        y = torch.where(torch.rand(BATCH) < 0.1, CLASSES, labels[rows])
        with autocast(precision):
            value = loss(model, images[rows], y, torch.rand(BATCH, 1), torch.randn(BATCH, DIM))
        adam.zero_grad()
        value.backward()
        adam.step()
        with torch.no_grad():
            torch._foreach_lerp_(average, live, 0.001)

    return step


def model_step(name, precision):
    batch, build = MODELS[name]
    model = build(batch)
    adam, loss = torch.optim.AdamW(model.parameters(), 1e-3, fused=True), tune(model)

    def step():
        with autocast(precision):
            value = loss()
        adam.zero_grad()
        value.backward()
        adam.step()

    return step


def sample(n, guided, precision):
    y, params = torch.tensor(pass_labels(n, guided)), {name: torch.tensor(v) for name, v in initial("residual").items()}
    for name, v in params.items():
        if compiled:  # which packs the parameters that it freezes
            params[name] = torch.nn.Parameter(v)
        elif name.endswith(".weight"):
            params[name] = torch.ops.mkldnn._reorder_linear_weight(v.to(TYPES[precision]), len(y))
        else:
            params[name] = v.to(TYPES[precision])
    step = tune(Network(operations(F.linear if compiled else onednn_linear), params).euler_step)

    def run():
        with torch.no_grad(), autocast(precision):
            x = torch.randn(n, DIM)
            for i in range(SAMPLE_STEPS):
                x = step(x, torch.full((1, 1), i / SAMPLE_STEPS), y, guided)

    return run
