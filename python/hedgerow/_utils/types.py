"""Type aliases shared by all packages."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type FloatArray = NDArray[np.float64]
type IntArray = NDArray[np.integer[Any]]
type BoolArray = NDArray[np.bool_]
type SeedLike = int | np.random.Generator | np.random.RandomState | np.random.SeedSequence | None
# A user's table or vector: an array, a sparse matrix, a pandas, polars or Arrow object, a dict of columns or a list.
# The frame libraries are optional and share no base class, so these are checked at run time.
type TableLike = Any
type VectorLike = Any
