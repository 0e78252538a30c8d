"""The stored form of bootstrap, regression and score results, and streams."""

from hedgerow._serialization.schemas.definition import define_public_schema, define_schema

# A result's private keys come from the `export_state` of its inference object.
_RESULT = (
    "estimate scheme names probabilities confidence_level alternative note method confidence_interval "
    "_is_distribution=_is_cdf"
)
_BOOTSTRAP_RESULT = (
    f"{_RESULT} _drawn _undrawn=_sampler _n_trials _shares=_proportions _is_share=_is_proportion "
    "_chance_out_of_reach=_out_of_range_probability _preferred_methods=_default_methods _asked=_requested_method"
)
# Values that have been computed are stored, so that a loaded result reports the same ones.
_RESULT_CACHE = "standard_error bias monte_carlo_error"
_RESAMPLER = "fit seed count=n_resamples n_threads clusters"

SCHEMAS = {
    "Interval": define_schema("_bootstrap.intervals:Interval", "low high"),
    "BootstrapResult": define_public_schema(
        "_bootstrap.result:BootstrapResult", _BOOTSTRAP_RESULT, optional=_RESULT_CACHE
    ),
    "ScoreResult": define_public_schema(
        "_metrics.result:ScoreResult",
        f"{_BOOTSTRAP_RESULT} _title=_display_name _limits=_wilson_parameters _is_paired "
        "_find_delong_error=_compute_delong_error _loss_limits",
        optional=f"{_RESULT_CACHE} _delong_error pvalue",
    ),
    "ScoresResult": define_public_schema(
        "_metrics.result:ScoresResult", f"{_RESULT} _parts=_results", optional=_RESULT_CACHE
    ),
    "DrawnReplicates": define_schema(
        "_bootstrap.distribution:DrawnReplicates", "replicates entries=outputs lowest=minima highest=maxima"
    ),
    "RunEntry": define_schema(
        "_bootstrap.distribution:OutputDistribution",
        "estimate replicates n_pieces=n_independent_units shortfall=variance_deficit scale=transform extras=auxiliary "
        "index jitter=reweighting_rng",
    ),
    "Extras": define_schema(
        "_bootstrap.distribution:AuxiliaryStatistics", "_run _replicates _lack=_no_data_reason _found=_values_by_method"
    ),
    "Replicates": define_schema(
        "_bootstrap.empirical:EmpiricalDistribution", "values _chances=_weights", transient="_sorted std"
    ),
    "Limits": define_schema(
        "_metrics.interval_methods:WilsonParameters",
        "least=min_score most=max_score reaches=max_shifts n_trials n_pieces=n_independent_units is_symmetric optimism",
    ),
    "LossLimits": define_schema(
        "_metrics.interval_methods:LossLimits",
        "scale=transform power=exponent variation=relative_error worst_share=max_unit_fraction most=max_score "
        "floor=unseen_rows",
    ),
    "RegressionResult": define_public_schema(
        "_regression.result:RegressionResult",
        "_resampler _fit scheme confidence_level names estimate note _pivots",
        optional="confidence_interval bootstrap_distribution standard_error",
    ),
    "LeastSquares": define_schema(
        "_regression.least_squares:LeastSquaresFit", "names basis residuals coordinates directions scales"
    ),
    "Pivots": define_schema(
        "_regression.pivots:PivotPolynomials", "error=standard_error top=numerator bottom=variance is_exact"
    ),
    "WildResampler": define_schema(
        "_regression.wild:WildResampler",
        f"{_RESAMPLER} weights is_exact",
        optional="moves=coordinate_deviations",
        transient="cluster_scores _patterns",
    ),
    "ResidualResampler": define_schema(
        "_regression.resamplers:ResidualResampler",
        f"{_RESAMPLER} studentized",
        optional="_resampled=_replicates",
        transient="cluster_scores",
    ),
    "PairsResampler": define_schema(
        "_regression.resamplers:PairsResampler", f"{_RESAMPLER} _resampled=_replicates", transient="cluster_scores"
    ),
    "TestResult": define_public_schema(
        "_bootstrap.hypothesis_tests:TestResult", "statistic pvalue null_distribution is_exact"
    ),
    "JackknifeResult": define_public_schema(
        "_bootstrap.jackknife:JackknifeResult", "estimate bias standard_error values"
    ),
    "StreamingBootstrap": define_public_schema(
        "_bootstrap.streaming:StreamingBootstrap",
        "_statistic n_resamples _seed _paired _nan_policy _first_row _n_jobs _keys=_row_ranges _tally=_totals",
    ),
    "StreamRowRange": define_schema("_bootstrap.stream_totals:StreamRowRange", "seed sample first=start end=stop"),
    "StreamTotals": define_schema(
        "_bootstrap.stream_totals:StreamTotals", "formulas form=signature totals n_trials columns=column_names"
    ),
}

# Functions that pickles refer to, by their stored names.
REFERENCES = {
    "r2_forward": "hedgerow._metrics.formulas:_transform_r2",
    "r2_slope": "hedgerow._metrics.formulas:_differentiate_r2_transform",
    "r2_backward": "hedgerow._metrics.formulas:_invert_r2_transform",
    "perplexity_forward": "hedgerow._metrics.formulas:_transform_perplexity",
    "perplexity_slope": "hedgerow._metrics.formulas:_differentiate_perplexity_transform",
    "perplexity_backward": "hedgerow._metrics.formulas:_invert_perplexity_transform",
}
