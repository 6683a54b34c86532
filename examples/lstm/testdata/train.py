"""The example in PyTorch, on fewer waves and unshuffled. Run it in this directory to write the test's files."""

import torch
import torch.nn.functional as F
from safetensors.torch import save_file
from torch import Tensor, nn


class Classifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(1, 16, num_layers=2, batch_first=True)
        self.head = nn.Linear(16, 4)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.lstm(x)[0][:, -1])


torch.manual_seed(0)
labels = torch.arange(80) % 4
angles = 0.3 * (labels[:, None] + 1) * torch.arange(24) + 7 * torch.rand(80, 1)
waves = (angles.sin() + 0.3 * torch.randn(80, 24)).unsqueeze(2)
model, losses = Classifier(), []
save_file(model.state_dict(), "initial.safetensors")
adam = torch.optim.Adam(model.parameters(), 0.01)
for _ in range(10):
    for batch in torch.arange(80).split(32):
        adam.zero_grad()
        loss = F.cross_entropy(model(waves[batch]), labels[batch])
        loss.backward()
        adam.step()
        losses.append(loss.item())
save_file({"waves": waves, "losses": torch.tensor(losses)}, "run.safetensors")
