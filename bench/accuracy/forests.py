"""Compares default forests on raw tables with scikit-learn's, for docs/benchmarks/forest-accuracy.md."""

import warnings

import numpy as np
from sklearn import ensemble
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline

import hedgerow as hr
from bench.datasets.real_tables import ACCURACY_TABLES, create_preprocessor, load_table
from bench.harness.markdown import format_table, write_results

FOLDS = KFold(5, shuffle=True, random_state=1)


def compare_forests(name: str) -> list[str]:
    X, y, is_classification = load_table(name)
    class_name = "RandomForestClassifier" if is_classification else "RandomForestRegressor"
    baseline_forest = getattr(ensemble, class_name)(n_jobs=-1, random_state=1)
    baseline = make_pipeline(create_preprocessor(keep_sparse=True), baseline_forest)
    scores = cross_val_score(getattr(hr, class_name)(random_state=1), X, y, cv=FOLDS)
    baseline_scores = cross_val_score(baseline, X, y, cv=FOLDS)
    differences = scores - baseline_scores
    return [
        name,
        f"{len(X):,} x {X.shape[1]:,}",
        str(X.select_dtypes(exclude=["number", bool]).shape[1]),
        f"{X.isna().any(axis=1).mean():.0%}",
        "accuracy" if is_classification else "R²",
        f"{scores.mean():.3f}",
        f"{baseline_scores.mean():.3f}",
        f"{differences.mean():+.3f} ± {differences.std(ddof=1) / np.sqrt(len(differences)):.3f}",
    ]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    header = ["Table", "Shape", "Text columns", "Incomplete rows", "Score", "hedgerow", "scikit-learn", "Difference"]
    table = format_table(header, [compare_forests(name) for name in ACCURACY_TABLES])
    write_results("forest-accuracy.md", f"\n{table}")
    print(table)
