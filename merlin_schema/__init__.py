"""One contract for each feature table: its columns, types, list shapes, tags and allowed values."""

from merlin_schema import dtypes
from merlin_schema.checking.in_memory import check, validate
from merlin_schema.errors import SchemaError, SchemaWarning, ValidationError
from merlin_schema.files import load, save
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import DType, dtype
from merlin_schema.model.schema import Schema
from merlin_schema.model.shapes import DefaultShapes, Dimension, Shape
from merlin_schema.model.tags import Tags, TagSet, TagsType
from merlin_schema.model.values import Domain, DriftLimits
from merlin_schema.report import Coverage, Example, Finding, Location, Report
from merlin_schema.rules.lint import lint
from merlin_schema.rules.promises import validate_schemas

__all__ = [
    "ColumnSchema",
    "Coverage",
    "DType",
    "DefaultShapes",
    "Dimension",
    "Domain",
    "DriftLimits",
    "Example",
    "Finding",
    "Location",
    "Report",
    "Schema",
    "SchemaError",
    "SchemaWarning",
    "Shape",
    "TagSet",
    "Tags",
    "TagsType",
    "ValidationError",
    "check",
    "dtype",
    "dtypes",
    "lint",
    "load",
    "save",
    "validate",
    "validate_schemas",
]
