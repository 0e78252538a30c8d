"""The stored form of the results of model evaluation."""

from hedgerow._serialization.schemas.definition import define_public_schema

SCHEMAS = {
    "Calibration": define_public_schema(
        "_evaluation.calibration:Calibration",
        "levels coverage coverage_interval width interval_score crps log_density n_rows",
    ),
    "CrossValResult": define_public_schema(
        "_evaluation.cross_validation:CrossValResult",
        "estimate standard_error confidence_interval pvalue scores metric method confidence_level note",
    ),
}
