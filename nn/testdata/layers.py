"""Writes layers.safetensors for layers_test.go. Run it in this folder.

For each layer it holds the state_dict under "name:start.", an input "name:x", and the output "name:y"
in training. Then come the state_dict after that call, under "name:end.", and the output "name:inferred" in evaluation.
"""

import torch
from safetensors.torch import save_file
from torch import nn


class SelfAttention(nn.MultiheadAttention):
    def forward(self, x):
        later = torch.ones(x.shape[1], x.shape[1]).triu(1).bool()
        return super().forward(x, x, x, attn_mask=later, need_weights=False)[0]


class CrossAttention(nn.MultiheadAttention):
    def forward(self, x):
        context, hidden = x.sin(), torch.tensor([[0, 0, 0, 0, 1], [1, 0, 1, 0, 0]]).bool()
        return super().forward(x[:, :2], context, context, key_padding_mask=hidden, need_weights=False)[0]


class TimeFeatures(nn.Module):
    def forward(self, t):
        angles = t * torch.logspace(0, 1, 3)
        return torch.cat([angles.sin(), angles.cos()], -1)


torch.manual_seed(0)
IMAGES, TEXT = (2, 4, 5, 3), (2, 5, 6)
options = dict(stride=(2, 1), padding=(0, 1), dilation=(1, 2), groups=2)
tensors = {}
for name, (layer, shape) in {
    "LayerNorm": (nn.LayerNorm(6), TEXT),
    "RMSNorm": (nn.RMSNorm(6), TEXT),
    "GroupNorm": (nn.GroupNorm(2, 4), IMAGES),
    "BatchNorm/images": (nn.BatchNorm2d(4), IMAGES),
    "BatchNorm/rows": (nn.BatchNorm1d(3), (5, 3)),
    "Upsample": (nn.Upsample(scale_factor=3), IMAGES),
    "UpsampleBilinear": (nn.Upsample(scale_factor=2, mode="bilinear"), IMAGES),
    "Conv2DWith": (nn.Conv2d(4, 6, (3, 2), **options), IMAGES),
    "ConvTranspose2D": (nn.ConvTranspose2d(4, 6, (3, 2), output_padding=(1, 0), **options), IMAGES),
    "MultiheadAttention/causal": (SelfAttention(6, 2, batch_first=True), TEXT),
    "MultiheadAttention/cross": (CrossAttention(6, 3, batch_first=True), TEXT),
    "TimeFeatures": (TimeFeatures(), (4, 1)),
}.items():
    for value in layer.state_dict().values():
        value.copy_(torch.rand(value.shape) + 0.2 if value.is_floating_point() else 7)
    x = torch.randn(shape)
    results = {"x": x} | {"start." + key: value.clone() for key, value in layer.state_dict().items()}
    results |= {"y": layer(x), "inferred": layer.eval()(x)} | {"end." + key: value for key, value in layer.state_dict().items()}
    tensors |= {f"{name}:{key}": value.detach().contiguous() for key, value in results.items()}

save_file(tensors, "layers.safetensors", {"torch": str(torch.__version__)})
