"""Assertions for the tests of operators."""

from merlin._bridge.absent import explain_absent
from merlin.testing.assert_equals import assert_transformable_equal

explain_absent(__name__)

__all__ = ["assert_transformable_equal"]
