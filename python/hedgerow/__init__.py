"""Random forests, Gaussian processes and the bootstrap, with intervals that cover."""

from hedgerow._serialization.pickle_paths import install_old_module_finder
from hedgerow._version import __version__ as __version__

# Imports are lazy: importing scikit-learn takes a second, and the bootstrap does not need it.
lazy from hedgerow import distributed as distributed
lazy from hedgerow import kernels, schemes, stats
lazy from hedgerow import plot as plot
lazy from hedgerow._bagging.estimators import BaggingClassifier, BaggingRegressor
lazy from hedgerow._bootstrap.api import bootstrap
lazy from hedgerow._bootstrap.experiments import assign, pooled_variance
lazy from hedgerow._bootstrap.hypothesis_tests import TestResult, bootstrap_test
lazy from hedgerow._bootstrap.intervals import Interval
lazy from hedgerow._bootstrap.jackknife import JackknifeResult, jackknife
lazy from hedgerow._bootstrap.permutation import permutation_test
lazy from hedgerow._bootstrap.result import BootstrapResult
lazy from hedgerow._bootstrap.streaming import StreamingBootstrap
lazy from hedgerow._config import show_config
lazy from hedgerow._estimator.meta_estimators import predict_interval, predict_quantiles, predict_set
lazy from hedgerow._evaluation.calibration import Calibration, calibration
lazy from hedgerow._evaluation.cross_validation import CrossValResult, cross_val_interval
lazy from hedgerow._forest.classifier import ExtraTreesClassifier, RandomForestClassifier
lazy from hedgerow._forest.imputer import ForestImputer
lazy from hedgerow._forest.kernel_forest import KernelForestRegressor
lazy from hedgerow._forest.regressor import ExtraTreesRegressor, RandomForestRegressor
lazy from hedgerow._forest.unsupervised import UnsupervisedForest
lazy from hedgerow._gp.expansion import karhunen_loeve
lazy from hedgerow._gp.models.classifier import GaussianProcessClassifier
lazy from hedgerow._gp.models.cokriging import CoKrigingRegressor
lazy from hedgerow._gp.models.experts.estimator import GaussianProcessExperts
lazy from hedgerow._gp.models.ordinal import GaussianProcessOrdinal
lazy from hedgerow._gp.models.poisson import GaussianProcessPoisson
lazy from hedgerow._gp.regressor import GaussianProcessRegressor
lazy from hedgerow._inspection.api import importance
lazy from hedgerow._inspection.results import Importance
lazy from hedgerow._metrics.api import compare_scores, score_interval
lazy from hedgerow._metrics.proportions import proportion_interval
lazy from hedgerow._metrics.result import ScoreResult, ScoresResult
lazy from hedgerow._regression.api import bootstrap_regression
lazy from hedgerow._regression.result import RegressionResult
lazy from hedgerow._serialization.archive import load, save
lazy from hedgerow._utils.warnings import HedgerowWarning

# `distributed` and `plot` are omitted because they need optional dependencies.
__all__ = [
    "BaggingClassifier",
    "BaggingRegressor",
    "BootstrapResult",
    "Calibration",
    "CoKrigingRegressor",
    "CrossValResult",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "ForestImputer",
    "GaussianProcessClassifier",
    "GaussianProcessExperts",
    "GaussianProcessOrdinal",
    "GaussianProcessPoisson",
    "GaussianProcessRegressor",
    "HedgerowWarning",
    "Importance",
    "Interval",
    "JackknifeResult",
    "KernelForestRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "RegressionResult",
    "ScoreResult",
    "ScoresResult",
    "StreamingBootstrap",
    "TestResult",
    "UnsupervisedForest",
    "assign",
    "bootstrap",
    "bootstrap_regression",
    "bootstrap_test",
    "calibration",
    "compare_scores",
    "cross_val_interval",
    "importance",
    "jackknife",
    "karhunen_loeve",
    "kernels",
    "load",
    "permutation_test",
    "pooled_variance",
    "predict_interval",
    "predict_quantiles",
    "predict_set",
    "proportion_interval",
    "save",
    "schemes",
    "score_interval",
    "show_config",
    "stats",
]

install_old_module_finder()


def __dir__() -> list[str]:
    return [*__all__, "__version__"]  # so that inspect.getmembers imports no optional dependency
