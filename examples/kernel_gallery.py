"""Draws three functions from each kernel. Usage: kernel_gallery.py docs/guides/kernels.svg"""

import re
import sys

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from hedgerow import kernels as K

KERNELS = [
    K.RBF(0.15),
    K.Matern(0.15),
    K.Matern(0.15, nu=1),
    K.OrnsteinUhlenbeck(0.15),
    K.RationalQuadratic(0.1, 0.1),
    K.Spherical(0.3),
    K.Periodic(1, 0.3),
    K.Periodic(1, 0.2) * K.RBF(0.4),
    K.Linear(),
    K.Polynomial(3, 0.3, origin=0.5),
    K.NeuralNetwork(3, 0.1, origin=0.5),
    K.Linear() * K.White(),
    K.Wiener(),
    K.BrownianBridge(),
    K.FractionalBrownian(0.2),
    K.FractionalBrownian(0.8),
]

figure = Figure(figsize=(11, 7), layout="constrained")
x = np.linspace(0, 1, 200)[:, None]
for axes, kernel in zip(figure.subplots(4, 4).flat, KERNELS, strict=True):
    axes.set_prop_cycle(color=["#1f4d2b", "#6aa874", "#c98a2b"])
    axes.plot(x, kernel.sample(x, 3, random_state=1), linewidth=1)
    axes.set(xticks=[], yticks=[])
    axes.set_title(re.sub(r"(?<=\()length_scale=|, origin=0.5", "", repr(kernel)), fontsize=9)
with rc_context({"svg.hashsalt": "hedgerow", "svg.fonttype": "none"}):
    figure.savefig(sys.argv[1], metadata={"Date": None})
