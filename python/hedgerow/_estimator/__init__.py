"""The base class of all estimators, and the calls that reach through scikit-learn's meta-estimators."""
