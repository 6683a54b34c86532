"""The example in PyTorch, for fewer steps. Run it in this directory to write the test's files."""

import torch
import torch.nn.functional as F
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint


def integrate_field(field: nn.Module, y: Tensor, step_size: float = 0.1) -> Tensor:
    for _ in range(3):
        k1 = field(y)
        k2 = field(y + k1 * (step_size / 2))
        k3 = field(y + k2 * (step_size / 2))
        k4 = field(y + k3 * step_size)
        y = y + (k1 + 2 * (k2 + k3) + k4) * (step_size / 6)
    return y


torch.manual_seed(0)
field = nn.Sequential(nn.Linear(2, 32), nn.Tanh(), nn.Linear(32, 2))
save_file(field.state_dict(), "initial.safetensors")
starts, transition, losses = (
    torch.randn(64, 2),
    torch.tensor([[0.9, 0.3], [-0.3, 0.9]]),
    [],
)
adam = torch.optim.Adam(field.parameters(), 0.02)
for _ in range(30):
    y, target, loss = starts, starts, torch.zeros(())
    for _ in range(8):
        y = checkpoint(integrate_field, field, y, use_reentrant=False)
        target = target @ transition
        loss = loss + F.mse_loss(y, target)
    losses.append(loss.item())
    adam.zero_grad()
    loss.backward()
    adam.step()
save_file({"starts": starts, "losses": torch.tensor(losses)}, "run.safetensors")
