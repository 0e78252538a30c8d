"""The base class of schemes that generate values instead of drawing the data's rows."""

import functools
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from hedgerow._resampling.draws import Draws, SyntheticDraws, ValueGenerator, create_full_sample_source
from hedgerow._resampling.layouts import Layout
from hedgerow._resampling.samples import Sample
from hedgerow._resampling.scheme import Scheme
from hedgerow._utils.types import FloatArray
from hedgerow.schemes._block_length import estimate_block_length


@dataclass(frozen=True, eq=False, repr=False)
class SyntheticScheme(Scheme):
    """A subclass overrides `_create_generator`."""

    _IS_CENTERED: ClassVar[bool] = False
    _PREFERRED_METHOD: ClassVar[str | None] = "normal"
    _IS_TIME_SERIES: ClassVar[bool] = True  # if so, the jackknife omits blocks of rows

    def _create_generator(self, columns: list[FloatArray], sample: Sample, seed: int) -> ValueGenerator:
        """Return the generator of `columns`, which belong to paired samples. `sample` is the first, with the labels."""
        raise NotImplementedError

    def _create_draws(self, samples: list[Sample], seed: int) -> list[Draws]:
        n_rows = len(samples[0])
        generator = self._create_generator(self._get_numeric_columns(samples), samples[0], seed)
        # Each sample and each term requests the same batch in turn. Only the latest is stored, to bound the memory.
        generator = functools.lru_cache(maxsize=1)(generator)
        layout = Layout.from_row_count(n_rows, estimate_block_length(samples) if self._IS_TIME_SERIES else 1)
        source = create_full_sample_source(layout.stratum_ends)
        draws: list[Draws] = []
        first_column = 0
        for sample in samples:
            columns = slice(first_column, first_column + len(sample.columns))
            draws.append(SyntheticDraws(source, layout, resample_size=n_rows, generator=generator, columns=columns))
            first_column = columns.stop
        return draws

    def _get_numeric_columns(self, samples: list[Sample]) -> list[FloatArray]:
        return [column for sample in samples for column in sample.get_numeric_columns(type(self).__name__)]

    def _get_single_column(self, columns: list[FloatArray]) -> FloatArray:
        if len(columns) > 1:
            raise ValueError(
                f"{type(self).__name__} models one column, and data has {len(columns)}. Use a block scheme or Cases."
            )
        return columns[0]


def compute_matrix_sqrt(covariance: FloatArray) -> FloatArray:
    """Return the symmetric square root, which unlike a Cholesky factor exists for a singular matrix."""
    eigenvalues, eigenvectors = np.linalg.eigh(covariance)
    return np.asarray(eigenvectors * np.sqrt(eigenvalues.clip(min=0)) @ eigenvectors.T)
