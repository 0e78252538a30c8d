"""Forest tasks: what a forest predicts, which criteria and leaves it supports, and the layout of its predictions.

A prediction has one channel for each real output, or for each class of each output. The core stores every channel,
except that for a single output with at most two classes it stores only the probability of the second class.

To add a criterion, add its name to the task's `CRITERIA`. To add a task, subclass `Task`, write a function that reads
its `Targets`, and pass those to `fit_forest`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from hedgerow import _core
from hedgerow._utils.types import Array, FloatArray


class Criterion(NamedTuple):
    native: _core.Criterion
    is_quadratic: bool = False  # the impurity is in the squared units of y
    requires_nonnegative_y: bool = False


@dataclass(frozen=True, kw_only=True)
class Task(ABC):
    CRITERIA: ClassVar[frozendict[str, Criterion]]  # by the value of the parameter `criterion`
    LEAF_KINDS: ClassVar[tuple[str, ...]]  # the values of the parameter `leaf`
    MIN_LEAF_MODEL_ROWS: ClassVar[int]  # distinct rows in a leaf that has a model (heuristic)
    HAS_DISCRETE_TARGETS: ClassVar[bool]

    criterion_name: str
    n_outputs: int
    n_classes: tuple[int, ...] = ()  # of each output

    @property
    def criterion(self) -> Criterion:
        return self.CRITERIA[self.criterion_name]

    @property
    @abstractmethod
    def n_channels(self) -> int: ...

    @property
    @abstractmethod
    def n_stored_channels(self) -> int: ...

    @property
    @abstractmethod
    def supports_leaf_models(self) -> bool: ...

    def create_native(self, targets: _core.Targets) -> _core.ForestTask:
        """Return the core's task, which sets the relabeling at each node, the criterion and the leaf values."""
        return _core.ForestTask(targets, self.criterion.native)

    @abstractmethod
    def expand_channels(self, stored: FloatArray, total: float) -> FloatArray:
        """Convert the last axis from stored channels to all channels. `total` is the sum over an output's classes."""

    @abstractmethod
    def decode_y(self, y: FloatArray) -> FloatArray:
        """Convert `Targets.y` to values, or to class indices that start at 0 for each output."""

    @abstractmethod
    def compress_y(self, y: FloatArray) -> Array:
        """Return a decoded y in the smallest dtype that represents it exactly."""

    @abstractmethod
    def decode_leaf_predictions(self, channel_values: FloatArray) -> Array:
        """Convert the last axis from the channels of a leaf model to outputs."""


@dataclass(frozen=True, kw_only=True)
class RegressionTask(Task):
    CRITERIA = frozendict(
        squared_error=Criterion(_core.Criterion.SQUARED_ERROR, is_quadratic=True),
        friedman_mse=Criterion(_core.Criterion.SQUARED_ERROR, is_quadratic=True),
        absolute_error=Criterion(_core.Criterion.ABSOLUTE_ERROR),
        poisson=Criterion(_core.Criterion.POISSON, requires_nonnegative_y=True),
    )
    LEAF_KINDS = ("constant", "linear")
    MIN_LEAF_MODEL_ROWS = 6
    HAS_DISCRETE_TARGETS = False

    criterion_name: str = "squared_error"

    @property
    def n_channels(self) -> int:
        return self.n_outputs

    @property
    def n_stored_channels(self) -> int:
        return self.n_outputs

    @property
    def supports_leaf_models(self) -> bool:
        return True

    def expand_channels(self, stored: FloatArray, total: float) -> FloatArray:
        return stored

    def decode_y(self, y: FloatArray) -> FloatArray:
        return y

    def compress_y(self, y: FloatArray) -> Array:
        return y

    def decode_leaf_predictions(self, channel_values: FloatArray) -> Array:
        return channel_values


@dataclass(frozen=True, kw_only=True)
class ClassificationTask(Task):
    CRITERIA = frozendict(
        gini=Criterion(_core.Criterion.GINI),
        entropy=Criterion(_core.Criterion.ENTROPY),
        log_loss=Criterion(_core.Criterion.ENTROPY),
    )
    LEAF_KINDS = ("constant", "logistic", "naive_bayes")
    MIN_LEAF_MODEL_ROWS = 20
    HAS_DISCRETE_TARGETS = True

    criterion_name: str = "gini"

    @property
    def n_channels(self) -> int:
        return sum(self.n_classes)

    @property
    def n_stored_channels(self) -> int:
        return 1 if self._is_binary else self.n_channels

    @property
    def supports_leaf_models(self) -> bool:
        return self.n_outputs == 1

    @property
    def channel_offsets(self) -> Array:
        """The channel of the first class of each output."""
        return np.cumsum([0, *self.n_classes[:-1]])

    @property
    def _is_binary(self) -> bool:
        return self.n_outputs == 1 and self.n_channels <= 2

    def expand_channels(self, stored: FloatArray, total: float) -> FloatArray:
        if not self._is_binary:
            return stored
        both_classes = np.concatenate([total - stored, stored], axis=-1)
        return both_classes[..., : self.n_channels]

    def decode_y(self, y: FloatArray) -> FloatArray:
        return y if self.n_outputs == 1 else y - self.channel_offsets

    def compress_y(self, y: FloatArray) -> Array:
        return y.astype(np.min_scalar_type(max(self.n_classes)))

    def decode_leaf_predictions(self, channel_values: FloatArray) -> Array:
        return np.asarray(channel_values.argmax(axis=-1, keepdims=True))


def create_task(n_outputs: int, n_classes: list[int]) -> Task:
    """Return the task of a fitted forest. It has the default criterion, on which no use of fitted trees depends."""
    if n_classes:
        return ClassificationTask(n_outputs=n_outputs, n_classes=tuple(n_classes))
    return RegressionTask(n_outputs=n_outputs)
