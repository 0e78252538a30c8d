"""Covariance functions for Gaussian processes. They combine with `+` and `*`, and scale by a number.

Examples
--------
>>> from hedgerow import kernels as K
>>> kernel = 2.0 * K.RBF(3.0) + K.Matern(nu=0.5)
>>> kernel
RBF(length_scale=3, variance=2) + Matern(nu=0.5)
>>> kernel([[0.0], [1.0]]).round(3)
array([[3.  , 2.26],
       [2.26, 3.  ]])
"""

from hedgerow.kernels._base import Kernel, Product, Sum
from hedgerow.kernels._brownian import BrownianBridge, FractionalBrownian, Wiener
from hedgerow.kernels._categorical import Categorical
from hedgerow.kernels._constant import Constant, White
from hedgerow.kernels._convert import convert
from hedgerow.kernels._custom import Custom
from hedgerow.kernels._dot_products import Linear, NeuralNetwork, Polynomial
from hedgerow.kernels._matern import RBF, Matern, OrnsteinUhlenbeck
from hedgerow.kernels._periodic import Periodic
from hedgerow.kernels._rational_quadratic import RationalQuadratic
from hedgerow.kernels._spherical import Spherical
from hedgerow.kernels._vector_fields import CurlFree, DivergenceFree

__all__ = [
    "RBF",
    "BrownianBridge",
    "Categorical",
    "Constant",
    "CurlFree",
    "Custom",
    "DivergenceFree",
    "FractionalBrownian",
    "Kernel",
    "Linear",
    "Matern",
    "NeuralNetwork",
    "OrnsteinUhlenbeck",
    "Periodic",
    "Polynomial",
    "Product",
    "RationalQuadratic",
    "Spherical",
    "Sum",
    "White",
    "Wiener",
    "convert",
]
