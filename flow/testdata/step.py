"""Writes step.safetensors: one training step of a small residual model in PyTorch, for step_test.go."""

import pathlib

import torch
import torch.nn.functional as F
from safetensors.torch import save_file

DIM, CLASSES, WIDTH, INNER, EMBEDDING, DEPTH, BATCH = 11, 3, 9, 5, 6, 2, 7
torch.manual_seed(0)
layers = {"time": (EMBEDDING, EMBEDDING), "in": (WIDTH, DIM), "out": (DIM, WIDTH), "gate": (1, EMBEDDING), "gates": (DIM, WIDTH)}
for i in range(DEPTH):
    layers |= {f"blocks.{i}.mod": (2 * WIDTH, EMBEDDING), f"blocks.{i}.up": (2 * INNER, WIDTH), f"blocks.{i}.down": (WIDTH, INNER)}
shapes = {"label.weight": (CLASSES + 1, EMBEDDING)}
for name, shape in layers.items():
    shapes |= {name + ".weight": shape, name + ".bias": shape[:1]}
w = {name: (0.3 * torch.randn(shape)).requires_grad_() for name, shape in shapes.items()}

z, y = 2 * torch.rand(BATCH, DIM) - 1, torch.tensor([0, 2, -1, 1, 2, -1, 0])
t = torch.tensor([0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98])[:, None]  # the last is past the loss's floor
x = t * z + (1 - t) * torch.randn(BATCH, DIM)


def linear(name, v):
    return F.linear(v, w[name + ".weight"], w[name + ".bias"])


angles = t * torch.logspace(0, 2, EMBEDDING // 2)
c, h = F.silu(linear("time", torch.cat([angles.sin(), angles.cos()], 1)) + w["label.weight"][y]), linear("in", x)
for i in range(DEPTH):
    scale, shift = linear(f"blocks.{i}.mod", c).chunk(2, 1)
    a, b = linear(f"blocks.{i}.up", F.layer_norm(h, [WIDTH]) * (1 + scale) + shift).chunk(2, 1)
    h = h + linear(f"blocks.{i}.down", F.silu(a) * b)
h = F.layer_norm(h, [WIDTH])
estimate = torch.tanh(linear("out", h) + F.softplus(linear("gate", c) + linear("gates", h)) * t / ((1 - t) ** 2 + 0.1) * x)
loss = ((estimate - z) / (1 - t).clamp(min=0.05)).square().mean()
loss.backward()

out = {"x": x, "z": z, "t": t, "y": y.float(), "loss": loss.detach()}
out |= {"before." + name: p.detach().clone() for name, p in w.items()}
out |= {"grad." + name: p.grad for name, p in w.items()}
torch.optim.AdamW(w.values(), 0.01, betas=(0.9, 0.99), weight_decay=0.1).step()
out |= {"after." + name: p.detach() for name, p in w.items()}
save_file(out, pathlib.Path(__file__).with_name("step.safetensors"))
