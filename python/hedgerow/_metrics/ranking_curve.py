"""The step structure that ROC and precision-recall curves share."""

from typing import NamedTuple

import numpy as np

from hedgerow._utils.types import Array, IntArray


class RankingCurve(NamedTuple):
    """There is a step for each distinct score among the positives, from the highest down.

    Its entries are the negatives and then the positives, each from the highest score down. The arrays count the
    entries relative to each step's score. See cpp/bootstrap/scores/scorer.hpp.
    """

    n_negatives: int
    positives_at_or_above: IntArray
    negatives_above: IntArray
    negatives_at_or_above: IntArray

    @property
    def positives_per_step(self) -> IntArray:
        return np.diff(self.positives_at_or_above, prepend=0)

    def merge_entries(self) -> tuple[RankingCurve, IntArray]:
        """Merge the entries that no step separates. Also return the number of rows in each merged entry."""
        boundaries = np.unique(
            np.concatenate([[0, self.n_negatives], self.negatives_above, self.negatives_at_or_above])
        )
        merged = RankingCurve(
            n_negatives=len(boundaries) - 1,
            positives_at_or_above=np.arange(1, len(self.positives_at_or_above) + 1),
            negatives_above=boundaries.searchsorted(self.negatives_above),
            negatives_at_or_above=boundaries.searchsorted(self.negatives_at_or_above),
        )
        return merged, np.concatenate([np.diff(boundaries), self.positives_per_step])


class RankedRows(NamedTuple):
    rows: IntArray  # the row of each entry of the curve
    curve: RankingCurve


def rank_rows(scores: Array, negative_rows: IntArray, positive_rows: IntArray) -> RankedRows:
    negative_rows = negative_rows[np.argsort(scores[negative_rows])]
    positive_rows = positive_rows[np.argsort(scores[positive_rows])]
    negative_scores = scores[negative_rows]
    positive_scores = scores[positive_rows]
    step_starts = np.flatnonzero(np.concatenate([[True], positive_scores[1:] != positive_scores[:-1]]))
    step_scores = positive_scores[step_starts]
    n_negatives = len(negative_rows)
    curve = RankingCurve(
        n_negatives=n_negatives,
        positives_at_or_above=len(positive_rows) - step_starts[::-1],
        negatives_above=n_negatives - negative_scores.searchsorted(step_scores, "right")[::-1],
        negatives_at_or_above=n_negatives - negative_scores.searchsorted(step_scores, "left")[::-1],
    )
    return RankedRows(np.concatenate([negative_rows[::-1], positive_rows[::-1]]), curve)
