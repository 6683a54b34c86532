"""Checks one peer's default network against flowgrad's, times it, and prints the times as Go does.

A peer has several variants of each workload. Each is printed, and ../compare.py takes the fastest.
"""

import argparse
import importlib
import pathlib
import re
import statistics
import timeit

import numpy as np
from fixture import Fixture, Run
from variants import Variant, Variants

# Of the root mean square error, over that of the expected values.
TOLERANCES = {"f32": 1e-3, "i8": 0.15}


def verify_variant(fixture: Fixture, variant: Variant, precision: str) -> float:
    """Returns the largest relative error, or exits if that is above the tolerance."""
    errors = {
        name: float(
            np.linalg.norm(actual - fixture.checks[name])
            / np.linalg.norm(fixture.checks[name])
        )
        for name, actual in variant.compute_checks().items()
    }
    if not all(error <= TOLERANCES[precision] for error in errors.values()):
        raise SystemExit(
            f"the peer differs from flowgrad, with relative errors {errors}"
        )
    return max(errors.values())


def measure_seconds(run: Run, duration: float) -> float:
    """Returns the median time of a call, after one that compiles and fills caches."""
    run()
    times = [timeit.timeit(run, number=1)]
    while sum(times) < duration:
        times.append(timeit.timeit(run, number=1))
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "directory", type=pathlib.Path, help="that ../fixture has written"
    )
    parser.add_argument("peer", choices=["torch", "torch-compile", "jax", "onnx"])
    parser.add_argument("regex", nargs="?", default="", help="of the workloads' names")
    parser.add_argument("--variants", default="", help="a regex of their descriptions")
    parser.add_argument("--seconds", type=float, default=0.5, help="for each variant")
    args = parser.parse_args()

    fixture = Fixture(args.directory)
    peer = importlib.import_module(args.peer.removesuffix("-compile") + "_patches")
    options = {"compiles": True} if args.peer.endswith("-compile") else {}
    workloads: list[tuple[str, int, Variants]] = [
        (
            f"Sample/default/n{n}",
            1,
            peer.list_samplers(fixture, np.arange(n) % fixture.class_count, **options),
        )
        for n in (100, 1)
    ]
    if hasattr(peer, "list_trainers"):
        workloads.insert(
            0,
            (
                "TrainStep/default",
                fixture.pool_steps,
                peer.list_trainers(fixture, **options),
            ),
        )
    for workload, operation_count, variants in workloads:
        for (precision, description), build in variants.items():
            if re.search(args.regex, workload) and re.search(
                args.variants, description
            ):
                variant = build()
                error = verify_variant(fixture, variant, precision)
                nanoseconds = (
                    measure_seconds(variant.run, args.seconds) / operation_count * 1e9
                )
                print(
                    f"Benchmark{workload}/{precision} 1 {nanoseconds:.0f} ns/op {error:.0e} error ({description})",
                    flush=True,
                )


if __name__ == "__main__":
    main()
