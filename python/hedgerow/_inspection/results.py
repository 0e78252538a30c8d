"""The results of the importance methods."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hedgerow._summary import SummaryMixin, SummaryTable
from hedgerow._utils.types import FloatArray


class ImportanceEstimates(NamedTuple):
    """One value for each column group."""

    means: FloatArray
    standard_errors: FloatArray


@dataclass(frozen=True, repr=False, eq=False)
class Importance(SummaryMixin):
    """The result of `importance`. It prints as a table in decreasing order of importance.

    Attributes
    ----------
    names : list of str
        The columns or column groups, in the order of the training table or of `column_groups`.
    mean : ndarray of shape (n_names,)
        The importance of each to the fitted forest. Greater is more important, for any metric.
    standard_error : ndarray of shape (n_names,)
        The standard error of `mean` over evaluation rows and permutations. It excludes the variation from refitting.
    method : str
        "permutation", "conditional" or "corrected_impurity".
    metric : str
        The name of the metric, or of the impurity: "mse" or "gini".
    out_of_bag : bool
        Whether the rows were treated as training rows, and predicted only by the trees that did not draw them.

    Examples
    --------
    >>> import hedgerow as hr
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> forest = hr.RandomForestRegressor(30, random_state=0).fit(X, y)
    >>> result = hr.importance(forest, X, y, column_groups=["bmi", "sex"], rng=0)
    >>> result.names, result.metric, result.out_of_bag
    (['bmi', 'sex'], 'mse', True)
    """

    names: list[str]
    mean: FloatArray
    standard_error: FloatArray
    method: str
    metric: str
    out_of_bag: bool

    def _create_summary_table(self) -> SummaryTable:
        order = np.argsort(-self.mean, kind="stable")
        row_kind = "out of bag" if self.out_of_bag else "held out"
        return SummaryTable(
            index_name="",
            row_names=[self.names[index] for index in order],
            columns={"mean": self.mean[order], "standard_error": self.standard_error[order]},
            notes=[f"Importance by {self.method} ({self.metric}, {row_kind})"],
        )
