"""The example in PyTorch. Its output is pytorch.txt, which main_test.go compares with."""

import math

import torch
from torch import Tensor

POINT_COUNT = 200

torch.set_default_dtype(torch.float64)
x = torch.linspace(0, 10, POINT_COUNT)
y = x.sin() + 0.2 * torch.arange(POINT_COUNT).square().sin()
log_scales = torch.zeros(3, requires_grad=True)
lbfgs = torch.optim.LBFGS([log_scales], 1, 2, 100, line_search_fn="strong_wolfe")


def compute_covariance(a: Tensor, b: Tensor) -> Tensor:
    distances = (a.unsqueeze(1) - b) / log_scales[0].exp()
    return (2 * log_scales[1] - 0.5 * distances.square()).exp()


def solve_weights() -> tuple[Tensor, Tensor]:
    noise = torch.diag((2 * log_scales[2]).exp().expand(POINT_COUNT))
    factor = torch.linalg.cholesky(compute_covariance(x, x) + noise)
    weights = torch.cholesky_solve(y.unsqueeze(1), factor).squeeze(1)
    return weights, 2 * factor.diag().log().sum()


def compute_loss() -> Tensor:
    lbfgs.zero_grad()
    weights, log_det = solve_weights()
    loss = (weights @ y + log_det + POINT_COUNT * math.log(2 * math.pi)) / 2
    loss.backward()
    return loss.detach()


for _ in range(6):
    lbfgs.step(compute_loss)
    print(f"loss {compute_loss():.6f}")
means = compute_covariance(torch.tensor([2.5, 5, 7.5]), x) @ solve_weights()[0]
print("scales", log_scales.exp().tolist())
print("means", means.tolist())
