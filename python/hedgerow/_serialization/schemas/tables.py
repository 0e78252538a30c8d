"""The stored form of table schemas and encodings."""

from hedgerow._serialization.schemas.definition import define_schema

SCHEMAS = {
    "Schema": define_schema("_data.schema:Schema", "n_columns names encodings numbered=has_integer_names"),
    "Encoding": define_schema(
        "_data.encoding:Encoding",
        "kind levels=categories origin was_empty=was_all_missing normalizes_labels had_missing_labels is_unused "
        "is_identifier is_hashed",
    ),
    "SparseCells": define_schema(
        "_data.feature_matrix:SparseMatrix", "starts=indptr columns=indices values=data n_columns"
    ),
}
