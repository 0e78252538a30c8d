"""The base class of all kernels, and sums and products of kernels."""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.gaussian_process.kernels import Kernel as ScikitLearnKernel

from hedgerow._data import Schema, read_query_table
from hedgerow._serialization.pickling import Picklable
from hedgerow._utils.multivariate_normal import sample_multivariate_normal
from hedgerow._utils.random import create_seed
from hedgerow._utils.resources import check_memory, resolve_thread_count
from hedgerow._utils.types import FloatArray, SeedLike, TableLike
from hedgerow._utils.validation import check_integer, is_real
from hedgerow.kernels._points import as_kernel_input, convert_to_points, extend_categories, read_training_points
from hedgerow.kernels._program import KernelProgram, LeafArguments
lazy from hedgerow.kernels._categorical import Categorical
lazy from hedgerow.kernels._constant import Constant
lazy from hedgerow.kernels._leaf import ColumnKernel, LeafKernel

_MAX_NESTING_DEPTH = 150  # cloning, printing and saving a kernel are recursive


@ScikitLearnKernel.register  # so that KernelPCA and similar estimators request whole matrices, and not single pairs
class Kernel(Picklable, BaseEstimator, ABC):
    """The abstract base class of covariance functions.

    Kernels combine with `+` and `*`, and a positive number scales them. Like estimators, they have `get_params` and
    `set_params`, so they can be cloned and tuned by a parameter search. Use `Custom` to define a kernel in Python.

    Examples
    --------
    >>> import hedgerow as hr
    >>> kernel = 2.0 * hr.kernels.RBF(3.0) + hr.kernels.White(0.5)
    >>> isinstance(kernel, hr.kernels.Kernel)
    True
    >>> kernel.diag([[0.0], [1.0]])
    array([2.5, 2.5])
    """

    __array_ufunc__ = None  # so that a NumPy scalar times a kernel calls __rmul__

    _is_categorical: ClassVar[bool] = False  # a leaf that reads its columns as unordered categories
    _is_white_noise: ClassVar[bool] = False  # a leaf that is independent between rows

    @abstractmethod
    def _append_to(self, program: KernelProgram) -> list[int]:
        """Append this kernel to `program`, and return the indices of the variances that together scale it."""

    @abstractmethod
    def _replace_leaf_arguments(self, leaf_arguments: Iterator[LeafArguments]) -> Self:
        """Return a copy in which each leaf, from left to right, takes the next item of `leaf_arguments`."""

    @abstractmethod
    def _scale_by(self, factor: float) -> Kernel:
        """Return a copy whose covariance is multiplied by `factor`."""

    @abstractmethod
    def _get_leaves(self) -> list[LeafKernel]:
        """Return the kernels in it that are not sums or products, from left to right."""

    def __call__(self, X: TableLike, Y: TableLike | None = None) -> FloatArray:
        """Compute a covariance matrix. A parameter that is None has the value 1.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows_X, n_features)
            The left points.
        Y : array-like or data frame of shape (n_rows_Y, n_features), default=None
            The right points. None gives the covariance of X with itself, which includes any white noise.

        Returns
        -------
        covariance : ndarray of shape (n_rows_X, n_rows_Y)
            The covariance of each row of X with each row of Y.
        """
        program, left_points = self._compile_for_table(X)
        right_points = None if Y is None else _read_right_points(program, Y)
        n_rows = len(left_points)
        n_columns = n_rows if right_points is None else len(right_points)
        check_memory(8.0 * n_rows * n_columns, f"A {n_rows:,} x {n_columns:,} matrix", "Compute it in blocks.")
        n_threads = resolve_thread_count(None) if program.is_native else 1
        values = program.get_initial_values()
        return program.create_native_kernel().compute_matrix(values, left_points, right_points, n_threads)

    def diag(self, X: TableLike) -> FloatArray:
        """Compute the diagonal of `kernel(X)`, without the rest of the matrix.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_features)
            The points.

        Returns
        -------
        variances : ndarray of shape (n_rows,)
            The variance at each row, including any white noise.
        """
        program, points = self._compile_for_table(X)
        return program.create_native_kernel().compute_diagonal(program.get_initial_values(), points, True)

    def sample(self, X: TableLike, n_samples: int = 1, random_state: SeedLike = None) -> FloatArray:
        """Sample the Gaussian process that has this covariance and a mean of 0.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_features)
            The points.
        n_samples : int, default=1
            The number of independent draws.
        random_state : int, Generator, RandomState or None, default=None
            The source of random numbers.

        Returns
        -------
        samples : ndarray of shape (n_rows, n_samples)
            One draw in each column, including any white noise.
        """
        rng = np.random.default_rng(create_seed("random_state", random_state))
        n_samples = check_integer("n_samples", n_samples, 1)
        return self._sample_prior(X, n_samples, rng, noise_variances=0.0)

    def __add__(self, other: Kernel | float) -> Kernel:
        if isinstance(other, Kernel):
            return Sum(self, other)
        if not is_real(other):
            return NotImplemented
        if other == 0:  # the initial value of the built-in `sum`
            return self
        return Sum(self, Constant(other))

    def __mul__(self, other: Kernel | float) -> Kernel:
        if isinstance(other, Kernel):
            return Product(self, other)
        if not is_real(other):
            return NotImplemented
        if not 0 < other < math.inf:
            raise ValueError(f"A kernel can be scaled only by a positive, finite number; got {other!r}.")
        return self._scale_by(float(other))

    __radd__ = __add__
    __rmul__ = __mul__

    @property
    def _is_vector_field(self) -> bool:
        return any(leaf._has_vector_output for leaf in self._get_leaves())

    def _get_column_leaves(self) -> list[ColumnKernel]:
        return [leaf for leaf in self._get_leaves() if isinstance(leaf, ColumnKernel)]

    def _get_summands(self) -> list[Kernel]:
        return [self]

    def _add_categorical_factor(self, schema: Schema) -> Kernel:
        """Multiply by a Categorical for the nominal columns that no leaf reads, if some leaf has `columns=None`."""
        nominal_columns = schema.nominal_columns
        if not nominal_columns:
            return self
        leaves = self._get_column_leaves()
        read_columns = {column for leaf in leaves if leaf._is_categorical for column in leaf._resolve_columns(schema)}
        unread_columns = [column for column in nominal_columns if column not in read_columns]
        selects_all_columns = any(leaf.columns is None and not leaf._is_categorical for leaf in leaves)
        if not unread_columns or not selects_all_columns:
            return self

        if schema.names and not schema.has_integer_names:
            factor = Categorical(columns=[schema.names[column] for column in unread_columns])
        else:
            factor = Categorical(columns=unread_columns)
        summands = self._get_summands()
        signal = functools.reduce(Sum, (term for term in summands if not term._is_white_noise))
        noise_terms = (term for term in summands if term._is_white_noise)
        return functools.reduce(Sum, noise_terms, signal * factor)

    def _resolve_origins(self, schema: Schema, points: FloatArray, has_intercept: bool) -> Self:
        """Return the kernel with each `origin=None` replaced, if `points` are far from 0."""
        leaf_arguments = [leaf._select_origin(schema, points, has_intercept) for leaf in self._get_leaves()]
        if not any(leaf_arguments):
            return self
        return self._replace_leaf_arguments(iter(leaf_arguments))

    def _compile(self, schema: Schema) -> KernelProgram:
        program = KernelProgram(schema)
        program.amplitude_indices = self._append_to(program)
        if program.component_codes and not program.is_linear_in_derivative_terms:
            raise ValueError(
                "CurlFree and DivergenceFree can be added to each other and to White, and multiplied by Constant or "
                f"Categorical. Anything else would break their constraint; got {self!r}."
            )
        return program

    def _compile_for_table(self, X: TableLike) -> tuple[KernelProgram, FloatArray]:
        schema, points = read_training_points(X, self)
        program = self._add_categorical_factor(schema)._compile(schema)
        return program, program.repeat_for_components(program.check_domain(points))

    def _sample_prior(
        self, X: TableLike, n_samples: int, rng: np.random.Generator, noise_variances: FloatArray | float | None
    ) -> FloatArray:
        """`noise_variances=None` samples the latent function, which excludes the kernel's white noise too."""
        if noise_variances is None:
            covariance = self(X, X)
        else:
            covariance = self(X)
            covariance.flat[:: len(covariance) + 1] += noise_variances
        return sample_multivariate_normal(covariance, n_samples, rng)


def _read_right_points(program: KernelProgram, Y: TableLike) -> FloatArray:
    Y = as_kernel_input(Y)
    schema = extend_categories(program.schema, Y, "Y")
    points = convert_to_points(read_query_table(Y, schema, "Y", model_name="the kernel"), "Y")
    return program.repeat_for_components(program.check_domain(points))


class _BinaryOperator(Kernel):
    k1: Kernel
    k2: Kernel

    def _set_operands(self, k1: Kernel, k2: Kernel) -> None:
        self.k1 = k1
        self.k2 = k2
        nodes: list[_BinaryOperator] = [self]  # at the current depth
        for _ in range(_MAX_NESTING_DEPTH):
            # Keyed by identity, because shared operands would otherwise double the list at each depth.
            children = {id(child): child for node in nodes for child in (node.k1, node.k2)}
            nodes = [child for child in children.values() if isinstance(child, _BinaryOperator)]
            if not nodes:
                return
        raise ValueError(
            f"Sums and products of kernels can be nested at most {_MAX_NESTING_DEPTH} deep. "
            "Group the terms with parentheses."
        )

    def _check_operands(self) -> None:
        if not (isinstance(self.k1, Kernel) and isinstance(self.k2, Kernel)):
            raise TypeError(
                f"{type(self).__name__}'s k1 and k2 must be hedgerow's kernels; got {self.k1!r} and {self.k2!r}."
            )

    def _replace_leaf_arguments(self, leaf_arguments: Iterator[LeafArguments]) -> Self:
        k1 = self.k1._replace_leaf_arguments(leaf_arguments)
        k2 = self.k2._replace_leaf_arguments(leaf_arguments)
        return type(self)(k1, k2)

    def _get_leaves(self) -> list[LeafKernel]:
        self._check_operands()
        return self.k1._get_leaves() + self.k2._get_leaves()


class Sum(_BinaryOperator):
    """The sum of two kernels, as created by `k1 + k2`: the covariance of the sum of two independent processes.

    Parameters
    ----------
    k1 : Kernel
        The first term.
    k2 : Kernel
        The second term.

    Examples
    --------
    >>> import hedgerow as hr
    >>> hr.kernels.Sum(hr.kernels.RBF(), hr.kernels.Linear())
    RBF() + Linear()
    """

    def __init__(self, k1: Kernel, k2: Kernel) -> None:
        self._set_operands(k1, k2)

    def _append_to(self, program: KernelProgram) -> list[int]:
        self._check_operands()
        amplitude_indices = self.k1._append_to(program) + self.k2._append_to(program)
        program.append_sum()
        return amplitude_indices

    def _scale_by(self, factor: float) -> Kernel:
        return Sum(self.k1._scale_by(factor), self.k2._scale_by(factor))

    def _get_summands(self) -> list[Kernel]:
        return self.k1._get_summands() + self.k2._get_summands()

    def __repr__(self) -> str:
        return f"{self.k1!r} + {self.k2!r}"


class Product(_BinaryOperator):
    """The product of two kernels, as created by `k1 * k2`.

    Only the product of the two variances is identifiable, so a fit optimizes one and keeps the other at its initial
    value. If one has bounds or a prior, that one is optimized.

    Parameters
    ----------
    k1 : Kernel
        The first factor.
    k2 : Kernel
        The second factor.

    Examples
    --------
    >>> import hedgerow as hr
    >>> hr.kernels.Product(hr.kernels.Periodic(period=12), hr.kernels.RBF() + hr.kernels.Constant())
    Periodic(period=12) * (RBF() + Constant())
    """

    def __init__(self, k1: Kernel, k2: Kernel) -> None:
        self._set_operands(k1, k2)

    def _append_to(self, program: KernelProgram) -> list[int]:
        self._check_operands()
        n_white_terms = len(program.white_noise_indices)
        left_indices = self.k1._append_to(program)
        right_indices = self.k2._append_to(program)
        program.append_product()
        del program.white_noise_indices[n_white_terms:]  # a White in a product is not a term of the top-level sum

        is_left_free = all(program.parameters[index].is_free for index in left_indices)
        is_right_free = all(program.parameters[index].is_free for index in right_indices)
        if not (is_left_free and is_right_free):
            return right_indices if is_right_free else left_indices
        # Only the product of the two scales is identifiable.
        for redundant_indices, amplitude_indices in ((right_indices, left_indices), (left_indices, right_indices)):
            if all(program.parameters[index].is_unconstrained for index in redundant_indices):
                program.parameters[redundant_indices[0]].is_frozen = True
                return amplitude_indices
        return left_indices

    def _scale_by(self, factor: float) -> Kernel:
        return Product(self.k1._scale_by(factor), self.k2)

    def __repr__(self) -> str:
        factors = (f"({factor!r})" if isinstance(factor, Sum) else repr(factor) for factor in (self.k1, self.k2))
        return " * ".join(factors)
