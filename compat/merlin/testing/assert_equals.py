"""Comparing frames and tables."""

from typing import Any

import pandas as pd

from merlin.table import TensorTable


def assert_transformable_equal(left: Any, right: Any) -> None:
    """Raise an AssertionError unless two frames, or two TensorTables, are equal."""
    if isinstance(left, TensorTable):
        assert_table_equal(left, right)
    else:
        pd.testing.assert_frame_equal(left, right)


def assert_table_equal(left: TensorTable, right: TensorTable) -> None:
    """Raise an AssertionError unless two TensorTables have equal columns in one order."""
    if not isinstance(right, TensorTable):
        raise AssertionError(f"expected a TensorTable, not a {type(right).__name__}")
    pd.testing.assert_frame_equal(left.to_df(), right.to_df())
    if (ours := [t.name for t in left.dtypes()]) != (theirs := [t.name for t in right.dtypes()]):
        raise AssertionError(f"the dtypes differ: {ours} and {theirs}")
