"""Writes recurrent.safetensors for recurrent_test.go. Run it in this directory.

For each case it holds the state_dict under "name:param.", the inputs "name:x0", "name:x1", ..., the results
"name:y0", ..., and the gradients of the sum of their sines: "name:dx0", ..., and under "name:grad." for the parameters.
"""

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

tensors: dict[str, Tensor] = {}


def run_layer(
    layer: nn.Module, xs: list[Tensor], lengths: list[int] | None
) -> list[Tensor]:
    """Returns the output, if the layer has one, and the vectors of its final state."""
    x = (
        pack_padded_sequence(xs[0], torch.tensor(lengths), True, False)
        if lengths
        else xs[0]
    )
    result = (
        layer(x) if len(xs) == 1 else layer(x, xs[1] if len(xs) == 2 else tuple(xs[1:]))
    )
    if not isinstance(layer, nn.RNNBase):
        return list(result) if isinstance(result, tuple) else [result]
    output, state = result
    output = (
        pad_packed_sequence(output, True, total_length=xs[0].shape[1])[0]
        if lengths
        else output
    )
    return [output, *(state if isinstance(state, tuple) else [state])]


def add_case(
    name: str,
    layer: nn.Module,
    *shapes: tuple[int, ...],
    lengths: list[int] | None = None,
) -> None:
    xs = [torch.randn(shape).double().requires_grad_() for shape in shapes]
    ys = run_layer(layer.double(), xs, lengths)
    torch.stack([y.sin().sum() for y in ys]).sum().backward()
    results = {f"y{i}": y for i, y in enumerate(ys)}
    for i, x in enumerate(xs):
        results |= {f"x{i}": x.float(), f"dx{i}": x.grad}
    for key, p in layer.named_parameters():
        results |= {f"param.{key}": p.float(), f"grad.{key}": p.grad}
    tensors.update(
        {
            f"{name}:{key}": value.detach().contiguous().clone()
            for key, value in results.items()
        }
    )


torch.manual_seed(0)
for kind, cell, state_count in (nn.LSTM, nn.LSTMCell, 2), (nn.GRU, nn.GRUCell, 1):
    name, deep = (
        kind.__name__,
        {"num_layers": 2, "bidirectional": True, "batch_first": True},
    )
    add_case(f"{name}/default", kind(2, 3), (4, 5, 2))
    add_case(f"{name}/deep", kind(2, 3, **deep), (5, 4, 2), *[(4, 5, 3)] * state_count)
    add_case(
        f"{name}/padded",
        kind(2, 3, **deep),
        (3, 5, 2),
        *[(4, 3, 3)] * state_count,
        lengths=[2, 4, 1],
    )
    add_case(
        f"{name}/unbatched", kind(2, 3, 2, bias=False), (4, 2), *[(2, 3)] * state_count
    )
    add_case(f"{name}/cell", cell(2, 3), (5, 2), *[(5, 3)] * state_count)
add_case(
    "Conv1D", nn.Conv1d(4, 6, 3, stride=2, padding=2, dilation=2, groups=2), (2, 4, 9)
)

save_file(tensors, "recurrent.safetensors", {"torch": str(torch.__version__)})
