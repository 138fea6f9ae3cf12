"""One contract for each feature table: its columns, types, list shapes, tags and allowed values."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from merlin_schema import dtypes
from merlin_schema import render as _render  # noqa: F401 - registers the views
from merlin_schema.checking.in_memory import check, validate
from merlin_schema.dialects import Dialect, dumps, load, loads, save
from merlin_schema.errors import SchemaError, SchemaWarning, ValidationError
from merlin_schema.linting.lint import lint
from merlin_schema.linting.promises import validate_schemas
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import DType, dtype
from merlin_schema.model.rules import ForeignKey, Policy, Rule
from merlin_schema.model.schema import Schema
from merlin_schema.model.shapes import DefaultShapes, Dimension, Shape
from merlin_schema.model.tags import Tags, TagSet, TagsType
from merlin_schema.model.values import Domain, DriftLimits
from merlin_schema.report import (
    Bin,
    Coverage,
    Distance,
    Example,
    Finding,
    Location,
    Report,
    RunInfo,
)

if TYPE_CHECKING:
    from merlin_schema.diffing import diff
    from merlin_schema.drifting import drift
    from merlin_schema.hashes import hash_rows
    from merlin_schema.inferring import infer
    from merlin_schema.profiling import ColumnProfile, Profile, profile
    from merlin_schema.quarantining import quarantine
    from merlin_schema.records.validator import RecordValidator
    from merlin_schema.sampling import sample

# Imported on first use, so that a check from the command line starts quickly.
_HOME_OF = {
    "ColumnProfile": "profiling",
    "Profile": "profiling",
    "RecordValidator": "records.validator",
    "diff": "diffing",
    "drift": "drifting",
    "hash_rows": "hashes",
    "infer": "inferring",
    "profile": "profiling",
    "quarantine": "quarantining",
    "sample": "sampling",
}

__all__ = [
    "Bin",
    "ColumnProfile",
    "ColumnSchema",
    "Coverage",
    "DType",
    "DefaultShapes",
    "Dialect",
    "Dimension",
    "Distance",
    "Domain",
    "DriftLimits",
    "Example",
    "Finding",
    "ForeignKey",
    "Location",
    "Policy",
    "Profile",
    "RecordValidator",
    "Report",
    "Rule",
    "RunInfo",
    "Schema",
    "SchemaError",
    "SchemaWarning",
    "Shape",
    "TagSet",
    "Tags",
    "TagsType",
    "ValidationError",
    "check",
    "diff",
    "drift",
    "dtype",
    "dtypes",
    "dumps",
    "hash_rows",
    "infer",
    "lint",
    "load",
    "loads",
    "profile",
    "quarantine",
    "sample",
    "save",
    "validate",
    "validate_schemas",
]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


if not TYPE_CHECKING:  # Else a type checker would take any name for ours.

    def __getattr__(name: str) -> Any:
        if name not in _HOME_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"{__name__}.{_HOME_OF[name]}"), name)
        return globals()[name]
