"""Prepares the peers of the default network for compare.py."""

import os
import pathlib
import subprocess

HERE = pathlib.Path(__file__).resolve().parent
# Holds the fixture, and what the peers compile from it.
CACHE = pathlib.Path(
    os.environ.get("XDG_CACHE_HOME", pathlib.Path.home() / ".cache"),
    "flowgrad",
    "peers",
)
WORKLOADS = ["TrainStep/default", "Sample/default/n100", "Sample/default/n1"]


def prepare_commands(
    peers: list[str], pythons: dict[str, str], variants: str
) -> dict[str, list[str]]:
    """Writes the fixture and returns each peer's command, to which the caller appends a regex of workloads."""
    CACHE.mkdir(parents=True, exist_ok=True)
    subprocess.run(["go", "run", "./fixture", CACHE], cwd=HERE, check=True)
    commands, script = {}, str(HERE / "patches" / "workloads.py")
    for peer in peers:
        if peer == "gomlx":
            environment = {**os.environ, "GOEXPERIMENT": "simd"}
            subprocess.run(
                ["go", "build", "-o", CACHE, "."],
                cwd=HERE / "gomlx",
                env=environment,
                check=True,
            )
            commands[peer] = [str(CACHE / "gomlx"), "-variants", variants, str(CACHE)]
        elif peer != "numpy":
            commands[peer] = [
                pythons[peer],
                "-B",
                script,
                "--variants",
                variants,
                str(CACHE),
                peer,
            ]
    return commands


def print_peer_times(times: dict[str, dict[tuple[str, str], float]]) -> None:
    """Prints each peer's fastest variant, from nanoseconds by workload and by (peer and variant, precision)."""
    for workload in filter(times.__contains__, WORKLOADS):
        print(f"\n{workload}")
        printed = set()
        for (variant, precision), nanoseconds in sorted(
            times[workload].items(), key=lambda item: item[1]
        ):
            if (key := (variant.split()[0], precision)) not in printed:
                printed.add(key)
                print(f"{nanoseconds / 1e6:10.2f} ms  {precision:4} {variant}")
