"""The stored form of bagging ensembles, their sampling and calibration state, and importances."""

from hedgerow._serialization.schemas.definition import define_estimator_schema, define_public_schema, define_schema

_BAGGING_PARAMETERS = "estimator n_estimators max_samples max_features bootstrap bootstrap_features oob_score verbose"

SCHEMAS = {
    "BaggingRegressor": define_estimator_schema(
        "_bagging.estimators:BaggingRegressor",
        _BAGGING_PARAMETERS,
        fitted="_fitted n_outputs_",
        optional="_label_statistics",
    ),
    "BaggingClassifier": define_estimator_schema(
        "_bagging.estimators:BaggingClassifier",
        _BAGGING_PARAMETERS,
        fitted="_fitted n_outputs_ classes_ n_classes_",
        optional="_label_statistics",
    ),
    "FittedBag": define_schema(
        "_bagging.fitted:FittedBagging",
        "members y n_classes row_weights sampling counts=in_bag_counts uniform_counts oob_means "
        "oob_answers=oob_member_predictions error_models",
        transient="cache error_model_inputs",
    ),
    "Member": define_schema("_bagging.members:Member", "estimator columns only_class=constant_class"),
    "ErrorModel": define_schema(
        "_bagging.error_model:ErrorModel", "trees schema unit=residual_cap out_of_bag=oob_predictions"
    ),
    "Sampling": define_schema(
        "_ensemble.sampling:Sampling",
        "seed n_draws n_units unit_of_row=unit_indices honest replaces=with_replacement retention",
    ),
    "LabelStatistics": define_schema(
        "_ensemble.unknown_labels:LabelStatistics", "row_count missing_count singleton_count"
    ),
    "Importance": define_public_schema(
        "_inspection.results:Importance", "names mean standard_error method metric out_of_bag"
    ),
}
