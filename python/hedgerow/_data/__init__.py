"""Reading users' tables and vectors. Inputs are never modified, and only `third_party` imports scikit-learn."""

from hedgerow._data.column_table import has_column_names
from hedgerow._data.schema import Schema
from hedgerow._data.table import Table, read_query_table, read_table

__all__ = ["Schema", "Table", "has_column_names", "read_query_table", "read_table"]
