"""Row sampling, conformal calibration and jackknife variance, which forests and bagging estimators share.

A member is a tree or a bagged estimator. A channel is a real output, or one class of one output. A unit is a row, or a
group of rows that is sampled together.
"""
