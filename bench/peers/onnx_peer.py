"""Sampling in ONNX Runtime, in float32 and with its dynamic quantisation to int8."""

import functools
import logging
import os
import pathlib
import tempfile

import numpy as np
import onnx
import onnxruntime
from onnx import helper
from onnxruntime import quantization

from networks import DIM, FREQUENCIES, SAMPLE_STEPS, WIDTH, Network, initial, pass_labels, rng

PRECISIONS = ["f32", "i8"]
logging.disable(logging.WARNING)  # the quantiser advises on models from other tools


def operator(kind):
    return lambda self, other: self.graph.apply(kind, self, other)


class Edge:
    """A value in a Graph. Arithmetic on it adds a node."""

    def __init__(self, graph, name):
        self.graph, self.name = graph, name

    __add__, __sub__, __mul__, __truediv__, __getitem__ = map(operator, ["Add", "Sub", "Mul", "Div", "Gather"])

    def __rsub__(self, other):
        return self.graph.apply("Sub", other, self)


class Graph:
    """The operations that a Network needs, which record it."""

    def __init__(self):
        self.nodes, self.constants, self.frequencies = [], [], FREQUENCIES
        for kind in ("Sin", "Cos", "Tanh", "Softplus"):
            setattr(self, kind.lower(), functools.partial(self.apply, kind))

    def edge(self, value):
        if isinstance(value, Edge):
            return value
        array = value if isinstance(value, np.ndarray) else np.array(value, "f")
        self.constants.append(onnx.numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return Edge(self, self.constants[-1].name)

    def node(self, kind, inputs, count, **attributes):
        names = [f"node{len(self.nodes)}.{i}" for i in range(count)]
        self.nodes.append(helper.make_node(kind, [self.edge(v).name for v in inputs], names, **attributes))
        return [Edge(self, name) for name in names]

    def apply(self, kind, *inputs, **attributes):
        return self.node(kind, inputs, 1, **attributes)[0]

    def linear(self, v, weight, bias):
        return self.apply("MatMul", v, weight) + bias

    def silu(self, v):
        return v * self.apply("Sigmoid", v)

    def concat(self, parts, axis):
        return self.apply("Concat", *parts, axis=axis)

    def halves(self, v, axis):
        return self.node("Split", [v], 2, axis=axis)

    def norm(self, v):
        return self.apply("LayerNormalization", v, np.ones(WIDTH, "f"))

    def at_least(self, v, floor):
        return self.apply("Max", v, floor)

    def float32(self, v):
        return v


def step_model(n, guided):
    graph = Graph()
    params = {name: graph.edge(v) for name, v in initial("residual", transposed=True).items()}
    result = Network(graph, params).euler_step(Edge(graph, "x"), Edge(graph, "t"), pass_labels(n, guided), guided)
    x, t, moved = (
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)
        for name, shape in (("x", (n, DIM)), ("t", (1, 1)), (result.name, (n, DIM)))
    )
    body = helper.make_graph(graph.nodes, "euler_step", [x, t], [moved], graph.constants)
    return helper.make_model(body, ir_version=9, opset_imports=[helper.make_opsetid("", 17)])


def sample(n, guided, precision):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as folder:
        path = pathlib.Path(folder, "step.onnx")
        onnx.save(step_model(n, guided), path)
        if precision == "i8":  # with a scale for each output, and the 7-bit weights that AVX2 needs
            quantization.quantize_dynamic(path, path, ["MatMul"], per_channel=True, reduce_range=True)
        runtime = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])

    def run():
        x = rng.standard_normal((n, DIM), "f")
        for i in range(SAMPLE_STEPS):
            x = runtime.run(None, {"x": x, "t": np.array([[i / SAMPLE_STEPS]], "f")})[0]

    return run
