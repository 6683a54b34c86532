"""The networks of BenchmarkModelStep in PyTorch, with the names of models_test.go.

Run as a program in this folder, it writes ../testdata/losses.json: the losses of twenty steps of each.
"""

import json
import math
import zlib

import torch
import torch.nn.functional as F
from torch import nn


def scattered(seed, *shape):
    n, prime = torch.arange(math.prod(shape)) + 7919 * seed, 65521
    return ((n * n % prime * n + n * n // prime) % prime / 32768 - 1).reshape(shape)


class TimeFeatures(nn.Module):
    def forward(self, t):
        angles = t * torch.logspace(0, 2, 16)
        return torch.cat([angles.sin(), angles.cos()], 1)


class ConvBlock(nn.Module):
    def __init__(self, channels):
        super().__init__()
        half = lambda: nn.Sequential(nn.GroupNorm(4, channels), nn.SiLU(), nn.Conv2d(channels, channels, 3, 1, 1))
        self.first, self.second, self.shift = half(), half(), nn.Linear(64, channels)

    def forward(self, x, c):
        return x + self.second(self.first(x) + self.shift(c)[:, :, None, None])


class UNet(nn.Module):
    def __init__(self, batch):
        super().__init__()
        self.time, self.label = nn.Sequential(TimeFeatures(), nn.Linear(32, 64)), nn.Embedding(11, 64)
        sizes = [(1, 16, 1), (16, 32, 2), (32, 64, 2), (64, 32, 1), (32, 16, 1), (16, 1, 1)]
        self.convs = nn.ModuleList(nn.Conv2d(inputs, outputs, 3, stride, 1) for inputs, outputs, stride in sizes)
        self.blocks = nn.ModuleList(ConvBlock(channels) for channels in (16, 32, 64, 32, 16))
        self.x, self.target = scattered(1, batch, 1, 28, 28), scattered(2, batch, 1, 28, 28)
        self.times, self.labels = scattered(3, batch, 1).abs(), torch.arange(batch) * 7 % 11
        self.to(memory_format=torch.channels_last)  # which oneDNN convolves faster

    def forward(self):
        c, convs, blocks = F.silu(self.time(self.times) + self.label(self.labels)), self.convs, self.blocks
        fine = blocks[0](convs[0](self.x), c)
        middle = blocks[1](convs[1](fine), c)
        h = blocks[2](convs[2](middle), c)
        for i, skip in (3, middle), (4, fine):
            h = blocks[i](convs[i](F.interpolate(h, scale_factor=2)) + skip, c)
        return F.mse_loss(convs[5](h), self.target)


class Residual(nn.Sequential):
    def forward(self, x):
        return x + super().forward(x)


class CausalAttention(nn.MultiheadAttention):
    def forward(self, x):
        """Calls the fused kernel directly, which spares the copies of the parent's forward."""
        q, k, v = F.linear(x, self.in_proj_weight, self.in_proj_bias).unflatten(2, (3, self.num_heads, -1)).permute(2, 0, 3, 1, 4)
        return self.out_proj(F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2))


class Transformer(nn.Module):
    def __init__(self, batch, length):
        super().__init__()
        self.token, self.position, self.body = nn.Embedding(128, 128), nn.Embedding(length, 128), nn.Sequential()
        for _ in range(4):
            self.body.append(Residual(nn.LayerNorm(128), CausalAttention(128, 4)))
            self.body.append(Residual(nn.LayerNorm(128), nn.Linear(128, 512), nn.GELU(), nn.Linear(512, 128)))
        self.body.extend([nn.LayerNorm(128), nn.Linear(128, 128)])
        self.text = ((scattered(1, batch * length + 1) + 1) * 64).long()

    def forward(self):
        x = self.token(self.text[:-1]).view(-1, *self.position.weight.shape) + self.position.weight
        return F.cross_entropy(self.body(x).flatten(0, 1), self.text[1:])


# Each network's batch, and a function from a batch to a module whose forward returns the loss.
MODELS = {"unet": (32, UNet), "transformer64": (12, lambda n: Transformer(n, 64)), "transformer512": (4, lambda n: Transformer(n, 512))}


def twenty_losses(model):
    for name, p in model.named_parameters():
        p.data.copy_(scattered(zlib.crc32(name.encode()) % 1000, *p.shape) / math.prod(p.shape[1:]) ** 0.5)
    adam = torch.optim.AdamW(model.parameters(), 1e-3)
    for _ in range(20):
        adam.zero_grad()
        loss = model()
        loss.backward()
        adam.step()
        yield float(f"{loss.item():.7g}")


if __name__ == "__main__":
    with open("../testdata/losses.json", "w") as file:
        print(json.dumps({name: list(twenty_losses(build(batch // 4))) for name, (batch, build) in MODELS.items()}), file=file)
