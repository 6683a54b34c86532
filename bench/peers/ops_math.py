"""The twins of benchmarkMathOps in ops_math_test.go, which ops.py times."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import linalg

Step = Callable[[], None]
MakeStep = Callable[..., Step]  # gradient in ops.py
Shape = tuple[int, ...]


def list_factorization_cases(
    gradient: MakeStep, prefix: str, square: Shape, right_side: Shape
) -> dict[str, Step]:
    diagonal = 2 * square[-1] * torch.eye(square[-1])
    cases = {
        "cholesky": gradient(lambda a: linalg.cholesky(a + diagonal), square),
        "triangular": gradient(
            lambda a, b: linalg.solve_triangular(a + diagonal, b, upper=False),
            square,
            right_side,
        ),
        "solve": gradient(
            lambda a, b: linalg.solve(a + diagonal, b), square, right_side
        ),
        "inverse": gradient(lambda a: linalg.inv(a + diagonal), square),
        "logdet": gradient(lambda a: torch.logdet(a + diagonal), square),
    }
    return {prefix + name: step for name, step in cases.items()}


def list_math_cases(
    gradient: MakeStep, matrix: Shape, batch: Shape, labels: torch.Tensor
) -> dict[str, Step]:
    row_count, width = matrix
    class_weights, target = torch.linspace(1, 2, width), torch.rand(matrix)

    def construct_tensors() -> None:
        torch.ones(matrix)
        torch.arange(row_count * width, dtype=torch.float32)
        F.one_hot(labels, width)
        torch.randperm(row_count * width)

    on_matrix: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
        "log1pexpm1": lambda x: x.expm1().log1p(),
        "erf": torch.erf,
        "lgamma": lambda x: x.exp().lgamma(),
        "rounding": lambda x: x.detach().floor() * x + x.detach().round(),
        "rectifiers": lambda x: F.elu(F.leaky_relu(x, 0.1)),
        "maskedfill": lambda x: x.masked_fill(x < 0, 1),
        "keepdims": lambda x: (x - x.mean(1, True)) / x.std(1, keepdim=True),
        "norm": lambda x: linalg.vector_norm(x, dim=1),
        "cumsum": lambda x: x.cumsum(1),
        "prod": lambda x: (x * 0.01 + 1).prod(1),
        "fliproll": lambda x: x.flip(1).roll(3, 1),
        "sort": lambda x: x.sort(1).values,
        "argmin": lambda x: x.gather(1, x.argmin(1, keepdim=True)),
        "smoothedce": lambda x: F.cross_entropy(
            x, labels, class_weights, ignore_index=0, label_smoothing=0.1
        ),
        "bce": lambda x: F.binary_cross_entropy_with_logits(x, target),
        "l1": lambda x: F.l1_loss(x, target),
        "huber": lambda x: F.huber_loss(x, target),
        "kldiv": lambda x: F.kl_div(x, target, reduction="batchmean"),
        "diagtrace": lambda x: x.diag().diag().trace(),
    }
    return {
        **{name: gradient(f, matrix) for name, f in on_matrix.items()},
        "atan2": gradient(torch.atan2, matrix, matrix),
        "constructors": construct_tensors,
        "einsum": gradient(
            lambda *x: torch.einsum("bik,bjk,bjl->bil", *x), batch, batch, batch
        ),
        **list_factorization_cases(gradient, "", (width, width), (width, row_count)),
        **list_factorization_cases(gradient, "batch", batch, batch),
    }
