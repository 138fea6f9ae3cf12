"""From a report's errors to the rows that they fall on."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from merlin_schema.arrays.arrow import from_bytes, from_numpy, offsets_of
from merlin_schema.arrays.column import Array
from merlin_schema.checking.failed_rows import label_of
from merlin_schema.checking.tally import Tally
from merlin_schema.constraints.policies import Policies
from merlin_schema.errors import ValidationError
from merlin_schema.model.schema import Schema
from merlin_schema.report import Report

RULES_TYPE = pa.list_(pa.string())


@dataclass(frozen=True)
class Verdicts:
    """Which rows of a batch are invalid, and for each of those the rules that it fails."""

    invalid: Array
    rules: pa.Array


def blamed_labels(report: Report, schema: Schema) -> list[str]:
    """Return the labels that make a row invalid, or raise if no row can be called valid."""
    # If a faulty column kept a rule from running on a file, all that file's rows are invalid.
    faulty = {error.column for error in report.errors if error.rule.startswith("column.")}
    if not all(f.rule.startswith("custom.") and f.column in faulty for f in report.unchecked):
        raise ValidationError(report)
    policies = Policies(schema)
    tolerated = (f for f in report.warnings if f.rows and policies.tolerates(f.rule, f.column))
    blamed = (*report.errors, *tolerated, *report.unchecked)
    return list(dict.fromkeys(label_of(f.rule, f.column) for f in blamed))


def labels_of_whole_files(tally: Tally) -> set[str]:
    """Return the labels of the faults in columns and types, which every row shares."""
    subjects = (subject for subject, fault in tally.violations.items() if fault.files)
    return {label_of(subject.rule, ".".join(subject.path)) for subject in subjects}


def verdicts_of(
    labels: Iterable[str], masks: Mapping[str, Array], of_all: Collection[str], rows: int
) -> Verdicts:
    """Return the verdicts on rows that fail the labels `of_all`, and others where marked."""
    failing = {
        label: np.ones(rows, bool) if label in of_all else masks[label]
        for label in labels
        if label in of_all or label in masks
    }
    invalid = np.zeros(rows, bool)
    for mask in failing.values():
        invalid |= mask
    grid = np.zeros((int(invalid.sum()), len(failing)), bool)
    for index, mask in enumerate(failing.values()):
        grid[:, index] = mask[invalid]
    names = from_bytes([label.encode(errors="replace") for label in failing]).cast(pa.string())
    offsets = from_numpy(offsets_of(grid.sum(axis=1)).astype(np.int32))
    items = names.take(from_numpy(np.ascontiguousarray(np.nonzero(grid)[1])))
    return Verdicts(invalid, pa.ListArray.from_arrays(offsets, items))


def free_prefix(taken: Iterable[str]) -> str:
    """Return the start of the added columns' names, which no column of the data has."""
    prefix, names = "quarantine_", list(taken)
    while any(name.startswith(prefix) for name in names):
        prefix = f"_{prefix}"
    return prefix
