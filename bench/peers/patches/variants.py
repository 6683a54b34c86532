"""What a peer's module returns to workloads.py."""

from collections.abc import Callable
from typing import NamedTuple

from fixture import Floats, Run


class Variant(NamedTuple):
    """One way to run a workload."""

    run: Run  # for training, the steps of one pool
    compute_checks: Callable[[], dict[str, Floats]]  # by their names in Fixture.checks


# Each key is a precision and a description. A variant is built only if it is selected.
Variants = dict[tuple[str, str], Callable[[], Variant]]
