"""Writes PyTorch's results for the tests of nn and nn/optim. Run it in this folder.

network.safetensors holds the state_dict of a small network. reference.safetensors holds a batch,
the network's losses and gradients on it, its weights after twenty steps of each optimizer, and the
rates of the schedules.
"""

import copy

import torch
import torch.nn.functional as F
from safetensors.torch import save_file
from torch import nn, optim

torch.manual_seed(0)
network = nn.Sequential(
    nn.Conv2d(1, 2, 3, 1, 1), nn.MaxPool2d(2), nn.GELU(), nn.Conv2d(2, 2, 2, 2, 1), nn.SiLU(), nn.AvgPool2d(2),
    nn.Flatten(), nn.Linear(2, 4), nn.Tanh(), nn.LayerNorm(4), nn.Linear(4, 3),
)
save_file(network.state_dict(), "network.safetensors")
network = network.double()
images, labels = torch.randn(5, 1, 6, 6).double(), torch.tensor([0, 2, 1, 1, 2])
tensors = {"images": images, "labels": labels}


def flat(values):
    return torch.cat([v.detach().flatten() for v in values])


logits = network(images)
for name, loss in dict(CrossEntropy=F.cross_entropy(logits, labels), MSE=F.mse_loss(logits, torch.ones_like(logits))).items():
    tensors[name] = loss.detach()
    tensors[f"{name}:gradient"] = flat(torch.autograd.grad(loss, list(network.parameters()), retain_graph=True))

for name, make in {
    "SGD": lambda p: optim.SGD(p, 0.02),
    "SGD/momentum": lambda p: optim.SGD(p, 0.02, 0.9, weight_decay=0.1),
    "SGD/Nesterov/clipped": lambda p: optim.SGD(p, 0.02, 0.9, weight_decay=0.1, nesterov=True),
    "SGD/switched": lambda p: optim.SGD(p, 0.02, weight_decay=0.1),
    "Adam": lambda p: optim.Adam(p, 0.01),
    "Adam/clipped": lambda p: optim.Adam(p, 0.01, (0.8, 0.9), 1e-3),
    "AdamW": lambda p: optim.AdamW(p, 0.01),
}.items():
    model = copy.deepcopy(network)
    optimizer = make(model.parameters())
    for step in range(20):
        optimizer.zero_grad()
        F.cross_entropy(model(images), labels).backward()
        if name.endswith("clipped"):
            nn.utils.clip_grad_norm_(model.parameters(), 0.5)
        if name.endswith("switched"):
            optimizer.param_groups[0]["momentum"] = 0.9 * (step // 3 % 2)
        optimizer.step()
    tensors[name] = flat(model.parameters())

for name, make in dict(
    Cosine=lambda o: optim.lr_scheduler.CosineAnnealingLR(o, 10, 0.1),
    Staircase=lambda o: optim.lr_scheduler.StepLR(o, 3, 0.5),
).items():
    optimizer = optim.SGD(network.parameters(), 2.0)
    scheduler, rates = make(optimizer), []
    for step in range(11):
        rates.append(scheduler.get_last_lr()[0])
        optimizer.step()
        scheduler.step()
    tensors[name] = torch.tensor(rates, dtype=torch.float64)

save_file(tensors, "reference.safetensors", {"torch": str(torch.__version__)})
