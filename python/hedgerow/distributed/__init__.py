"""Fitting, prediction and resampling on a dask.distributed cluster. The `distributed` extra installs Dask.

All work is in Dask's task graph, so the scheduler recomputes the results of a worker that fails.
"""

from hedgerow.distributed._forests import fit
from hedgerow.distributed._prediction import predict
from hedgerow.distributed._resampling import bootstrap

__all__ = ["bootstrap", "fit", "predict"]
