"""Cases for reference.py and kinks.py: special functions, scans, norms, linear algebra and losses.

The names are those of table_math_test.go.
"""

import itertools
from collections.abc import Callable, Sequence
from functools import partial
from math import inf, nan

import torch
import torch.nn.functional as F
from torch import Tensor

AddCase = Callable[..., None]
Operation = Callable[..., Tensor]

ROW, BOX = (19,), (2, 3, 4)
NORM_ORDERS = {"0": 0, "0.5": 0.5, "1": 1, "2": 2, "3": 3, "+Inf": inf, "-Inf": -inf}
LABELS = torch.tensor([2, 0, 3, 1, 1, 2])
CLASS_WEIGHTS = torch.tensor([0.5, 2, 1, 0.25], dtype=torch.float64)
EINSUM_SHAPES = {
    "bij,bjk->bik": [(2, 2, 3), (2, 3, 2)],
    "bhqd,bhkd->bhqk": [(1, 2, 2, 3), (1, 2, 2, 3)],
    "i,ij,j": [(2,), (2, 3), (3,)],
    "ij,jk,k->i": [(2, 3), (3, 2), (2,)],
    "i,j": [(2,), (3,)],
    "ij,ij->i": [(2, 3), (2, 3)],
    "ii": [(3, 3)],
    "iji->ji": [(2, 3, 2)],
    "iii->i": [(2, 2, 2)],
    "bA": [(2, 3)],
    "...ij,...j->...i": [(2, 1, 2, 3), (3, 3)],
    "i...,i...": [(2, 3), (2, 2, 1)],
    "...i->i": [BOX],
    "ijk,jl->li": [(2, 1, 2), (3, 2)],
    ",i->i": [(), (3,)],
    "ij,jk": [(2, 0), (0, 3)],
}


def shift_polygamma(order: int, x: Tensor) -> Tensor:
    """Returns polygamma, or lgamma for order -1, by its recurrence from x + 40.

    PyTorch's trigamma has only about nine digits at a small x.
    """
    terms = x.unsqueeze(-1) + torch.arange(40)
    if order == -1:
        return torch.lgamma(x + 40) - terms.abs().log().sum(-1)
    factor = (-1) ** order * torch.arange(1, order + 1).prod()
    return torch.polygamma(order, x + 40) - factor * (terms ** (-order - 1)).sum(-1)


def avoid_poles(x: Tensor) -> Tensor:
    """Returns numbers of both signs that are at least 0.25 from an integer."""
    return x.sin() / 4 + (torch.arange(len(x)) * 3 - 6.5)


def add_diagonal(a: Tensor) -> Tensor:
    """Returns a well-conditioned matrix with a positive determinant."""
    return a + 4 * torch.eye(a.shape[-1])


def require_pivoting(a: Tensor) -> Tensor:
    return add_diagonal(a).flip(-1)


def compute_cholesky(a: Tensor) -> Tensor:
    return torch.linalg.cholesky(add_diagonal(a @ a.mT))


def solve_triangular(a: Tensor, b: Tensor, variant: str) -> Tensor:
    a, upper = add_diagonal(a), "upper" in variant
    if "transpose" in variant:
        a, upper = a.mT, not upper
    return torch.linalg.solve_triangular(
        a, b, upper=upper, unitriangular="unit" in variant
    )


def compute_cross_entropy(logits: Tensor, reduction: str) -> Tensor:
    loss = F.cross_entropy(
        logits.reshape(-1, 4),
        LABELS,
        CLASS_WEIGHTS,
        ignore_index=1,
        reduction=reduction,
        label_smoothing=0.2,
    )
    return loss.reshape(2, 3) if reduction == "none" else loss


def list_unary_operations() -> dict[str, Operation]:
    return {
        "Expm1": torch.expm1,
        "Erf": torch.erf,
        "LogSigmoid": F.logsigmoid,
        "Floor": torch.floor,
        "Round": torch.round,
        "LeakyReLU": partial(F.leaky_relu, negative_slope=0.25),
        "ELU": partial(F.elu, alpha=1.5),
    }


def add_elementwise_cases(case: AddCase) -> None:
    for name, operation in list_unary_operations().items():
        case(name, operation, ROW)
    case("Log1p", torch.log1p, ROW, positive=True)
    for name, order in {"Lgamma": -1, "Digamma": 0, "Polygamma": 1}.items():
        case(name, lambda x, n=order: shift_polygamma(n, avoid_poles(x)) / 8, (7,))
    case("Atan2", torch.atan2, (2, 1, 3), (4, 1))
    case("MaskedFill", lambda x, mask: x.masked_fill(mask > 0, 0.5), BOX, (3, 1))


def add_axis_cases(case: AddCase) -> None:
    reductions: dict[str, Operation] = {
        "Prod": lambda x, axes: (
            x.movedim(axes, tuple(range(len(axes)))).flatten(0, len(axes) - 1).prod(0)
        ),
        "Std": torch.std,
        "SampleVariance": torch.var,
    }
    for name, reduce in reductions.items():
        case(f"{name}/all", lambda x, f=reduce: f(x, (0, 1)), (2, 3))
        case(f"{name}/middle", lambda x, f=reduce: f(x, (1,)), BOX)
        case(f"{name}/ends", lambda x, f=reduce: f(x, (-1, 0)), BOX)
    case("Prod/zeros", lambda x: (x - x.detach() * (x > 0)).prod(1), (4, 3))
    case("Prod/last", lambda x: x.prod(-1), (2, 5))
    case("Prod/empty", lambda x: x.prod(0), (0, 3))
    for name, order in NORM_ORDERS.items():
        norm = partial(torch.linalg.vector_norm, ord=order, dim=1)
        case(f"Norm/{name}", norm, (2, 3), positive=order == 0.5)
    case("Norm/ends", lambda x: torch.linalg.vector_norm(x, 2, (-1, 0)), BOX)
    case("KeepDims", lambda x: (x - x.mean(1, True)) / x.std(0, keepdim=True), (3, 3))
    case("SwapAxes", lambda x: x.transpose(-1, 0), BOX)
    case("Flatten", lambda x: x.flatten(0, -2), BOX)
    case("Select", lambda x: x[:, -1], BOX)
    case("Tile", lambda x: x.repeat(1, 2, 1), (2, 2, 3))
    case("Normalize", F.normalize, BOX)
    case("CumSum/middle", lambda x: x.cumsum(1), BOX)
    case("CumSum/last", lambda x: x.cumsum(-1), (2, 9))
    case("Flip/ends", lambda x: x.flip(-1, 0), (2, 2, 9))
    case("Roll/middle", lambda x: x.roll(-4, 1), BOX)
    case("Roll/first", lambda x: x.roll(1, 0), (4, 2))
    case("Sort/ascending", lambda x: x.sort(-1).values, (2, 5))
    case("Sort/descending", lambda x: x.sort(1, True).values, BOX)


def add_linalg_cases(case: AddCase) -> None:
    matrices = (2, 3, 3)
    case("Cholesky", compute_cholesky, matrices)
    case(
        "CholeskySolve",
        lambda a, b: torch.cholesky_solve(b, compute_cholesky(a)),
        (3, 3),
        (3, 2),
    )
    for variant in ["lower", "upper", "unit", "transpose", "upper unit transpose"]:
        solve = partial(solve_triangular, variant=variant)
        case(f"SolveTriangular/{variant}", solve, (3, 3), (3, 2))
    for variant, shapes in {
        "vector": [matrices, (3,)],
        "vectors": [matrices, (2, 3)],
        "shared": [(3, 3), (2, 3, 2)],
        "broadcast": [(2, 1, 2, 2), (3, 2, 1)],
        "empty": [(0, 0), (0, 2)],
    }.items():
        case(
            f"Solve/{variant}",
            lambda a, b: torch.linalg.solve(require_pivoting(a), b),
            *shapes,
        )
    case("Inverse", lambda a: torch.linalg.inv(require_pivoting(a)), matrices)
    case("LogDet", lambda a: torch.logdet(add_diagonal(a)), matrices)
    case(
        "SlogDet",
        lambda a: torch.mul(*torch.linalg.slogdet(require_pivoting(a))),
        matrices,
    )
    case("Diag/vector", torch.diag, (3,))
    case("Diag/matrix", torch.diag, (3, 2))
    case("Diagonal", lambda a: torch.linalg.diagonal(a, offset=2), BOX)
    case("DiagEmbed", lambda v: torch.diag_embed(v, -1), (2, 2))
    case("Trace", lambda a: torch.linalg.diagonal(a).sum(-1), BOX)
    for equation, operand_shapes in EINSUM_SHAPES.items():
        case(f"Einsum/{equation}", partial(torch.einsum, equation), *operand_shapes)


def add_loss_cases(case: AddCase) -> None:
    bce, pair = F.binary_cross_entropy_with_logits, [(3, 4), (3, 4)]
    case("MSE", partial(F.mse_loss, reduction="sum"), *pair)
    case("L1", F.l1_loss, *pair)
    case("Huber", partial(F.huber_loss, delta=0.75), *pair)
    case("BCEWithLogits", lambda x, t: bce(x, t.sigmoid()), *pair)
    case(
        "WeightedBCEWithLogits",
        lambda x, t: bce(x, t.sigmoid(), pos_weight=CLASS_WEIGHTS, reduction="none"),
        *pair,
    )
    case(
        "KLDiv",
        lambda x, t: F.kl_div(x.log_softmax(1), t.softmax(1), reduction="batchmean"),
        *pair,
    )
    case("CrossEntropy", lambda x: F.cross_entropy(x, LABELS), (6, 4))
    for reduction in ["mean", "sum", "none"]:
        loss = partial(compute_cross_entropy, reduction=reduction)
        case(f"CrossEntropyWith/{reduction}", loss, BOX)


def add_reference_cases(case: AddCase) -> None:
    add_elementwise_cases(case)
    add_axis_cases(case)
    add_linalg_cases(case)
    add_loss_cases(case)


def add_kink_cases(case: AddCase, special: Sequence[float]) -> None:
    unary = list_unary_operations() | {
        "Log1p": torch.log1p,
        "Lgamma": torch.lgamma,
        "Digamma": torch.digamma,
    }
    for name, operation in unary.items():
        case(name, operation, [*special, -1.5, -0.5, 2.5])

    binary: dict[str, Operation] = {
        "Atan2": torch.atan2,
        "MaskedFill": lambda x, mask: x.masked_fill(mask != 0, 0.5) + mask.sign() * 0,
        "L1": partial(F.l1_loss, reduction="none"),
        "Huber": partial(F.huber_loss, reduction="none"),
    }
    for name, operation in binary.items():
        case(name, operation, *zip(*itertools.product(special, repeat=2)))
    case(
        "BCEWithLogits",
        partial(F.binary_cross_entropy_with_logits, reduction="none"),
        *zip(*itertools.product([*special, -100, 100], [0, 0.25, 1])),
    )
    case(
        "KLDiv",
        partial(F.kl_div, reduction="none"),
        *zip(*itertools.product([-inf, -1, 0, nan], [0.25, 1, nan])),
    )

    rows = list(itertools.product([-inf, 0, 1, inf, nan], repeat=2))
    along_rows: dict[str, Operation] = {
        "CumSum": lambda x: x.cumsum(1),
        "Prod": lambda x: x[:, 0] * x[:, 1],  # prod's gradient divides by x
        "Std": lambda x: x.std(1),
        "Sort": lambda x: x.sort(dim=1, stable=True).values,
        "Flip": lambda x: x.flip(1),
        "Roll": lambda x: x.roll(1, 1),
    }
    for name, operation in along_rows.items():
        case(name, operation, rows)
    finite_rows = list(itertools.product([-1, 0, 1, 2], repeat=2))
    case("Normalize", F.normalize, finite_rows)
    for name, order in NORM_ORDERS.items():
        norm = partial(torch.linalg.vector_norm, ord=order, dim=1)
        if order != 0:
            case(f"Norm/{name}", norm, rows if order in (1, 2) else finite_rows)
