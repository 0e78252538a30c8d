"""The steps from each format version to the next. They change records, and import none of the stored classes.

Keys are spelled as in the format, which can differ from today's attribute names.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from hedgerow._serialization.records import Record, separate_extra_attributes

_FOREST_TYPES = "RandomForestRegressor", "RandomForestClassifier", "ExtraTreesRegressor", "ExtraTreesClassifier"
# Cached values that were stored up to format version 3, by type name.
_VERSION_3_CACHE_KEYS = {
    "Tree": ("tree_",),
    "TrainingData": ("merged",),
    "Replicates": ("_sorted", "spread"),
    "WildResampler": ("scores", "_patterns"),
    "ResidualResampler": ("scores",),
    "PairsResampler": ("scores",),
    "FittedForest": ("memo",),
    "ModelForest": ("memo",),
    "PooledForest": ("memo",),
    "FittedImputer": ("memo",),
    "FittedBag": ("memo",),
}


def _migrate_version_1(name: str, fields: dict[str, Any]) -> None:
    if name == "Sampling":
        fields.update(honest=False, replaces=True)
    elif name == "FittedForest":
        fields.update(n_classes=[], row_weights=None, balance_each_tree=False)
    elif name in _FOREST_TYPES:
        fields["honest"] = False
        if "_fitted" in fields and "classes_" in fields:
            _separate_class_weights(
                fields["_fitted"].fields, np.ravel(fields["n_classes_"]).tolist(), fields["class_weight"]
            )
    elif name == "BootstrapResult":
        _migrate_result_version_1(fields)
    elif name == "OrderStatistic":
        fields.update(kind=Record("Sweep", {"value": 0}), parameters=fields.pop("q"))
    else:
        _migrate_gaussian_process_version_1(name, fields)


def _migrate_result_version_1(fields: dict[str, Any]) -> None:
    """Version 1 had only the case bootstrap, and stored each output's sorted replicates and its acceleration."""
    del fields["_evaluation"]
    sorted_replicates = fields.pop("_ordered")
    rows = np.reshape(fields["bootstrap_distribution"], (len(sorted_replicates), -1))
    replicates = [Record("Replicates", {"values": row, "_chances": None}) for row in rows]
    cached = {"bca": fields.pop("_accelerations")}
    unavailable_reason = "a pickled or copied result does not keep"
    extras = Record("Extras", {"_run": None, "_replicates": replicates, "_lack": unavailable_reason, "_found": cached})
    shared = {"n_pieces": np.inf, "shortfall": 0.0, "scale": None, "extras": extras, "jitter": None}
    fields["_entries"] = [
        Record("RunEntry", {"estimate": estimate, "replicates": replicates[index], "index": index, **shared})
        for index, estimate in enumerate(np.ravel(fields["estimate"]).tolist())
    ]
    fields.update(
        scheme=Record("Cases", {"strata": None, "size": None, "rate": 0.5}),
        names=None,
        probabilities=None,
        _shares=None,
        _is_share=bool(fields["_n_trials"]),
        _chance_out_of_reach=0.0,
        _preferred_methods=[fields.pop("_preferred_method")],
        _is_distribution=False,
        _ranges=([float(row[0]) for row in sorted_replicates], [float(row[-1]) for row in sorted_replicates]),
        _asked=fields["method"],
    )


def _migrate_gaussian_process_version_1(name: str, fields: dict[str, Any]) -> None:
    if name in ("Constant", "RBF", "OrnsteinUhlenbeck", "Matern"):
        fields.update(priors=None, bounds=None)
        if name == "Matern":
            fields["fit_nu"] = False
    elif name == "Parameter":
        fields.update(
            power=1, origins=(), name="", is_one_of_many=False, title="", bounds=None, prior=None, is_held=False
        )
    elif name == "Program":
        fields["instructions"] = [_create_instruction(*step) for step in fields["instructions"]]
        fields.update(added_whites=[], noise_index=None)
    elif name == "TrainingData":
        # Version 1 stored each point's mean and count, and the total scatter. Any rows with those give the same model.
        counts = fields.pop("counts").astype(np.intp)
        scatter = fields.pop("scatter")
        if counts.sum() > 2**31:
            raise ValueError("it has too many rows")
        point_indices = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
        most_frequent_point = int(counts.argmax())
        scaled = fields.pop("means")[point_indices]
        if counts[most_frequent_point] > 1:
            scaled[counts[:most_frequent_point].sum() :][:2] += np.sqrt(scatter / 2) * np.array([1, -1])
        del fields["conflict"]
        fields.update(y=scaled * fields["unit"] + fields["origin"], point_of_row=point_indices, known_noise=None)
        degree = {"zero": -1, "constant": 0}[fields["trend"]]
        trend = {"terms": [[0, 0]] * (degree + 1), "columns": (), "centres": np.zeros(0), "scales": np.zeros(0)}
        fields.update(trend=Record("Trend", {"degree": degree, **trend}), counts_copies=True, has_true_rows=False)
    elif name == "Posterior":
        del fields["log_likelihood"]
        fields["data"].fields["counts_copies"] = fields["hyperparameters"][-1] > 0
        fields.update(chains=None, stride=1)
    elif name == "GaussianProcessRegressor":
        fields.update(n_draws="auto", verbose=0)
        if "_posterior" in fields:
            fields.update(
                _output_names=None,
                _n_rows_fitted=len(fields["_posterior"].fields["data"].fields["y"]),
                _posteriors=[fields.pop("_posterior")],
            )


def _create_instruction(name: str, n_parameters: int, columns: tuple[int, ...] = ()) -> Record:
    fields = {"name": name, "n_parameters": n_parameters, "columns": columns, "settings": (), "function": None}
    return Record("Instruction", fields)


def _separate_class_weights(forest: dict[str, Any], n_classes: list[int], class_weight: Any) -> None:
    """Version 1 stored the product of sample and class weights. Sample weights are assumed to average 1 by class."""
    forest["n_classes"] = n_classes
    forest["balance_each_tree"] = isinstance(class_weight, str) and class_weight == "balanced_subsample"
    if class_weight is None or forest["balance_each_tree"] or not len(forest["weights"]):
        return
    classes = np.unique(forest["y"], axis=0, return_inverse=True)[1].ravel()
    means = (np.bincount(classes, forest["weights"]) / np.bincount(classes))[classes]
    weights = np.divide(forest["weights"], means, out=np.ones(len(means)), where=means > 0)
    forest["row_weights"] = np.empty(0) if np.allclose(weights, 1) else weights / weights.max()


def _migrate_version_2(name: str, fields: dict[str, Any]) -> None:
    if name == "Posterior":
        fields["solver"] = Record("Dense", {})
    elif name == "GaussianProcessRegressor":
        fields.update(n_neighbors=None, n_inducing=None)
    elif name == "Program":
        fields["components"] = ()
    elif name == "PointReader":
        fields["owner"] = "GaussianProcessRegressor"
    elif name in ("Mean", "Variance", "StandardDeviation", "Ratio", "Correlation"):
        fields["weights"] = ()
    elif name == "BootstrapResult":
        minimums, maximums = fields.pop("_ranges")
        drawn = {"replicates": fields.pop("bootstrap_distribution"), "entries": fields.pop("_entries")}
        fields.update(
            _drawn=Record("DrawnReplicates", {**drawn, "lowest": minimums, "highest": maximums}), _undrawn=None
        )
    elif name in _FOREST_TYPES:
        fields.update(split="axis", leaf="constant")
        if "_fitted" in fields:
            fields["_projections"] = None


def _migrate_version_3(name: str, fields: dict[str, Any]) -> None:
    for key in _VERSION_3_CACHE_KEYS.get(name, ()):
        fields.pop(key, None)
    if name == "Sampling":
        fields["retention"] = np.empty(0, np.float32)
    elif name == "Encoding":
        fields.update(normalizes_labels=False, had_missing_labels=False, is_unused=False)
        fields.update(is_identifier=False, is_hashed=False)
    elif name == "PointReader":
        fields["_training_schema"] = fields["schema"]
    elif name == "FittedBag":
        fields["uniform_counts"] = None
    if name in ("FittedForest", "ModelForest", "PooledForest"):
        fields["positions"] = None
    if name in ("ModelForest", "PooledForest"):
        fields.update(leaf_models=None, out_of_bag_summary=None)
    if name == "PooledForest":
        fields["guide"] = None


# _STEPS[v - 1] reads version v.
_STEPS: list[Callable[[str, dict[str, Any]], None]] = [_migrate_version_1, _migrate_version_2, _migrate_version_3]
VERSION = len(_STEPS) + 1


def migrate_record(record: Record, version: int) -> Record:
    """Bring one record up to date. The records inside it already are."""
    for step in _STEPS[version - 1 :]:
        step(record.type_name, record.fields)
    if version < 4:
        separate_extra_attributes(record)
    return record
