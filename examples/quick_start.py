"""Fit a forest and a Gaussian process to real data, and put an interval on each one's test error.

The data are the diabetes study of Efron, Hastie, Johnstone and Tibshirani (2004), as shipped with scikit-learn: ten
measurements of 442 patients, and how far the disease had progressed a year later.
"""

from sklearn.datasets import load_diabetes
from sklearn.model_selection import train_test_split

import hedgerow as hr

hr.show_config()
X, y = load_diabetes(return_X_y=True, scaled=False)
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)

forest = hr.RandomForestRegressor(min_samples_leaf=5, random_state=0).fit(X_train, y_train)
gp = hr.GaussianProcessRegressor().fit(X_train, y_train)
models = [("random forest", forest), ("Gaussian process", gp)]

print(f"\nTest RMSE on {len(y_test)} patients, with a 95% bootstrap interval")
for name, model in models:
    score = hr.score_interval(y_test, model.predict(X_test), "rmse", rng=0)
    low, high = score.confidence_interval
    print(f"  {name:<17} {score.estimate:.1f}  ({low:.1f} to {high:.1f})")

print("\nTest patients inside their 95% prediction intervals")
for name, model in models:
    low, high = model.predict_interval(X_test).T
    print(f"  {name:<17} {((low <= y_test) & (y_test <= high)).mean():.0%}")

print(f"\n{hr.importance(forest, X_train, y_train, rng=0)}")
