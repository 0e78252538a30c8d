"""Random features: functions whose mean product, over many draws, is a kernel. Sample paths are built from them.

Frequencies come from the kernel's spectral density (Rahimi and Recht, 2007). Half are importance samples from its far
tail, because dense data leave only that tail uncertain, and i.i.d. draws would miss it.
"""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from hedgerow import _core
from hedgerow._utils.types import FloatArray
from hedgerow.kernels._program import SUM_NAME, Instruction, KernelProgram

type FeatureMap = Callable[[FloatArray], FloatArray]  # (n_points, n_columns) -> (n_points, n_features)

_TAIL_DEPTH = 30  # heuristic: importance samples reach a tail probability of exp(-30)


@dataclass(frozen=True, kw_only=True)
class FeatureContext:
    """The argument of `Formula.sample_features`: one leaf, and the source of its random numbers."""

    values: FloatArray  # of the leaf's parameters
    settings: tuple[float, ...]
    points: FloatArray  # in the leaf's columns. They give the location and scale at which precision is needed.
    n_features: int
    rng: np.random.Generator

    @property
    def n_columns(self) -> int:
        return int(self.points.shape[1])

    @property
    def std(self) -> float:
        """The square root of the first parameter, which is the variance."""
        return math.sqrt(self.values[0])

    def sample_normals(self, n_rows: int) -> FloatArray:
        """Return standard normal variates of shape (n_rows, n_features)."""
        return self.rng.standard_normal((n_rows, self.n_features))

    def sample_stratified_uniforms(self, size: int) -> FloatArray:
        """Return one uniform variate from each of `size` equal strata of [0, 1), in random order."""
        return (self.rng.permutation(size) + self.rng.random(size)) / size

    def sample_tail_probabilities(self) -> tuple[FloatArray, FloatArray]:
        """Return a tail probability for each feature, and the importance weights that make them uniform."""
        uniform_half = 1 - self.sample_stratified_uniforms(self.n_features // 2)
        log_uniform_half = np.exp(-_TAIL_DEPTH * self.sample_stratified_uniforms(self.n_features // 2))
        tail_probabilities = np.concatenate([uniform_half, log_uniform_half])
        self.rng.shuffle(tail_probabilities)
        weights = 2 / (1 + 1 / (_TAIL_DEPTH * tail_probabilities))
        return tail_probabilities, weights

    def sample_fourier_features(
        self, frequencies: FloatArray, weights: FloatArray | float, center: FloatArray | None = None
    ) -> FeatureMap:
        """Return cosines with random phases. The angular `frequencies` have shape (n_columns, n_features)."""
        phases = self.rng.random(self.n_features)  # in cycles
        amplitudes = self.std * np.sqrt(2 * weights)
        cycle_frequencies = frequencies / (2 * np.pi)
        origin = self.points[0] if center is None else center

        def compute_features(X: FloatArray) -> FloatArray:
            # The rounding of a matrix product depends on the other rows, and a high frequency would magnify that.
            features: FloatArray = np.einsum("ic,cm->im", X - origin, cycle_frequencies)
            features += phases
            _core.apply_cos_2pi(features)
            features *= amplitudes
            return features

        return compute_features


def sample_features(
    program: KernelProgram, values: Sequence[float], points: FloatArray, n_features: int, rng: np.random.Generator
) -> FeatureMap:
    """Sample the features of a whole kernel, whose parameters have these `values`."""
    stack: list[FeatureMap] = []
    first_index = 0
    for instruction in program.instructions:
        if instruction.is_operator:
            right = stack.pop()
            left = stack.pop()
            if instruction.name == SUM_NAME:
                signs = rng.choice([-1.0, 1.0], n_features)  # so that the cross terms have a mean of 0
                stack.append(functools.partial(_add_features, left, right, signs))
            else:
                stack.append(functools.partial(_multiply_features, left, right))
            continue
        context = FeatureContext(
            values=np.array(values[first_index : first_index + instruction.n_parameters]),
            settings=instruction.settings,
            points=points[:, instruction.columns],
            n_features=n_features,
            rng=rng,
        )
        stack.append(_sample_leaf_features(instruction, context))
        first_index += instruction.n_parameters
    return stack[0]


def _sample_leaf_features(leaf: Instruction, context: FeatureContext) -> FeatureMap:
    sampler = leaf.formula.sample_features
    if sampler is None:
        raise ValueError(
            f"Sample paths need the spectral density of each term of kernel, and its {leaf.name!r} term has none. "
            "Use sample_y."
        )
    return functools.partial(_apply_to_columns, sampler(context), leaf.columns)


def _apply_to_columns(feature_map: FeatureMap, columns: tuple[int, ...], X: FloatArray) -> FloatArray:
    return feature_map(X[:, columns])


def _add_features(left: FeatureMap, right: FeatureMap, signs: FloatArray, X: FloatArray) -> FloatArray:
    return left(X) + signs * right(X)


def _multiply_features(left: FeatureMap, right: FeatureMap, X: FloatArray) -> FloatArray:
    return left(X) * right(X)
