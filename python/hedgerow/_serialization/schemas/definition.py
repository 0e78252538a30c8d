"""The schema type, and the functions that define schemas."""

from typing import NamedTuple


class ClassSchema(NamedTuple):
    """The dicts map a stored key to its attribute."""

    location: str  # as for pkgutil.resolve_name
    required: dict[str, str]
    fitted: dict[str, str]  # all present or all absent
    optional: dict[str, str]
    transient: frozenset[str]  # attributes that are computed again after loading
    is_public: bool  # so an instance may carry attributes that a user, a subclass or scikit-learn set


def define_schema(
    location: str,
    required: str = "",
    *,
    fitted: str = "",
    optional: str = "",
    transient: str = "",
    public: bool = False,
) -> ClassSchema:
    def parse_keys(text: str) -> dict[str, str]:
        return {item.partition("=")[0]: item.rpartition("=")[2] for item in text.split()}

    return ClassSchema(
        location=f"hedgerow.{location}",
        required=parse_keys(required),
        fitted=parse_keys(fitted),
        optional=parse_keys(optional),
        transient=frozenset(transient.split()),
        is_public=public,
    )


def define_public_schema(location: str, required: str = "", *, optional: str = "", transient: str = "") -> ClassSchema:
    return define_schema(location, required, optional=optional, transient=transient, public=True)


def define_estimator_schema(location: str, parameters: str, fitted: str, optional: str = "") -> ClassSchema:
    return define_schema(
        location,
        f"{parameters} random_state n_jobs",
        fitted=f"{fitted} n_features_in_ _schema",
        optional=f"{optional} feature_names_in_ _output_names",
        public=True,
    )
