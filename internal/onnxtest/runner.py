"""Runs ONNX models for Go tests. Each line of stdin is a JSON request, and each line of stdout its response."""

import base64
import functools
import json
import sys
from typing import NotRequired, TypedDict

import numpy as np
import onnx
import onnxruntime


class Array(TypedDict):
    shape: list[int]
    data: str  # float32 elements, in base64


class Request(TypedDict):
    model: NotRequired[str]
    inputs: NotRequired[dict[str, Array]]
    script: NotRequired[str]  # to execute instead of a model


@functools.lru_cache(maxsize=1)
def load_session(path: str) -> onnxruntime.InferenceSession:
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(path, options)


def handle_request(request: Request) -> list[Array]:
    if "script" in request:
        exec(request["script"], {})  # noqa: S102
        return []
    session, feeds = load_session(request["model"]), {}
    for declared in session.get_inputs():
        array = request["inputs"][declared.name]
        values = np.frombuffer(base64.b64decode(array["data"]), np.float32)
        dtype = np.int64 if declared.type == "tensor(int64)" else np.float32
        feeds[declared.name] = values.astype(dtype).reshape(array["shape"])
    return [
        Array(
            shape=list(output.shape), data=base64.b64encode(output.tobytes()).decode()
        )
        for output in session.run(None, feeds)
    ]


for line in sys.stdin:
    try:
        print(json.dumps({"outputs": handle_request(json.loads(line))}), flush=True)
    except Exception as error:  # noqa: BLE001
        print(json.dumps({"error": f"{type(error).__name__}: {error}"}), flush=True)
