"""Runs the Go benchmarks and their twins in PyTorch, JAX, ONNX Runtime, GoMLX and NumPy in turn, and prints the ratios.

Run it on an idle machine. A ratio above 1 means that flowgrad is faster. Each of our precisions
has a row: f32 stands against the fastest f32 peer, and any other against the fastest peer at any precision.
"""

import argparse
import collections
import os
import pathlib
import re
import statistics
import subprocess
import sys

import default_network
import workloads

HERE = pathlib.Path(__file__).resolve().parent
# A forced OpenBLAS core type would slow NumPy down and flatter the ratio.
ENV = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
# glibc then keeps freed memory, as flowgrad's arenas do, instead of faulting in new pages for each large tensor.
ENV |= {"MALLOC_MMAP_THRESHOLD_": str(1 << 30), "MALLOC_TRIM_THRESHOLD_": str(1 << 32)}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("regex", nargs="?", default="", help="of the benchmarks' names, such as default or TrainStep/residual")
parser.add_argument("--ops", action="store_true", help="compare BenchmarkOps with PyTorch instead")
parser.add_argument("--rounds", type=int, default=3)
parser.add_argument("--torch", default=sys.executable, metavar="PYTHON", help="an interpreter with PyTorch")
parser.add_argument("--jax", default=sys.executable, metavar="PYTHON", help="an interpreter with JAX and NumPy")
parser.add_argument("--onnx", default=sys.executable, metavar="PYTHON", help="an interpreter with onnx and onnxruntime")
parser.add_argument("--peers", default="torch,torch-compile,jax,onnx,gomlx,numpy", help="with commas between them")
parser.add_argument("--variants", default="", help="a regex of the default network's variants, such as unfolded")
args = parser.parse_args()

if args.ops:
    peers = {"torch": [args.torch, "-B", HERE / "ops.py"]}
    peers["torch (layers)"] = [args.torch, "-B", HERE / "layers.py"]
else:
    pythons = {"torch": args.torch, "torch-compile": args.torch, "jax": args.jax, "onnx": args.onnx, "numpy": args.jax}
    selected, peers = args.peers.split(","), {}
    if any(re.search(args.regex, name) for name in default_network.WORKLOADS):
        peers = default_network.prepare_commands(selected, pythons, args.variants)
    if any(re.search(args.regex, name) for name, *_ in workloads.WORKLOADS):
        peers |= {f"{peer} ": [pythons[peer], "-B", HERE / "workloads.py", peer] for peer in selected if peer in pythons}


def timings(command):
    """Yields each workload's name, precision, nanoseconds and variant."""
    output = subprocess.run(command, cwd=HERE.parent, env=ENV, text=True, stdout=subprocess.PIPE, check=True).stdout
    for name, ns, variant in re.findall(r"^Benchmark(\S+?)(?:-\d+)?\s+\d+\s+([\d.]+) ns/op(?:.*( \(.*\)))?", output, re.M):
        workload, precision = (name, "f32") if args.ops else name.rsplit("/", 1)
        yield workload, precision, float(ns), variant


def go_pattern(workloads):
    """Go matches each level of a name separately."""
    return "|".join("/".join(f"^{level}$" for level in f"Benchmark{workload}".split("/")) for workload in workloads)


theirs, ours = collections.defaultdict(lambda: collections.defaultdict(list)), collections.defaultdict(list)
for _ in range(args.rounds):
    for peer, command in peers.items():
        for workload, precision, ns, variant in timings([*command, args.regex]):
            theirs[workload][peer.strip() + variant, precision].append(ns)
    if not theirs:
        sys.exit(f"no benchmark matches {args.regex!r}")
    benchtime = "0.2s" if args.ops else "1s"
    for workload, precision, ns, _ in timings(["go", "test", "-run", "^$", "-bench", go_pattern(theirs), "-benchtime", benchtime]):
        ours[workload, precision].append(ns)

print(f"{'benchmark':32} {'ours ms':>10} {'peer ms':>10} {'ratio':>6}  fastest peer")
for (workload, precision), times in sorted(ours.items(), key=lambda row: (row[0][0] not in default_network.WORKLOADS, row)):
    rivals = [(statistics.median(ns), rival) for rival, ns in theirs[workload].items() if precision != "f32" or rival[1] == "f32"]
    (best, rival), own = min(rivals), statistics.median(times)
    name = workload if args.ops else f"{workload}/{precision}"
    print(f"{name:32} {own / 1e6:10.4f} {best / 1e6:10.4f} {best / own:6.2f}  {' '.join(rival)}")
default_network.print_peer_times({name: {rival: statistics.median(ns) for rival, ns in rivals.items()} for name, rivals in theirs.items()})
