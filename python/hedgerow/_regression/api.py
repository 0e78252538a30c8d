"""The `bootstrap_regression` function."""

from typing import TypedDict

import numpy as np

from hedgerow._bootstrap.intervals import compute_bound_levels
from hedgerow._bootstrap.options import check_resample_count
from hedgerow._data.arrays import as_array
from hedgerow._data.classes import encode_labels
from hedgerow._data.containers import is_frame, is_series
from hedgerow._data.vectors import read_finite_vector
from hedgerow._regression.design import create_design_matrix
from hedgerow._regression.least_squares import LeastSquaresFit
from hedgerow._regression.resamplers import PairsResampler, Resampler, ResidualResampler
from hedgerow._regression.result import RegressionResult
from hedgerow._regression.wild import WildResampler
from hedgerow._resampling.reading import check_same_rows, handle_missing_rows
from hedgerow._resampling.samples import Sample
from hedgerow._resampling.scheme import Scheme
from hedgerow._utils.random import create_seed
from hedgerow._utils.resources import check_memory, resolve_thread_count
from hedgerow._utils.types import SeedLike, TableLike, VectorLike
from hedgerow._utils.validation import check_bool
from hedgerow._utils.warnings import warn
from hedgerow.schemes import Cases, Clusters, Residual, Wild

_MIN_CLUSTERS_FOR_TWO_POINT_WEIGHTS = 9  # with fewer, Rademacher weights give under 200 distinct values of |t|
_BYTES_PER_REPLICATE = 80.0  # a heuristic allowance for one coefficient's replicate and its pivot polynomials
_BYTES_PER_FLOAT = 8.0


class _ResamplerArguments(TypedDict):
    fit: LeastSquaresFit
    seed: int
    n_resamples: int
    n_threads: int


def bootstrap_regression(
    X: TableLike,
    y: VectorLike,
    scheme: Scheme | None = None,
    *,
    fit_intercept: bool = True,
    n_resamples: int = 9999,
    confidence_level: float = 0.95,
    nan_policy: str = "raise",
    rng: SeedLike = None,
    n_jobs: int | None = None,
) -> RegressionResult:
    """Fit least squares, and bootstrap the standard errors, tests and intervals of its coefficients.

    Parameters
    ----------
    X : array-like or DataFrame of shape (n_rows, n_columns) or (n_rows,)
        The regressors. Strings and categoricals become indicators, and dates are converted to days. A column that the
        scheme names as its clusters or strata is not a regressor.
    y : array-like of shape (n_rows,)
        The response.
    scheme : Wild, Residual, Cases or Clusters, default=None
        `Wild(weights, clusters)` holds X fixed, allows unequal variances and imposes the null in its tests. It
        enumerates all patterns of Rademacher or Webb weights if there are at most `n_resamples`. `Residual()` assumes
        equal variances. `Cases()` and `Clusters(groups)` draw rows together with their X. None is `Wild()`.
    fit_intercept : bool, default=True
        Whether to add a constant before the columns of X.
    n_resamples : int, default=9999
        The number of resamples.
    confidence_level : float, default=0.95
        The nominal coverage of the intervals.
    nan_policy : {"raise", "omit"}, default="raise"
        Whether a row with a missing value is an error or is dropped.
    rng : int, Generator or RandomState, default=None
        The source of randomness. None uses the system's entropy.
    n_jobs : int, default=None
        The number of threads that draw the resamples. None uses every available core.

    Returns
    -------
    RegressionResult
        The coefficients, with their standard errors, tests and intervals.

    References
    ----------
    Roodman, D., MacKinnon, J. G., Nielsen, M. Ø. and Webb, M. D. (2019). Fast and wild: bootstrap inference in Stata
    using boottest.

    Examples
    --------
    >>> import hedgerow as hr
    >>> x = list(range(10))
    >>> y = [1.2, 2.9, 5.1, 7.0, 8.8, 11.3, 12.9, 15.2, 16.8, 19.1]
    >>> result = hr.bootstrap_regression(x, y)
    >>> print(f"{result.estimate[1]:.2f}, p = {result.test('x0', null=2).pvalue:.1f}")
    1.99, p = 0.8
    """
    scheme = Wild() if scheme is None else scheme
    if not isinstance(scheme, Wild | Residual | Cases | Clusters) or getattr(scheme, "size", None):
        raise ValueError(
            f"A regression takes the scheme Wild, Residual, Cases without size, or Clusters; got {scheme!r}."
        )
    n_resamples = check_resample_count(n_resamples)
    seed = create_seed("rng", rng)
    n_threads = resolve_thread_count(n_jobs)
    compute_bound_levels(confidence_level, "two-sided", n_resamples)
    regressors, response = _read_samples(X, y, scheme, nan_policy)
    y_values = read_finite_vector(response.data, "y")
    table = regressors.data if is_frame(regressors.data) or regressors.data.ndim > 1 else regressors.data[:, None]
    fit = LeastSquaresFit.from_design(create_design_matrix(table, check_bool("fit_intercept", fit_intercept)), y_values)
    check_memory(
        _BYTES_PER_REPLICATE * n_resamples * len(fit.names), f"Storing {n_resamples:,} resamples", "Lower n_resamples."
    )
    arguments = _ResamplerArguments(fit=fit, seed=seed, n_resamples=n_resamples, n_threads=n_threads)
    resampler, note = _create_resampler(scheme, regressors, arguments)
    if note:
        warn(note)
    return RegressionResult(resampler, scheme, confidence_level, note)


def _read_samples(X: TableLike, y: VectorLike, scheme: Scheme, nan_policy: str) -> list[Sample]:
    """Return X, with the scheme's labels and without their columns, and y."""
    if is_series(X):
        X = X.to_frame() if hasattr(X, "to_frame") else as_array(X, "X")
    (regressors,) = scheme._attach_labels([Sample(X, "X")])
    response = Sample(y, "y")
    regressors = regressors.select_columns(None)
    check_same_rows([regressors, response])
    for field_name in scheme._LABEL_FIELDS:
        labels = getattr(scheme, field_name)
        if is_series(labels):
            check_same_rows([response, Sample(labels, field_name)])
    return handle_missing_rows([regressors, response], paired=True, nan_policy=nan_policy)


def _create_resampler(scheme: Scheme, regressors: Sample, arguments: _ResamplerArguments) -> tuple[Resampler, str]:
    """Also return the note for the result, or ""."""
    if isinstance(scheme, Residual):
        return ResidualResampler(**arguments, studentized=scheme.studentized), ""
    if isinstance(scheme, Wild):
        return _create_wild_resampler(scheme, regressors, arguments)
    return _create_pairs_resampler(scheme, regressors, arguments)


def _create_wild_resampler(scheme: Wild, regressors: Sample, arguments: _ResamplerArguments) -> tuple[Resampler, str]:
    clusters = None
    if regressors.labels:
        _, clusters = encode_labels(regressors.labels["clusters"], "clusters")
    n_clusters = len(regressors) if clusters is None else clusters.max() + 1
    if n_clusters < 2:
        raise ValueError("clusters has only one cluster, so there is nothing to resample.")
    note = ""
    if n_clusters < _MIN_CLUSTERS_FOR_TWO_POINT_WEIGHTS and scheme.weights in ("rademacher", "mammen"):
        note = f"With {n_clusters} clusters or rows, there are few distinct resamples. Use Webb weights: Wild('webb')."
    return WildResampler(**arguments, clusters=clusters, weights=scheme.weights), note


def _create_pairs_resampler(
    scheme: Scheme, regressors: Sample, arguments: _ResamplerArguments
) -> tuple[Resampler, str]:
    n_resamples = arguments["n_resamples"]
    (draws,) = scheme._create_plan([regressors], [[0]], arguments["seed"], n_resamples).draws
    n_gram_entries = len(regressors) * len(arguments["fit"].names) ** 2
    check_memory(_BYTES_PER_FLOAT * n_gram_entries, "Drawing rows with their X", "Use schemes.Wild.")
    clusters = draws.layout.unit_indices if draws.layout.has_clusters else None
    resampler = PairsResampler(**arguments, clusters=clusters, draws=draws)
    n_singular = np.count_nonzero(np.isnan(resampler.coordinate_deviations[:, 0]))
    if n_singular > n_resamples / 2:
        raise ValueError("X has collinear columns in most resamples, as when a label is rare. Use schemes.Wild.")
    note = f"X has collinear columns in {n_singular} of the resamples, which are left out." if n_singular else ""
    return resampler, note
