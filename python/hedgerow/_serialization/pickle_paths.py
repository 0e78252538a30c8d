"""The module paths in released pickles, and an import hook that keeps them valid when code moves."""

import functools
import sys
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

lazy from hedgerow._serialization.unversioned_pickles import get_unpickling_target

# module: its names. "name=stored name" where that differs in the schemas.
_OLD_PATHS = {
    "_bagging.estimators": "BaggingClassifier BaggingRegressor",
    "_bootstrap.contrasts": "Difference",
    "_bootstrap.entries": "Extras RunEntry",
    "_bootstrap.formulas": (
        "Contrast Correlation Factor Mean Ratio StandardDeviation Term Variance _fisher_slope=fisher_slope"
    ),
    "_bootstrap.hypothesis_tests": "TestResult",
    "_bootstrap.intervals": "Interval Replicates",
    "_bootstrap.jackknifing": "JackknifeResult",
    "_bootstrap.ordered": "Distance OrderStatistic Sweep",
    "_bootstrap.quantiles": "Quantile=OrderStatistic",
    "_bootstrap.result": "BootstrapResult _Drawn=DrawnReplicates",
    "_bootstrap.statistic": "Scale TwoShares",
    "_bootstrap.streaming": "StreamingBootstrap _Keys=StreamRowRange _Tally=StreamTotals",
    "_bootstrap.sums": "SumStatistic",
    "_explanation.columns": "Importance",
    "_forest.classifier": "ExtraTreesClassifier RandomForestClassifier",
    "_forest.imputer": "ForestImputer",
    "_forest.kernel_forest": "KernelForestRegressor",
    "_forest.regressor": "ExtraTreesRegressor RandomForestRegressor",
    "_forest.tree": "Nodes Tree",
    "_forest.unsupervised": "UnsupervisedForest",
    "_gp.data": "Merged TrainingData",
    "_gp.expansion": "Expansion",
    "_gp.experts.estimator": "GaussianProcessExperts",
    "_gp.inputs": "PointReader",
    "_gp.joint.cokriging": "CoKrigingRegressor",
    "_gp.latent.classes": "GaussianProcessClassifier GaussianProcessOrdinal",
    "_gp.latent.counts": "GaussianProcessPoisson",
    "_gp.paths": "Paths",
    "_gp.posterior": "Posterior",
    "_gp.regressor": "GaussianProcessRegressor",
    "_gp.solvers": "Dense Inducing StateSpace Vecchia",
    "_gp.trend": "Trend",
    "_regression.least_squares": "LeastSquares",
    "_regression.pivots": "Pivots",
    "_regression.resamplers": "Pairs=PairsResampler Residual=ResidualResampler Wild=WildResampler",
    "_regression.result": "RegressionResult",
    "_scores.formulas": (
        "_log_of_rest=r2_forward _slope_of_log_of_rest=r2_slope _rest_of_exp=r2_backward "
        "_log_log=perplexity_forward _slope_of_log_log=perplexity_slope _exp_exp=perplexity_backward"
    ),
    "_scores.limits": "Limits LossLimits",
    "_scores.result": "ScoreResult ScoresResult",
    "_serialization.pickling": "create_instance restore_tuple",
    "_storage.pickling": "create_instance restore_tuple",
    "_table.encoding": "Encoding",
    "_table.table": "Schema",
    "_validation.coverage": "Calibration",
    "_validation.cross_validation": "CrossValResult",
    "kernels._base": "Product Sum",
    "kernels._brownian": "BrownianBridge FractionalBrownian Wiener",
    "kernels._convert": "_Foreign=ScikitLearnKernelFunction",
    "kernels._custom": "Custom _Batches=BatchedKernelFunction",
    "kernels._dot_products": "Linear NeuralNetwork Polynomial",
    "kernels._fields": "CurlFree DivergenceFree",
    "kernels._flat": "Constant White",
    "kernels._leaves": "Constant Matern OrnsteinUhlenbeck RBF",
    "kernels._program": "Instruction Parameter Program",
    "kernels._stationary": "Categorical Matern OrnsteinUhlenbeck Periodic RBF RationalQuadratic Spherical",
    "schemes._errors": "Residual Wild",
    "schemes._rows": "Bayesian Cases Clusters Exact LittleBags Poisson",
    "schemes._series": "CircularBlock Markov MovingBlock Stationary",
    "schemes._values": "GaussianProcess MaximumEntropy Parametric Sieve Smooth",
}
# (module, name): stored name
OLD_PATHS = frozendict(
    ((f"hedgerow.{module}", item.partition("=")[0]), item.rpartition("=")[2])
    for module, names in _OLD_PATHS.items()
    for item in names.split()
)
_OLD_MODULES = frozenset(module for module, _ in OLD_PATHS)
_OLD_PACKAGES = frozenset(module.rpartition(".")[0] for module in _OLD_MODULES) - {"hedgerow"}


def install_old_module_finder() -> None:
    sys.meta_path.insert(0, _OldModuleFinder())


def _resolve_old_name(module_name: str, name: str) -> Any:
    if (module_name, name) not in OLD_PATHS:
        raise AttributeError(f"module {module_name!r} has no attribute {name!r}")
    return get_unpickling_target(OLD_PATHS[module_name, name])


class _OldModuleFinder(MetaPathFinder):
    """Gives each listed module a `__getattr__` for its old names, and creates the module if it no longer exists."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in _OLD_MODULES and name not in _OLD_PACKAGES:
            return None
        other_finders = (finder for finder in sys.meta_path if not isinstance(finder, _OldModuleFinder))
        specs = (finder.find_spec(name, path, target) for finder in other_finders)
        spec = next(filter(None, specs), None) or ModuleSpec(name, None, is_package=True)
        spec.loader = _OldModuleLoader(spec.loader)
        return spec


class _OldModuleLoader(Loader):
    def __init__(self, source_loader: Loader | None) -> None:
        self._source_loader = source_loader

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        module = ModuleType(spec.name)
        vars(module)["__getattr__"] = functools.partial(_resolve_old_name, spec.name)
        spec.loader = self._source_loader or self  # an existing module is executed by its own loader
        return module

    def exec_module(self, module: ModuleType) -> None:
        if self._source_loader:  # importlib.reload does not call create_module
            self._source_loader.exec_module(module)
