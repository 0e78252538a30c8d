"""Approximate an expensive simulator from few runs, by choosing the inputs that reduce the variance most.

The simulator is the Branin function.
"""

import matplotlib.pyplot as plt
import numpy as np

import hedgerow as hr


def run_simulator(points: np.ndarray) -> np.ndarray:
    x1, x2 = points.T
    return (x2 - 5.1 * (x1 / (2 * np.pi)) ** 2 + 5 * x1 / np.pi - 6) ** 2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x1) + 10


rng = np.random.default_rng(0)
candidates, X_test = rng.uniform([-5, 0], [10, 15], size=(2, 1000, 2))
X_train = candidates[:8]
gp = hr.GaussianProcessRegressor(noise=0, random_state=0).fit(X_train, run_simulator(X_train))
while len(X_train) < 32:
    X_new = candidates[gp.suggest(candidates, n=4)]
    gp.partial_fit(X_new, run_simulator(X_new))
    X_train = np.vstack([X_train, X_new])

baseline = hr.GaussianProcessRegressor(noise=0, random_state=0).fit(candidates[:32], run_simulator(candidates[:32]))
rmse_difference = hr.compare_scores(run_simulator(X_test), gp.predict(X_test), baseline.predict(X_test), "rmse", rng=0)
print(f"Error after 32 selected runs, minus that after 32 random runs\n{rmse_difference}")

hr.plot.surface(gp, X_train, show="both")
plt.savefig("active_learning.png")
