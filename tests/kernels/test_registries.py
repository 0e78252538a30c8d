"""The registries of formulas, parameter kinds and likelihoods, and the capabilities that formulas declare."""

import numpy as np
import pytest

from hedgerow import _core
from hedgerow import kernels as K
from hedgerow.kernels._formula import Formula, get_formula, register_formula
from hedgerow.kernels._parameters import Parameter
from hedgerow.kernels._program import Instruction
from hedgerow.kernels._random_features import sample_features
from tests.helpers.kernel_cases import NATIVE_KERNELS, compute_gaussian_covariance

ONE_COLUMN_KERNELS = [
    *(K.Matern(nu=nu) for nu in (0.5, 1, 1.5, 2.5, np.inf)),
    K.RationalQuadratic(),
    K.Spherical(),
    K.Categorical(),
    K.Periodic(),
    K.Constant(),
    K.White(),
    K.Linear(),
    K.Polynomial(),
    K.NeuralNetwork(),
    K.Wiener(),
    K.FractionalBrownian(),
]


@pytest.mark.parametrize("kernel", NATIVE_KERNELS, ids=repr)
def test_declared_stationarity_matches_translation_invariance(rng, kernel):
    X = rng.uniform(-0.5, 0.5, size=(10, 3))
    program, _ = kernel._compile_for_table(X)
    assert program.is_stationary == np.allclose(kernel(X), kernel(X + 0.25))


@pytest.mark.parametrize("kernel", ONE_COLUMN_KERNELS, ids=repr)
def test_declared_state_space_form_matches_the_core(kernel):
    program, _ = (kernel + K.Constant())._compile_for_table([[0.0], [1.0]])
    is_declared = program.instructions[0].formula.has_state_space_form
    assert is_declared == program.create_native_kernel().has_state_space_form


def test_formula_without_a_feature_sampler_has_no_features(rng):
    kernel = K.RBF() + K.Custom(compute_gaussian_covariance, {"width": 1.0})
    program, points = kernel._compile_for_table([[0.0], [1.0]])
    assert not program.has_random_features
    with pytest.raises(ValueError, match="'custom' term has none"):
        sample_features(program, program.get_initial_values(), points, 4, rng)


def test_unknown_or_duplicate_names_are_errors():
    with pytest.raises(ValueError, match="Unknown kernel formula 'missing'"):
        get_formula("missing")
    with pytest.raises(ValueError, match="Unknown kernel formula 'missing'"):
        _core.NativeKernel([Instruction("missing", n_parameters=1)], n_dimensions=1)
    with pytest.raises(ValueError, match="Unknown parameter kind 'missing'"):
        _ = Parameter(kind="missing", value=1.0, is_free=True).traits
    with pytest.raises(ValueError, match="already registered"):
        register_formula(Formula(name="rbf"))


@pytest.mark.parametrize(
    ("name", "n_parameters", "message"),
    [("missing", 0, "Unknown likelihood 'missing'.*'poisson'"), ("poisson", 1, "n_parameters must be 0")],
)
def test_invalid_likelihoods_are_errors(name, n_parameters, message):
    y = np.ones(3)
    observations = _core.Observations(points=np.eye(3), trend_basis=np.ones((3, 1)), y=y)
    assert "poisson" in _core.get_likelihood_names()
    with pytest.raises(ValueError, match=message):
        observations.set_likelihood(name, n_parameters, y=y, offsets=np.zeros(3), row_starts=np.arange(4))
