"""Instances of all scalar kernels, for three columns of standard normal variates."""

import numpy as np

from hedgerow import kernels as K


def compute_gaussian_covariance(X, Y, width):
    return np.exp(-np.square(X[:, None] - Y).sum(axis=2) / width)


LENGTH_SCALES = [0.8, 1.5, 2.0]
NATIVE_KERNELS = [
    K.RBF(LENGTH_SCALES, 1.3),
    K.OrnsteinUhlenbeck(1.2),
    K.Matern(LENGTH_SCALES, nu=0.3, fit_nu=True),
    K.Matern(1.2, nu=7.5, variance=2.0, fit_nu=True),
    K.RationalQuadratic(LENGTH_SCALES, 0.7, 1.4),
    K.Spherical([3.0, 2.0, 4.0], 0.8),
    K.Spherical(2.0, columns=1),
    K.Periodic(LENGTH_SCALES, [3.0, 2.0, 4.0], 1.5),
    K.Periodic(0.9, 2.5, columns=[2, 0]),
    K.Categorical(LENGTH_SCALES) + K.Constant(0.4),
    K.Linear([0.5, 1.0, 2.0], origin=0.3),
    K.Polynomial(3, [2.0, 3.0, 4.0], 0.6, 1.2, origin=[0.1, 0.2, 0.3]),
    K.NeuralNetwork(1, 1.5),
    K.NeuralNetwork(3, LENGTH_SCALES, 0.5, 0.7),
    K.Wiener(0.7, columns=1),
    K.BrownianBridge(7.0, columns=0, origin=-6),
    K.FractionalBrownian(0.25, columns=2),
    K.FractionalBrownian(0.9, 1.5, columns=0, origin=1),
    (K.Linear(0.5) + K.Periodic(1.0, 2.0, columns=0)) * (K.Matern(2.0) + K.White(0.3)),
]
EVERY_KERNEL = [
    *NATIVE_KERNELS,
    K.Custom(compute_gaussian_covariance, {"width": 2.0}, 1.5, columns=[2, 0]) * K.Linear(0.5),
]
