"""Checks that every public class, method and function has a complete numpydoc docstring.

The source is read without importing it, so no build is needed. Arguments restrict the check to the objects whose
source path contains one of them.
"""

import logging
import sys
from collections.abc import Iterator
from pathlib import Path

import griffe

SOURCE_DIRECTORY = Path(__file__).parents[1] / "python"
PUBLIC_MODULES = ("distributed", "kernels", "plot", "schemes", "stats")

type Definition = griffe.Object | griffe.Alias


def iterate_public_objects() -> Iterator[Definition]:
    package = griffe.load("hedgerow", search_paths=[SOURCE_DIRECTORY], allow_inspection=False, docstring_parser="numpy")
    for module in (package, *(package[name] for name in PUBLIC_MODULES)):
        for name in module.exports:
            if not module[str(name)].is_module:
                yield module[str(name)]


def parse_sections(definition: Definition) -> dict[str, griffe.DocstringSection]:
    return {section.kind.value: section for section in definition.docstring.parsed}


def check_parameters(definition: Definition) -> Iterator[str]:
    sections = parse_sections(definition)
    entries = sections["parameters"].value if "parameters" in sections else []
    documented = [entry.name.lstrip("*") for entry in entries]
    expected = [parameter.name for parameter in definition.parameters if parameter.name not in ("self", "cls")]
    if documented != expected:
        yield f"Parameters lists {documented}, and the signature has {expected}"
    for entry in entries:
        if not entry.description.strip():
            yield f"parameter {entry.name} has no description"


def check_function(function: Definition) -> Iterator[str]:
    yield from check_parameters(function)
    if str(function.returns) == "Any":
        yield "the return type is Any"
    if str(function.returns) != "None" and not {"returns", "yields"} & parse_sections(function).keys():
        yield "Returns is missing"


def check_class(cls: Definition) -> Iterator[str]:
    # Users do not construct results, so their fields are documented as attributes.
    is_result = cls.name.endswith("Result") or cls.name in ("Calibration", "Importance", "Interval")
    if "__init__" in cls.all_members and not cls.all_members["__init__"].is_function:
        yield "__init__ is assigned, so its signature cannot be read"
    elif not is_result:
        yield from check_parameters(cls)
    if (is_result or "fit" in cls.all_members) and "attributes" not in parse_sections(cls):
        yield "Attributes is missing"


def check_definition(definition: Definition, requires_example: bool) -> Iterator[str]:
    if not definition.docstring:
        yield "the docstring is missing"
        return
    if requires_example and "examples" not in parse_sections(definition):
        yield "Examples is missing"
    if definition.is_class:
        yield from check_class(definition)
    elif definition.is_function:
        yield from check_function(definition)


def iterate_public_members(cls: Definition) -> Iterator[Definition]:
    for name, member in cls.all_members.items():
        if not name.startswith("_") and (member.is_function or "property" in member.labels):
            yield member


def find_errors() -> Iterator[str]:
    for definition in iterate_public_objects():
        members = list(iterate_public_members(definition)) if definition.is_class else []
        for item in (definition, *members):
            for error in check_definition(item, requires_example=item is definition):
                yield f"{item.filepath.relative_to(SOURCE_DIRECTORY.parent)}: {item.canonical_path}: {error}"


if __name__ == "__main__":
    logging.disable(logging.WARNING)  # griffe's warnings repeat these errors
    errors = [error for error in sorted(set(find_errors())) if any(path in error for path in sys.argv[1:] or [""])]
    sys.exit("\n".join(errors) or None)
