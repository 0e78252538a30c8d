"""Reference implementations and simulated predictions for the tests of the metrics."""

import functools

import numpy as np
from sklearn import metrics

LABEL_METRICS = {
    "accuracy": metrics.accuracy_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "mcc": metrics.matthews_corrcoef,
    "precision": metrics.precision_score,
    "recall": metrics.recall_score,
    "f1": metrics.f1_score,
    "specificity": functools.partial(metrics.recall_score, pos_label=0),
}
SCORE_METRICS = {
    "roc_auc": metrics.roc_auc_score,
    "average_precision": metrics.average_precision_score,
    "log_loss": metrics.log_loss,
    "brier": metrics.brier_score_loss,
    "perplexity": lambda *data, **options: np.exp(metrics.log_loss(*data, **options)),
}
VALUE_METRICS = {
    "rmse": metrics.root_mean_squared_error,
    "mse": metrics.mean_squared_error,
    "mae": metrics.mean_absolute_error,
    "r2": metrics.r2_score,
    "fvu": lambda *data, **options: 1 - metrics.r2_score(*data, **options),
}
REFERENCE_METRICS = LABEL_METRICS | SCORE_METRICS | VALUE_METRICS


def simulate_two_models(rng, n_rows, prevalence=0.4, separation=1.2):
    """Return binary labels, and the probabilities from two equally good, correlated models."""
    y = (rng.random(n_rows) < prevalence).astype(int)
    noise = 0.8 * rng.normal(size=n_rows) + 0.6 * rng.normal(size=(2, n_rows))
    probabilities_a, probabilities_b = 1 / (1 + np.exp(-separation * (separation * (y - 0.5) + noise)))
    return y, probabilities_a, probabilities_b


def convert_for_metric(metric, probabilities):
    return (probabilities > 0.5).astype(int) if metric in LABEL_METRICS else probabilities
