"""Writes muon.safetensors: the weights of a small network after PyTorch's Muon and AdamW. Run it in this directory."""

import copy
from collections.abc import Callable
from unittest import mock

import torch
from safetensors.torch import save_file
from torch import Tensor, nn, optim

STEP_COUNT = 10

torch.manual_seed(0)
network = nn.Sequential(nn.Linear(5, 9), nn.Tanh(), nn.Linear(9, 3)).double()
inputs, targets = torch.randn(16, 5).double(), torch.randn(16, 3).double()


def train(make_muon: Callable[[list[Tensor]], optim.Optimizer]) -> Tensor:
    """Returns all the parameters after training the weights with Muon and the biases with AdamW."""
    model = copy.deepcopy(network)
    optimizers = [
        make_muon([p for p in model.parameters() if p.ndim == 2]),
        optim.AdamW([p for p in model.parameters() if p.ndim == 1], 0.01),
    ]
    for _ in range(STEP_COUNT):
        model.zero_grad()
        nn.functional.mse_loss(model(inputs), targets).backward()
        for optimizer in optimizers:
            optimizer.step()
    return torch.cat([p.detach().flatten() for p in model.parameters()])


def make_default(params: list[Tensor]) -> optim.Optimizer:
    return optim.Muon(params, 0.02)


def make_adjusted(params: list[Tensor]) -> optim.Optimizer:
    return optim.Muon(
        params,
        0.02,
        0.3,
        0.8,
        nesterov=False,
        ns_steps=3,
        adjust_lr_fn="match_rms_adamw",
    )


tensors = {"inputs": inputs, "targets": targets, "bfloat16": train(make_default)}
tensors |= {f"initial.{name}": value for name, value in network.state_dict().items()}
# PyTorch orthogonalizes in bfloat16. Without that rounding, the results can agree to many digits.
with mock.patch.object(Tensor, "bfloat16", Tensor.clone):
    tensors |= {"default": train(make_default), "adjusted": train(make_adjusted)}
save_file(tensors, "muon.safetensors", {"torch": str(torch.__version__)})
