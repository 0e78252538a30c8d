"""Bagging of any scikit-learn estimator."""
