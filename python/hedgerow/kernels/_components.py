"""Formulas for a process with several components: outputs, derivatives, or the axes of a vector field.

The last column of each point is its component's code. cpp/simd/covariances/factor_covariance.hpp and derivatives.hpp
describe the parameters and settings.
"""

from hedgerow.kernels._formula import Formula, TermType, register_formula

FACTOR_COVARIANCE = register_formula(Formula(name="factors"))

RBF_DERIVATIVES = register_formula(Formula(name="derived_rbf", term_type=TermType.DERIVATIVE))
MATERN_32_DERIVATIVES = register_formula(Formula(name="derived_matern32", term_type=TermType.DERIVATIVE))
MATERN_52_DERIVATIVES = register_formula(Formula(name="derived_matern52", term_type=TermType.DERIVATIVE))
