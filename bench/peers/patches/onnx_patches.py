"""Guided sampling in ONNX Runtime, on the graph that flowgrad exports. It follows the ODE."""

import functools
import pathlib
import zlib

import numpy as np
import onnxruntime
from fixture import CORE_COUNT, Fixture, Floats, Indices, run_on_threads, split_labels
from onnx_quantize import quantize_sampler
from variants import Variant, Variants


def create_inputs(
    fixture: Fixture, labels: Indices, noise: Floats | None = None
) -> dict[str, np.ndarray]:
    if noise is None:
        noise = fixture.rng.standard_normal((len(labels), fixture.dim), np.float32)
    return {
        "noise": noise,
        "labels": labels,
        "w": np.array(fixture.settings["guidance_weight"], np.float32),
    }


def prepare_model(fixture: Fixture, method: str) -> pathlib.Path:
    """Returns the path of a model, which is cached under the checksum of the exported one."""
    exported = fixture.directory / "sampler.onnx"
    if method == "exported":
        return exported
    path = fixture.directory / f"{method}-{zlib.crc32(exported.read_bytes()):08x}.onnx"
    if not path.exists():
        inputs = create_inputs(fixture, np.arange(fixture.class_count))
        quantize_sampler(exported, path, method, inputs)
    return path


def build_sampler(fixture: Fixture, labels: Indices, method: str) -> Variant:
    chunks, options = split_labels(labels), onnxruntime.SessionOptions()
    options.intra_op_num_threads = CORE_COUNT if len(chunks) == 1 else 1
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    options.add_free_dimension_override_by_name("n", len(chunks[0]))
    session = onnxruntime.InferenceSession(prepare_model(fixture, method), options)

    def sample(chunk: Indices) -> Floats:
        return session.run(None, create_inputs(fixture, chunk))[0]

    def compute_checks() -> dict[str, Floats]:
        chunk = fixture.checks["sample_labels"].astype(np.int64).repeat(len(chunks[0]))
        noise = fixture.checks["sample_noise"][0].repeat(len(chunks[0]), 0)
        return {
            "ode_samples": session.run(None, create_inputs(fixture, chunk, noise))[0][
                -1:
            ]
        }

    return Variant(
        run_on_threads(sample, chunks) if len(chunks) > 1 else lambda: sample(labels),
        compute_checks,
    )


def list_samplers(fixture: Fixture, labels: Indices) -> Variants:
    return {
        (precision, method): functools.partial(build_sampler, fixture, labels, method)
        for precision, method in (
            ("f32", "exported"),
            ("i8", "dynamic"),
            ("i8", "static"),
        )
    }
