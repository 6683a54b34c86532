"""Matrix products in NumPy."""

import numpy as np

from networks import rng

PRECISIONS = ["f32"]


def matmul(m, k, n, _):
    a, b, c = (rng.random(shape, "f") for shape in ((m, k), (k, n), (m, n)))
    return lambda: np.matmul(a, b, out=c)
