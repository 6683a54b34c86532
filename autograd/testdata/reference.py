"""Writes reference.safetensors: PyTorch's results for each entry of the table in table_test.go.

Run it in this folder, with torch and safetensors installed. For an operation y = f(x0, x1, ...) it
stores the inputs and y, then "first", the gradient of sum(sin(y + i)) for all inputs in one vector,
and "second", the gradient of sum(first * cos(i)). Here i counts elements.
"""

import zlib

import torch
import torch.nn.functional as F
from more_cases import add_reference_cases
from safetensors.torch import save_file
from torch.nn.attention import SDPBackend, sdpa_kernel

tensors = {}


def count(t):
    return torch.arange(t.numel(), dtype=torch.float64).reshape(t.shape)


def gradient(loss, xs):
    loss = loss + sum(0 * x.square().sum() for x in xs)  # constant results have gradients too
    return torch.cat([g.flatten() for g in torch.autograd.grad(loss, xs, create_graph=True)])


def case(name, f, *shapes, positive=False):
    torch.manual_seed(zlib.crc32(name.encode()))
    # Inputs are float32 numbers, so that both element types start from the same values.
    xs = [(torch.rand(s) * 2 + 0.25 if positive else torch.randn(s)).double().requires_grad_() for s in shapes]
    y = f(*xs).double()
    first = gradient(torch.sin(y + count(y)).sum(), xs)
    second = gradient((first * torch.cos(count(first))).sum(), xs)
    results = {"y": y, "first": first, "second": second} | {f"x{i}": x.float() for i, x in enumerate(xs)}
    for key, value in results.items():
        tensors[f"{name}:{key}"] = value.detach().clone(memory_format=torch.contiguous_format)


def index(*values):
    return torch.tensor(values)


ROW, BOX = (19,), (2, 3, 4)

for name, f in dict(
    Neg=torch.neg, Square=torch.square, Abs=torch.abs, Sign=torch.sign, Exp=torch.exp, Sin=torch.sin,
    Cos=torch.cos, Tanh=torch.tanh, Sigmoid=torch.sigmoid, Softplus=F.softplus, ReLU=F.relu, SiLU=F.silu,
    GELU=F.gelu, NormalCDF=torch.special.ndtr, Scale=lambda x: -1.5 * x, Shift=lambda x: x + 0.75,
    Clamp=lambda x: x.clamp(-0.5, 0.75),
).items():
    case(name, f, ROW)
case("Log", torch.log, ROW, positive=True)
case("Sqrt", torch.sqrt, ROW, positive=True)
for p in 0, 1, 2, 3, 4:
    case(f"PowScalar/{p}", lambda x: x**p, (5,))
for p in 0.5, -1, -1.25:
    case(f"PowScalar/{p}", lambda x: x**p, (5,), positive=True)
case("StopGradient", lambda x: x.detach(), (3,))

for name, f in dict(
    Add=torch.add, Sub=torch.sub, Mul=torch.mul, Maximum=torch.maximum, Minimum=torch.minimum,
    Less=torch.lt, Greater=torch.gt,
).items():
    case(name, f, (2, 1, 3), (4, 1))
for name, f in dict(Equal=torch.eq, NotEqual=torch.ne, LessEqual=torch.le, GreaterEqual=torch.ge).items():
    case(name, lambda a, b: f(a.sign(), b.sign()), (2, 1, 3), (4, 1))
case("Div", torch.div, (2, 1, 3), (4, 1), positive=True)
case("Pow", torch.pow, (2, 1, 3), (4, 1), positive=True)
case("Mul/scalar", torch.mul, (), (2, 3))
case("Mul/empty", torch.mul, (0, 3), (3,))
case("Mix", lambda a, b: 0.5 * a - 2 * b, (2, 3), (2, 3))
case("Mix/broadcast", lambda a, b: 0.5 * a - 2 * b, (2, 1), (2, 2, 3))
case("SoftClamp", lambda x, k: (F.softplus(k.exp() * (x + 1)) - F.softplus(k.exp() * (x - 1))) / k.exp() - 1, (2, 9), (2, 1))
case("Slice/rows", lambda x: x[1:], BOX)
case("Where", lambda c, a, b: torch.where(c > 0, a, b), (4, 1), (3,), (2, 1, 1))

for name, f in dict(
    Sum=torch.sum, Mean=torch.mean, Max=torch.amax, Min=torch.amin, LogSumExp=torch.logsumexp,
    Variance=lambda x, axes: x.var(axes, correction=0),
).items():
    case(f"{name}/all", lambda x: f(x, (0, 1)), (2, 3))
    case(f"{name}/middle", lambda x: f(x, (1,)), BOX)
    case(f"{name}/ends", lambda x: f(x, (-1, 0)), BOX)
case("Sum/empty", lambda x: x.sum(0), (0, 3))
case("SumTo", lambda x: x.sum_to_size(3, 1), BOX)
for name, f in dict(Softmax=torch.softmax, LogSoftmax=torch.log_softmax).items():
    case(f"{name}/last", lambda x: f(x, -1), (2, 9))
    case(f"{name}/middle", lambda x: f(x, 1), BOX)

case("Reshape", lambda x: x.reshape(-1, 6), BOX)
case("Unsqueeze", lambda x: x.unsqueeze(-2), (2, 3))
case("Squeeze", lambda x: x.squeeze(1), (2, 1, 3))
case("BroadcastTo", lambda x: x.expand(2, 3, 4), (3, 1))
case("Transpose", lambda x: x.mT, BOX)
case("Permute/rotate", lambda x: x.permute(-1, 0, 1), BOX)
case("Permute/reverse", lambda x: x.permute(2, 1, 0), BOX)
case("Slice", lambda x: x[:, -2:9], BOX)
case("Slice/empty", lambda x: x[:, 2:1], (2, 3))
case("Pad", lambda x: F.pad(x, (0, 0, 1, 2)), (2, 3))
case("Concat", lambda a, b: torch.cat([a, b, a], -1), (2, 3), (2, 1))
case("Stack", lambda a, b: torch.stack([a, b, a], -2), (2, 3), (2, 3))
case("Split", lambda x: torch.cat(x.split([1, 0, 3, 2, 1], 1)[::-1], 1), (2, 7))
case("Chunk", lambda x: (lambda a, b, c: a * c - b)(*x.chunk(3, -1)), (2, 6))
case("TopK", lambda x: x.topk(2, 1).values, (2, 5, 2))
case("Tril", lambda x: x.tril(-1), BOX)
case("Triu", lambda x: x.triu(1), BOX)
case("Gather", lambda x: x[:, index(2, 0, -1, 2)], BOX)
case("ScatterAdd", lambda x: x.new_zeros(2, 5, 4).index_add(1, index(4, 0, 4), x), BOX)
along = index(2, 0, 2, 1, 1, 1, 0, 2).reshape(2, 2, 2)
case("GatherAlong", lambda x: x.gather(1, along), (2, 3, 2))
case("ScatterAddAlong", lambda x: x.new_zeros(2, 3, 2).scatter_add(1, along, x), (2, 2, 2))

for name, shapes in dict(
    matrices=[(3, 4), (4, 2)], vectors=[(4,), (4,)], row=[(4,), (2, 4, 3)], column=[BOX, (4,)],
    tall=[BOX, (4, 2)], wide=[(2, 3), BOX], batches=[(2, 1, 2, 3), (3, 3, 2)], empty=[(2, 0), (0, 3)],
).items():
    case(f"MatMul/{name}", torch.matmul, *shapes)
case("Linear", F.linear, BOX, (2, 4), (2,))
case("Linear/vector", F.linear, (4,), (2, 4))
case("LayerNorm", lambda x: F.layer_norm(x, (9,), eps=1e-3), (2, 9))
case("SwiGLU", lambda x: F.silu(x[:, :3]) * x[:, 3:], (2, 6))
case("ModulatedNorm", lambda x, by: F.layer_norm(x, (3,), eps=1e-3) * (1 + by[:, :3]) + by[:, 3:], (2, 3), (2, 6))
case("Dot", lambda a, b: (a * b).sum(-1, keepdim=True), (2, 5), (2, 5))
case("SquaredDistance", lambda a, b: (a - b).square().sum(-1, keepdim=True), (2, 5), (2, 5))
case("AddProduct", torch.addcmul, BOX, (2, 3, 1), (3, 4))

case("RMSNorm", lambda x: F.rms_norm(x, (9,), eps=1e-3), (2, 9))
case("GroupNorm/images", lambda x, w, b: F.group_norm(x, 2, w, b, 1e-3), (2, 4, 1, 3), (4,), (4,))
case("GroupNorm/rows", lambda x, w: F.group_norm(x, 2, w, w.new_zeros(8), 1e-3), (2, 8), (8,))
case("BatchNorm", lambda x, w, b: F.batch_norm(x, None, None, w, b, True, eps=1e-3), (3, 2, 2), (2,), (2,))


def heads(q, k, v, *mask, **options):
    q, k, v = (x.unflatten(-1, (2, -1)).transpose(-2, -3) for x in (q, k, v))
    return F.scaled_dot_product_attention(q, k, v, *mask, **options).transpose(-2, -3).flatten(-2)


with sdpa_kernel(SDPBackend.MATH):  # the one that has second derivatives
    case("Attention/plain", F.scaled_dot_product_attention, (2, 2, 3), (2, 3, 3), (2, 3, 2))
    case("Attention/causal", lambda *x: heads(*x, is_causal=True), (3, 4), (4, 4), (4, 2))
    case("Attention/biased", heads, (2, 2, 2), (2, 3, 2), (2, 3, 2), (2, 1, 3))
    case("Attention/masked", lambda *x: F.scaled_dot_product_attention(*x, torch.ones(3, 3).tril(-1).bool()), (3, 2), (3, 2), (3, 2))

# The states after each step are the final states of each prefix.
lstm = lambda x, state, *w: torch.cat(torch.lstm(x, state[None].chunk(2, -1), w, len(w) == 4, 1, 0, True, False, True)[1:], -1)[0]
for variant, biases in dict(biased=2, unbiased=0).items():
    case(f"LSTM/{variant}", lambda x, *rest: torch.stack([lstm(x[:, :t], *rest) for t in (1, 2, 3)], 1), (2, 3, 1), (2, 4), (8, 1), (8, 2), *[(8,)] * biases)
    case(f"GRU/{variant}", lambda x, h, *w: torch.gru(x, h[None], w, len(w) == 4, 1, 0, True, False, True)[0], (2, 3, 1), (2, 2), (6, 1), (6, 2), *[(6,)] * biases)
case("Conv1D/batched", lambda *x: F.conv1d(*x, 2, 1, 2, 2), (2, 2, 6), (2, 1, 3), (2,))
case("Conv1D/unbatched", F.conv1d, (2, 5), (3, 2, 2))
case("BatchNormWithStatistics", lambda x, w: F.batch_norm(x, None, None, w, w.new_zeros(2), True, eps=1e-3).sin().sum(2), (2, 2, 33), (2,))
case("Checkpoint", lambda a, b: (a + a * b).tanh() * b, (2, 9), (9,))

case("Upsample", lambda x: F.interpolate(x, scale_factor=2), (1, 2, 2, 3))
case("UpsampleBilinear", lambda x: F.interpolate(x, (6, 9), mode="bilinear"), (1, 2, 2, 3))
options = dict(stride=(2, 1), padding=(1, 0), dilation=(1, 2), groups=2)
case("Conv2DWith", lambda *x: F.conv2d(*x, **options), (1, 4, 3, 4), (2, 2, 2, 2), (2,))
case("ConvTranspose2D", lambda *x: F.conv_transpose2d(*x, output_padding=(1, 0), **options), (1, 4, 2, 2), (4, 1, 3, 2), (2,))
case("Conv2D/padded", lambda x, w, b: F.conv2d(x, w, b, 1, 1), (2, 2, 3, 4), (2, 2, 3, 2), (2,))
case("Conv2D/strided", lambda x, w: F.conv2d(x, w, None, 2, 2), (1, 2, 5, 4), (2, 2, 3, 3))
windows = lambda x, w, *rest: F.conv2d(x.movedim(3, 1), w.movedim(3, 1), *rest).movedim(1, 3)
case("WindowLinear/same", lambda x, w, b: windows(x, w, b, 1, 1), (2, 3, 4, 2), (3, 3, 3, 2), (3,))
case("WindowLinear/strided", lambda x, w: windows(x, w, None, 2, 2), (2, 5, 4, 2), (2, 3, 2, 2))
case("Modulate", lambda x, by: x * (1 + by[:, None, :3]) + by[:, None, 3:], (2, 4, 3), (2, 6))
case("LinearWith/SiLU", lambda x, w, b, r: r + F.linear(F.silu(x), w, b), (2, 2, 3), (4, 3), (4,), (2, 2, 4))
case("LinearWith/ReLU", lambda x, w: x + F.linear(F.relu(x), w), (2, 3), (3, 3))
case(
    "WindowLinearWith/asymmetric",
    lambda x, w, b, r: r + windows(F.pad(x, (0, 0, 0, 1, 1, 0)), w, b),
    (2, 2, 3, 2),
    (3, 2, 2, 2),
    (3,),
    (2, 2, 3, 3),
)
case("WindowLinearWith/strided", lambda x, w: windows(F.pad(F.gelu(x), (0, 0, 2, 1, 0, 3)), w, None, 2), (2, 3, 2, 2), (2, 2, 3, 2))
case("MaxPool2D/tiles", lambda x: F.max_pool2d(x, 2, 2), (2, 5, 4))
case("MaxPool2D/overlapping", lambda x: F.max_pool2d(x, 3, 1), (1, 1, 4, 5))
case("AvgPool2D/tiles", lambda x: F.avg_pool2d(x, 2, 2), (2, 5, 4))
case("AvgPool2D/overlapping", lambda x: F.avg_pool2d(x, 3, 1), (1, 1, 4, 5))

add_reference_cases(case)
save_file(tensors, "reference.safetensors", {"torch": str(torch.__version__)})
