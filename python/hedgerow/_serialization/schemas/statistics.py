"""The stored form of statistics."""

from hedgerow._serialization.schemas.definition import define_public_schema, define_schema

_COLUMN_FORMULA_KEYS = "terms sample factors weights"

SCHEMAS = {
    "Statistic": define_public_schema("_resampling.statistic:Statistic"),
    "SumStatistic": define_public_schema("stats._sums:SumStatistic", "formula columns settings=options n_columns"),
    "OrderStatistic": define_public_schema("stats._order_statistics:OrderStatistic", "kind parameters"),
    "Sweep": define_schema("_core:OrderStatisticKind", "value"),
    "Distance": define_public_schema("stats._order_statistics:KSDistance", "kind parameters"),
    "Difference": define_public_schema(
        "stats._contrasts:Difference", "inner is_relative", optional="n_columns columns"
    ),
    "Factor": define_schema("stats._formulas:Factor", "column unit=scale shift"),
    "Term": define_schema("stats._formulas:Term", "sample factors"),
    "Mean": define_schema("stats._formulas:Mean", _COLUMN_FORMULA_KEYS),
    "Variance": define_schema("stats._formulas:Variance", f"{_COLUMN_FORMULA_KEYS} ddof"),
    "StandardDeviation": define_schema("stats._formulas:StandardDeviation", f"{_COLUMN_FORMULA_KEYS} ddof"),
    "Ratio": define_schema("stats._formulas:Ratio", _COLUMN_FORMULA_KEYS),
    "Correlation": define_schema("stats._formulas:Correlation", _COLUMN_FORMULA_KEYS),
    "Contrast": define_schema("stats._formulas:Contrast", "terms first second is_relative"),
    "Scale": define_schema("_resampling.statistic:StabilizingTransform", "forward slope=derivative backward=inverse"),
    "TwoShares": define_schema("_resampling.statistic:TwoProportions", "first second is_relative"),
}

# Functions that pickles refer to, by their stored names.
REFERENCES = {
    "fisher_slope": "hedgerow.stats._formulas:_compute_fisher_derivative",
}
