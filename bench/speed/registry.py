"""The list of all speed benchmarks."""

from bench.harness.benchmark import Benchmark
from bench.speed import (
    bootstrap,
    forest_inspection,
    forest_time_to_accuracy,
    forest_variants,
    forests,
    gp_kernels,
    gp_models,
    gp_regression,
    gp_solvers,
    schemes,
)

# In the order of the report.
_MODULES = (
    forests,
    forest_time_to_accuracy,
    forest_variants,
    forest_inspection,
    gp_regression,
    gp_kernels,
    gp_solvers,
    gp_models,
    bootstrap,
    schemes,
)


def list_benchmarks(seed: int) -> list[Benchmark]:
    return [benchmark for module in _MODULES for benchmark in module.create_benchmarks(seed)]
