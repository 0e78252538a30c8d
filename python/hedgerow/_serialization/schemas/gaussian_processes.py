"""The stored form of Gaussian processes."""

from hedgerow._serialization.schemas.definition import define_estimator_schema, define_schema

_COMMON_PARAMETERS = "kernel optimize solver n_inducing n_restarts verbose"
_COMMON_FITTED = "_posteriors kernel_ solver_ log_marginal_likelihood_value_"

SCHEMAS = {
    "GaussianProcessRegressor": define_estimator_schema(
        "_gp.regressor:GaussianProcessRegressor",
        f"{_COMMON_PARAMETERS} noise trend n_neighbors n_draws",
        f"{_COMMON_FITTED} noise_ trend_coefficients_ jitter_",
        optional="_n_rows_fitted gradient_noise_",
    ),
    "CoKrigingRegressor": define_estimator_schema(
        "_gp.models.cokriging:CoKrigingRegressor",
        f"{_COMMON_PARAMETERS} rank noise trend",
        f"{_COMMON_FITTED} noise_ trend_coefficients_ output_covariance_",
    ),
    "GaussianProcessClassifier": define_estimator_schema(
        "_gp.models.classifier:GaussianProcessClassifier",
        f"{_COMMON_PARAMETERS} link trend",
        f"{_COMMON_FITTED} classes_ _link=_fitted_link",
    ),
    "GaussianProcessOrdinal": define_estimator_schema(
        "_gp.models.ordinal:GaussianProcessOrdinal",
        f"{_COMMON_PARAMETERS} link order",
        f"{_COMMON_FITTED} classes_ _link=_fitted_link order_ thresholds_ _ranks",
    ),
    "GaussianProcessPoisson": define_estimator_schema(
        "_gp.models.poisson:GaussianProcessPoisson",
        f"{_COMMON_PARAMETERS} dispersion trend",
        f"{_COMMON_FITTED} dispersion_ _has_exposure",
    ),
    "GaussianProcessExperts": define_estimator_schema(
        "_gp.models.experts.estimator:GaussianProcessExperts",
        "kernel n_experts noise trend optimize solver verbose",
        "experts_ n_experts_ _gating=_gate_tree",
    ),
    "Gate": define_schema(
        "_gp.models.experts.gates:Gate", "columns centres=centers weights label=category threshold width"
    ),
    "Gating": define_schema("_gp.models.experts.gates:GateTree", "paths"),
    "Stack": define_schema(
        "_gp.models.joint:JointPosterior", "joint=process codes origins=offsets units=scales log_likelihood"
    ),
    "Posterior": define_schema(
        "_gp.posterior:Posterior",
        "program data hyperparameters variance_unit=variance_scale jitter solver chains stride=thinning",
    ),
    "TrainingData": define_schema(
        "_gp.data:TrainingData",
        "points known_noise=noise_variances y point_of_row=point_indices trend origin=y_offset unit=y_scale "
        "is_flat=has_zero_residuals counts_copies=counts_duplicates has_true_rows=has_original_rows",
        transient="statistics",
    ),
    "Trend": define_schema("_gp.trend:Trend", "degree terms columns centres=centers scales"),
    "JointTrend": define_schema("_gp.trend:JointTrend", "each=component_trend codes slope_scales=derivative_scales"),
    "Dense": define_schema("_gp.solvers.dense:DenseSolver"),
    "StateSpace": define_schema("_gp.solvers.state_space:StateSpaceSolver"),
    "Vecchia": define_schema("_gp.solvers.vecchia:VecchiaSolver", "axes n_neighbors n_around=n_prediction_neighbors"),
    "Inducing": define_schema("_gp.solvers.inducing:InducingSolver", "points"),
    "Paths": define_schema(
        "_gp.paths:SamplePaths",
        "posteriors=_posteriors read=_read_points count=_n_paths seed=_seed n_threads=_n_threads",
    ),
    "PointReader": define_schema("_gp.inputs:PointReader", "schema program owner=estimator_name _training_schema"),
    "Expansion": define_schema("_gp.expansion:Expansion", "eigenvalues eigenfunctions"),
}
