"""Reads the directory that ../fixture writes, and holds the parts of the recipe that run on the host."""

import json
import math
import os
import pathlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float32]
Indices: TypeAlias = NDArray[np.int64]
Run = Callable[[], object]

CORE_COUNT = len(os.sched_getaffinity(0))
ADAM_BETAS, ADAM_EPSILON, MUON_MOMENTUM = (0.9, 0.99), 1e-8, 0.9


class Rows(NamedTuple):
    """The random part of some training rows, except their noise."""

    examples: Indices
    labels: Indices  # class_count stands for the null label
    times: Floats  # [rows, 1]


class Fixture:
    """The settings and the weights of the default network, and flowgrad's results with them."""

    def __init__(self, directory: pathlib.Path) -> None:
        content = json.loads((directory / "fixture.json").read_text())
        self.directory = directory
        self.settings: dict[str, float] = content["Settings"]
        self.muon_weights: list[str] = content["MuonWeights"]
        self.solver_times: list[float] = content["SolverTimes"]
        self.weights, self.checks = (
            {
                name: np.array(a["data"], np.float32).reshape(a["shape"])
                for name, a in content[key].items()
            }
            for key in ("Weights", "Checks")
        )
        self.side, self.class_count = (
            int(self.settings["image_side"]),
            int(self.settings["class_count"]),
        )
        self.dim, self.batch_size = self.side**2, int(self.settings["batch_size"])
        self.reference_count = int(self.settings["reference_count"])
        # The batches of this many steps are drawn together, as each other's references.
        self.pool_steps = max(
            self.reference_count * (self.class_count + 1) // self.batch_size, 1
        )
        self.rng = np.random.default_rng(0)

    def create_dataset(self) -> Floats:
        """Returns random examples, of which example i has the label i mod class_count."""
        return (
            2
            * self.rng.random(
                (int(self.settings["dataset_size"]), self.dim), np.float32
            )
            - 1
        )

    def draw_rows(self) -> Rows:
        count, settings = self.pool_steps * self.batch_size, self.settings
        examples = self.rng.integers(int(settings["dataset_size"]), size=count)
        is_dropped = self.rng.random(count) < settings["label_dropout"]
        logits = self.rng.normal(
            settings["time_mean"], settings["time_deviation"], count
        )
        is_uniform = self.rng.random(count) < settings["time_uniform"]
        times = np.where(
            is_uniform, self.rng.random(count), 1 / (1 + np.exp(-logits))
        ).astype(np.float32)
        return Rows(
            examples,
            np.where(is_dropped, self.class_count, examples % self.class_count),
            times[:, None],
        )

    def get_check_rows(self) -> Rows:
        """Returns the rows of flowgrad's batch, whose examples are checks["data"]."""
        labels = self.checks["labels"].astype(np.int64) % (self.class_count + 1)
        return Rows(np.arange(len(labels)), labels, self.checks["times"][:, None])

    def group_rows(self, rows: Rows) -> Iterator[tuple[Indices, Indices]]:
        """Yields the rows that get a stable target together, and the rows that are their references."""
        for label in np.unique(rows.labels):
            group = np.flatnonzero(rows.labels == label)
            for references in np.array_split(
                group, math.ceil(len(group) / self.reference_count)
            ):
                early = references[
                    rows.times[references, 0] < self.settings["stable_until"]
                ]
                if len(early):
                    yield early, references

    def list_solver_steps(self, churn: float) -> Floats:
        """Returns DPM-Solver++(2M)'s factors on x, the estimate, the previous estimate and the noise, for each step."""
        times, steps = self.solver_times, []
        for i in range(len(times) - 2):
            t, next_t = times[i : i + 2]
            ratio, next_ratio = t / (1 - t), next_t / (1 - next_t)
            mean_time = 1 - (math.log1p(next_ratio) - math.log1p(ratio)) / (
                next_ratio - ratio
            )
            extrapolation = (mean_time - t) / (t - times[i - 1]) if i else 0
            retained = (ratio / next_ratio) ** churn
            of_x = retained * (1 - next_t) / (1 - t)
            of_mean, of_noise = (
                next_t - of_x * t,
                (1 - next_t) * math.sqrt(1 - retained**2),
            )
            steps.append(
                [
                    of_x,
                    of_mean * (1 + extrapolation),
                    -of_mean * extrapolation,
                    of_noise,
                ]
            )
        return np.array([*steps, [0, 1, 0, 0]], np.float32)

    def append_null_labels(self, labels: Indices) -> Indices:
        """Returns the labels of CFG's doubled batch."""
        return np.concatenate([labels, np.full_like(labels, self.class_count)])


def split_labels(labels: Indices) -> list[Indices]:
    """Returns equal chunks, at most one for each core. Every peer is slower on one batch whose operations the cores share."""
    return np.split(
        labels,
        max(count for count in range(1, CORE_COUNT + 1) if len(labels) % count == 0),
    )


def run_on_threads(sample: Callable[[Indices], object], chunks: list[Indices]) -> Run:
    """Gives each core whole trajectories, with no synchronization between steps, as flowgrad does."""
    executor = ThreadPoolExecutor(CORE_COUNT)
    return lambda: list(executor.map(sample, chunks))
