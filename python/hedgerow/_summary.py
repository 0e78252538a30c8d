"""Display of results as tables: in a terminal, in a notebook, and as data frames."""

import html
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from hedgerow._serialization.pickling import Picklable
from hedgerow._utils.types import TableLike
from hedgerow._utils.validation import check_option

_MAX_DISPLAYED_ROWS = 25


class SummaryTable(NamedTuple):
    index_name: str  # the header of `row_names`
    row_names: Sequence[Any]
    columns: dict[str, Any]  # each holds one number for each row
    notes: Sequence[str] = ()

    def format_cells(self) -> list[list[str]]:
        """Return the header and the displayed rows as text."""
        header = [self.index_name, *(name.replace("_", " ") for name in self.columns)]
        rows = zip(self.row_names[:_MAX_DISPLAYED_ROWS], *map(np.ravel, self.columns.values()), strict=False)
        body = [[_escape_unprintable(str(name)), *(f"{value:.6g}" for value in values)] for name, *values in rows]
        return [header, *body]

    def format_footer(self) -> list[str]:
        lines = [_escape_unprintable(note) for note in self.notes if note]
        n_hidden_rows = len(self.row_names) - _MAX_DISPLAYED_ROWS
        if n_hidden_rows > 0:
            lines.insert(0, f"... and {n_hidden_rows:,} more")
        return lines


def format_output_names(shape: tuple[int, ...], names: Sequence[str] | None = None) -> list[str]:
    """Return `names` if there is one for each output of a statistic, and otherwise the outputs' indices."""
    indices = [str(list(index)) if index else "" for index in np.ndindex(shape)]
    return list(names) if names and len(names) == len(indices) else indices


class SummaryMixin(Picklable):
    """Gives a result its `repr`, its HTML and `to_frame`, all from `_create_summary_table`."""

    def _create_summary_table(self) -> SummaryTable:
        raise NotImplementedError

    def to_frame(self, backend: Literal["pandas", "polars", "pyarrow"] = "pandas") -> TableLike:
        """Return the result's table as a data frame.

        Parameters
        ----------
        backend : {"pandas", "polars", "pyarrow"}, default="pandas"
            The library of the returned frame, which must be installed.

        Returns
        -------
        DataFrame or pyarrow.Table
            The columns that printing shows, with all rows and full precision.
        """
        check_option("backend", backend, ("pandas", "polars", "pyarrow"))
        table = self._create_summary_table()
        columns = {name: np.array(values, dtype=np.float64).ravel() for name, values in table.columns.items()}
        index = {table.index_name or "name": list(table.row_names)}
        return nw.from_dict({**index, **columns}, backend=backend).to_native()

    def __repr__(self) -> str:
        table = self._create_summary_table()
        cells = table.format_cells()
        index_width, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
        lines = []
        for name, *values in cells:
            index_cells = [name.ljust(index_width)] if index_width else []
            lines.append("  ".join([*index_cells, *map(str.rjust, values, widths, strict=True)]))
        return "\n".join([*lines, *table.format_footer()])

    def _repr_html_(self) -> str:
        table = self._create_summary_table()
        header, *rows = table.format_cells()
        head = _format_elements("th", header)
        body = "".join(f"<tr>{_format_elements('th', row[:1])}{_format_elements('td', row[1:])}</tr>" for row in rows)
        footer = _format_elements("p", table.format_footer())
        # The classes keep a notebook from rendering a name with dollar signs as mathematics.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><table><thead><tr>{head}</tr></thead>'
            f"<tbody>{body}</tbody></table>{footer}</div>"
        )


def _escape_unprintable(text: str) -> str:
    return text if text.isprintable() else repr(text)


def _format_elements(tag: str, texts: Sequence[str]) -> str:
    return "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts)
