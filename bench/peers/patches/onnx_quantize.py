"""Quantizes an exported sampler to int8.

As a script, for bench/browser, it writes dynamic.onnx and static.onnx beside the exported.onnx in a directory.
"""

import logging
import pathlib
import sys

import numpy as np
import onnxruntime
from onnxruntime import quantization

logging.disable(logging.WARNING)  # the quantizer advises on models from other tools


class CalibrationData(quantization.CalibrationDataReader):
    """One batch of inputs."""

    def __init__(self, inputs: dict[str, np.ndarray]) -> None:
        self.batches = [inputs]

    def get_next(self) -> dict[str, np.ndarray] | None:
        return self.batches.pop() if self.batches else None


def quantize_sampler(
    source: pathlib.Path,
    destination: pathlib.Path,
    method: str,
    calibration_inputs: dict[str, np.ndarray],
) -> None:
    """Quantizes MatMul if method is "dynamic", and Conv if it is "static"."""
    # Fold constants, so that each product reads its weight from an initializer.
    options, folded = onnxruntime.SessionOptions(), source.with_name("folded.onnx")
    options.graph_optimization_level = (
        onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    )
    options.optimized_model_filepath = str(folded)
    onnxruntime.InferenceSession(
        source, options, disabled_optimizers=["MatMulAddFusion"]
    )
    weights = {"per_channel": True, "reduce_range": True}  # AVX2 needs 7-bit weights
    if method == "dynamic":
        quantization.quantize_dynamic(folded, destination, ["MatMul"], **weights)
    else:
        quantization.quantize_static(
            folded,
            destination,
            CalibrationData(calibration_inputs),
            quantization.QuantFormat.QOperator,
            ["Conv"],
            activation_type=quantization.QuantType.QUInt8,
            **weights,
        )


def main(directory: pathlib.Path) -> None:
    source, sample_count = directory / "exported.onnx", 10
    dim = onnxruntime.InferenceSession(source).get_inputs()[0].shape[1]
    rng = np.random.default_rng(0)
    inputs = {
        "noise": rng.standard_normal((sample_count, dim), np.float32),
        "labels": np.arange(sample_count),
        "w": np.array(2, np.float32),
    }
    for method in ("dynamic", "static"):
        quantize_sampler(source, directory / f"{method}.onnx", method, inputs)


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]))
