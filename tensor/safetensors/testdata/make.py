"""Writes the fixture with the reference package. Run it in this folder."""
import torch
from safetensors.torch import save_file

x = torch.tensor([[1, -2.5], [2**-24, float("inf")]])
tensors = {str(t): x.to(t).clone() for t in (torch.float16, torch.bfloat16, torch.float32, torch.float64)}
tensors.update(scalar=torch.tensor(-7), empty=torch.zeros(0, 3), mask=torch.tensor([True, False]))
save_file(tensors, "python.safetensors", {"note": "é"})
