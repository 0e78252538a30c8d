"""The stored form of forests."""

from hedgerow._serialization.schemas.definition import define_estimator_schema, define_public_schema, define_schema

_FOREST_PARAMETERS = (
    "n_estimators criterion max_depth min_samples_split min_samples_leaf min_weight_fraction_leaf max_features "
    "max_leaf_nodes min_impurity_decrease bootstrap oob_score verbose warm_start ccp_alpha max_samples monotonic_cst "
    "categorical_features max_tree_features honest split leaf"
)
_FOREST_REGRESSOR = _FOREST_PARAMETERS, "_fitted _projections n_outputs_", "_label_statistics"
_FOREST_CLASSIFIER = (
    f"{_FOREST_PARAMETERS} class_weight",
    "_fitted _projections n_outputs_ classes_ n_classes_",
    "_label_statistics",
)
_FITTED_FOREST = (
    "trees y n_classes weights row_weights balance_each_tree sampling one_training_set=has_training_rows "
    "cells=features leaf_indices positions"
)
_LEAF_MODEL_FOREST = f"{_FITTED_FOREST} kind=leaf_kind scaling=scaler design leaf_models out_of_bag_summary"
_TREE_PARAMETERS = "n_estimators max_depth min_samples_leaf max_features categorical_features verbose"

SCHEMAS = {
    "RandomForestRegressor": define_estimator_schema("_forest.regressor:RandomForestRegressor", *_FOREST_REGRESSOR),
    "ExtraTreesRegressor": define_estimator_schema("_forest.regressor:ExtraTreesRegressor", *_FOREST_REGRESSOR),
    "RandomForestClassifier": define_estimator_schema("_forest.classifier:RandomForestClassifier", *_FOREST_CLASSIFIER),
    "ExtraTreesClassifier": define_estimator_schema("_forest.classifier:ExtraTreesClassifier", *_FOREST_CLASSIFIER),
    "KernelForestRegressor": define_estimator_schema(
        "_forest.kernel_forest:KernelForestRegressor",
        "n_estimators partition depth min_samples_leaf max_features bootstrap",
        "_fitted _box=_bounding_box n_outputs_",
        "_label_statistics",
    ),
    "UnsupervisedForest": define_estimator_schema(
        "_forest.unsupervised:UnsupervisedForest",
        f"{_TREE_PARAMETERS} min_samples_split",
        "_fitted _marginals _score_scales",
    ),
    "ForestImputer": define_estimator_schema(
        "_forest.imputer:ForestImputer", f"{_TREE_PARAMETERS} max_iter", "_fitted n_iter_ _n_rounds"
    ),
    "Tree": define_public_schema("_forest.tree:Tree", "_forest _index", transient="tree_"),
    "Nodes": define_public_schema(
        "_forest.tree:Nodes",
        "feature threshold value node_count children_left children_right missing_go_to_left categories_right",
    ),
    "Forest": define_schema(
        "_core:Forest", "n_outputs n_classes codings columns importances nodes values channels levels"
    ),
    "FittedForest": define_schema("_forest.fitted:FittedForest", _FITTED_FOREST, transient="cache"),
    "ModelForest": define_schema("_forest.leaf_models:LeafModelForest", _LEAF_MODEL_FOREST, transient="cache"),
    "PooledForest": define_schema(
        "_forest.pooled:PooledForest",
        f"{_LEAF_MODEL_FOREST} unit_cube=unit_cube_features guide=neighborhood_forest "
        "share_factor=variance_ratio_factor",
        transient="cache",
    ),
    "OutOfBagSummary": define_schema(
        "_forest.leaf_models:OutOfBagSummary", "means deviations=stds share_estimate=variance_ratio"
    ),
    "Projections": define_schema("_forest.oblique:Projections", "scaling=scaler columns weights"),
    "Scaling": define_schema("_forest.scaling:ColumnScaler", "columns centres=centers scales"),
    "Marginal": define_schema(
        "_forest.marginal:Marginal",
        "values holds_labels=is_categorical share_missing=missing_fraction n_rows typical=mean_surprisal",
    ),
    "FittedImputer": define_schema(
        "_forest.fitted_imputer:FittedImputer",
        "schema columns known=is_observed starts=initial_values settings=forest_options seed models",
        transient="cache",
    ),
    "ColumnModel": define_schema("_forest.fitted_imputer:ColumnModel", "trees codes"),
}
