"""The public prediction methods of forest and bagging classifiers."""

from typing import Any, Literal, overload

import numpy as np

from hedgerow._ensemble.base import BaseEnsemble, PerOutput
from hedgerow._ensemble.conformal import CalibrationSet
from hedgerow._ensemble.prediction_sets import SetPredictor
from hedgerow._estimator.base import Classifier
from hedgerow._utils.resources import resolve_thread_count
from hedgerow._utils.types import Array, BoolArray, FloatArray, TableLike
from hedgerow._utils.validation import check_bool, check_confidence_level, compute_interval_levels, includes_noise


class EnsembleClassifierMixin(Classifier, BaseEnsemble):
    # As in scikit-learn, these are an array and an int for one output, and lists of them for several outputs.
    classes_: Any
    n_classes_: Any

    def predict(self, X: TableLike) -> Array:
        """Predict the most probable class.

        Parameters
        ----------
        X : table of shape (n_rows, n_features)
            The query rows.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_outputs)
            The predicted labels.
        """
        return self._decode_channels(self._predict_channels(X))

    @overload
    def predict_proba(
        self, X: TableLike, return_std: Literal[False] = False, *, of: str = "mean"
    ) -> PerOutput[FloatArray]: ...

    @overload
    def predict_proba(
        self, X: TableLike, return_std: Literal[True], *, of: str = "mean"
    ) -> tuple[PerOutput[FloatArray], PerOutput[FloatArray]]: ...

    @overload
    def predict_proba(
        self, X: TableLike, return_std: bool, *, of: str = "mean"
    ) -> PerOutput[FloatArray] | tuple[PerOutput[FloatArray], PerOutput[FloatArray]]: ...

    def predict_proba(
        self, X: TableLike, return_std: bool = False, *, of: str = "mean"
    ) -> PerOutput[FloatArray] | tuple[PerOutput[FloatArray], PerOutput[FloatArray]]:
        """Predict class probabilities, and optionally their standard errors.

        Parameters
        ----------
        X : table of shape (n_rows, n_features)
            The query rows.
        return_std : bool, default=False
            Whether to return standard errors too. They need out-of-bag rows and `n_estimators >= 10`.
        of : {"mean"}, default="mean"
            The standard errors are those of the probabilities over new training sets. For the class of a new
            observation, use `predict_set`.

        Returns
        -------
        probabilities : ndarray of shape (n_rows, n_classes), or a list of one for each output
            The mean of the members' probabilities, in the order of `classes_`.
        std : ndarray of shape (n_rows, n_classes), or a list of one for each output
            The standard errors. Returned only if `return_std` is True.
        """
        _check_of_is_mean(of)
        if not check_bool("return_std", return_std):
            return self._format_probabilities(self._predict_channels(X))
        probabilities, standard_errors = self._predict_with_standard_errors(X)
        return self._format_probabilities(probabilities), self._format_probabilities(standard_errors)

    def predict_log_proba(self, X: TableLike) -> PerOutput[FloatArray]:
        """Predict the natural logarithm of the class probabilities.

        Parameters
        ----------
        X : table of shape (n_rows, n_features)
            The query rows.

        Returns
        -------
        ndarray of shape (n_rows, n_classes), or a list of one for each output
            The logarithm of `predict_proba`, which is `-inf` where a probability is 0.
        """
        with np.errstate(divide="ignore"):
            return self._format_probabilities(np.log(self._predict_channels(X)))

    def predict_interval(
        self, X: TableLike, confidence_level: float = 0.95, *, of: str = "mean"
    ) -> PerOutput[FloatArray]:
        """Predict a confidence interval for each class probability, by the infinitesimal jackknife.

        The interval covers the expected prediction over new training sets, so it excludes the prediction's bias. It
        needs out-of-bag rows and `n_estimators >= 10`.

        Parameters
        ----------
        X : table of shape (n_rows, n_features)
            The query rows.
        confidence_level : float, default=0.95
            The nominal coverage probability, strictly between 0 and 1.
        of : {"mean"}, default="mean"
            The quantity to cover. For the class of a new observation, use `predict_set`.

        Returns
        -------
        ndarray of shape (n_rows, n_classes, 2), or a list of one for each output
            The lower and upper bounds, within [0, 1].

        References
        ----------
        Efron (2014). Estimation and accuracy after model selection.
        """
        _check_of_is_mean(of)
        levels = compute_interval_levels(confidence_level)
        return self._format_probabilities(self._compute_over_unknown_labels(self._compute_mean_quantiles, X, levels))

    def predict_set(
        self, X: TableLike, confidence_level: float = 0.9, *, by_class: bool = False
    ) -> PerOutput[BoolArray]:
        """Predict a set of classes that contains the true class with probability at least `confidence_level`.

        The sets are calibrated on the out-of-bag rows, and always contain the predicted class.

        Parameters
        ----------
        X : table of shape (n_rows, n_features)
            The query rows.
        confidence_level : float, default=0.9
            The nominal coverage probability, strictly between 0 and 1.
        by_class : bool, default=False
            Whether the coverage applies to the rows of each class, and not only on average. Average coverage can be
            met while a rare class is seldom covered.

        Returns
        -------
        ndarray of bool of shape (n_rows, n_classes), or a list of one for each output
            Whether each class of `classes_` is in each row's set.

        References
        ----------
        Sadinle, Lei and Wasserman (2019). Least ambiguous set-valued classifiers with bounded error levels.
        """
        level = check_confidence_level(confidence_level)
        by_class = check_bool("by_class", by_class)
        sets_by_output = self._compute_sets(X, level, by_class)
        substitutions = self._substitute_unknown_labels(X)
        for table in substitutions.tables:
            for sets, label_sets in zip(sets_by_output, self._compute_sets(table, level, by_class), strict=True):
                sets[substitutions.rows] |= label_sets
        return sets_by_output[0] if self.n_outputs_ == 1 else sets_by_output

    @property
    def oob_decision_function_(self) -> FloatArray:
        """Each training row's class probabilities by the members that did not draw it, or NaN if every member drew it.

        The shape is (n_rows, n_classes). For several outputs it is (n_rows, max(n_classes_), n_outputs), padded with 0.
        """
        probabilities = self._predict_out_of_bag()
        if self.n_outputs_ == 1:
            return probabilities.copy()
        padded = np.zeros((len(probabilities), max(self.n_classes_), self.n_outputs_))
        for output, output_probabilities in enumerate(self._split_by_output(probabilities)):
            padded[:, : self.n_classes_[output], output] = output_probabilities
        return padded

    def _compute_sets(self, X: TableLike, level: float, by_class: bool) -> list[BoolArray]:
        predictors = self._get_out_of_bag_ensemble().cache.get_or_compute("set_predictors", self._fit_set_predictors)
        probabilities_by_output = self._split_by_output(self._predict_channels(X))
        outputs = zip(predictors, probabilities_by_output, self._get_classes_by_output(), strict=True)
        return [
            predictor.predict_sets(probabilities, level, by_class, labels)
            for predictor, probabilities, labels in outputs
        ]

    def _fit_set_predictors(self) -> list[SetPredictor]:
        ensemble = self._get_out_of_bag_ensemble()
        calibration_set = CalibrationSet.from_out_of_bag(ensemble, resolve_thread_count(self.n_jobs))
        outputs = zip(self._split_by_output(self._predict_out_of_bag()), ensemble.y.T, strict=True)
        return [SetPredictor(probabilities, y, calibration_set) for probabilities, y in outputs]

    def _get_classes_by_output(self) -> list[Array]:
        return [self.classes_] if self.n_outputs_ == 1 else list(self.classes_)

    def _split_by_output(self, channel_values: FloatArray, axis: int = 1) -> list[FloatArray]:
        if self.n_outputs_ == 1:
            return [channel_values]
        return np.split(channel_values, np.cumsum(self.n_classes_[:-1]), axis=axis)

    def _format_probabilities(self, channel_values: FloatArray, axis: int = 1) -> PerOutput[FloatArray]:
        return channel_values if self.n_outputs_ == 1 else self._split_by_output(channel_values, axis)

    def _format_channels(self, values: FloatArray) -> PerOutput[FloatArray]:
        return self._format_probabilities(values, axis=-1)

    def _decode_channels(self, channel_values: FloatArray) -> Array:
        if self.n_outputs_ == 1:
            labels: Array = self.classes_[channel_values.argmax(axis=1)]
            return labels
        class_indices = [probabilities.argmax(axis=1) for probabilities in self._split_by_output(channel_values)]
        return self._decode_targets(np.column_stack(class_indices))

    def _decode_targets(self, encoded: Array) -> Array:
        labels = [
            classes[encoded[:, output].astype(np.intp)] for output, classes in enumerate(self._get_classes_by_output())
        ]
        return np.stack(labels, axis=1) if len(labels) > 1 else np.asarray(labels[0])

    def _compute_default_score(self, y_true: Array, y_pred: Array) -> float:
        """Return the subset accuracy: a row is correct if all its outputs are."""
        is_correct = (y_true == y_pred).reshape(len(y_true), -1).all(axis=1)
        return float(is_correct.mean())


def _check_of_is_mean(of: object) -> None:
    if includes_noise(of):
        raise ValueError(
            f"A classifier supports only of='mean'; got {of!r}. For the class of a new observation, use predict_set."
        )
