"""Progress bars."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

lazy from tqdm import tqdm

type ProgressCallback = Callable[[int], object] | None


@contextmanager
def open_progress_bar(is_enabled: bool, total: int | None, unit: str) -> Iterator[ProgressCallback]:
    """Yield a callback that takes the number of completed items, or None if the bar is disabled."""
    if not is_enabled:
        yield None
        return
    with tqdm(total=total, unit=unit) as bar:
        yield lambda n_completed: bar.update(n_completed - bar.n)
        bar.update((total or bar.n) - bar.n)
