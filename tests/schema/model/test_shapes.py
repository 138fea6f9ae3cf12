import numpy as np
import pytest

from merlin_schema import DefaultShapes, Dimension, Shape


@pytest.mark.parametrize("bounds", [(None, 3), (-1, 3), (1.5, 3), (True, 3), (4, 3)])
def test_bad_dimensions_are_refused(bounds):
    with pytest.raises(ValueError, match="minimum"):
        Dimension(*bounds)


def test_what_a_dimension_knows():
    fixed, ragged, anything = Dimension(3, 3), Dimension(0, 3), Dimension()
    assert [d.is_fixed for d in (fixed, ragged, anything)] == [True, False, False]
    assert [d.is_bounded for d in (fixed, ragged, anything)] == [True, True, False]
    assert [d.is_unknown for d in (fixed, ragged, anything)] == [False, False, True]
    assert anything.with_max(3).with_min(3) == fixed
    assert int(fixed) == 3
    with pytest.raises(ValueError, match="no single length"):
        int(ragged)


def test_every_spelling_of_a_dimension():
    shape = Shape((None, np.int64(4), (2, 7), (3, None), Dimension(1, 1)))
    assert shape.as_tuple == ((0, None), 4, (2, 7), (3, None), 1)
    assert (shape.min, shape.max) == ((0, 4, 2, 3, 1), (None, 4, 7, None, 1))
    assert type(shape[1].min) is int
    assert Shape(shape.as_tuple) == Shape(list(shape)) == shape
    with pytest.raises(ValueError, match="a dimension is"):
        Shape((None, "3"))


@pytest.mark.parametrize(
    ("dims", "is_list", "is_ragged", "is_fixed", "text"),
    [
        (None, False, False, False, "any"),
        (DefaultShapes.SCALAR, False, False, False, "scalar"),
        (DefaultShapes.LIST, True, True, False, "list[any]"),
        ((None, 16), True, False, False, "list[16]"),
        ((8, 16), True, False, True, "list[16]"),
        ((None, 2, (1, None)), True, True, False, "list[2, 1..]"),
    ],
)
def test_what_a_shape_knows(dims, is_list, is_ragged, is_fixed, text):
    shape = Shape(dims)
    assert (shape.is_list, shape.is_ragged, shape.is_fixed) == (is_list, is_ragged, is_fixed)
    assert str(shape) == text


def test_an_unknown_shape_equals_only_an_unknown_shape():
    assert Shape() == Shape(None)
    assert Shape() != Shape(DefaultShapes.SCALAR)


def test_changes_are_copies():
    shape = Shape((None, (1, 5)))
    assert shape.with_dim(1, 3) == shape.with_dim_min(1, 3).with_dim_max(1, 3) == Shape((None, 3))
    assert shape == Shape((None, (1, 5)))


def test_nesting_has_a_limit():
    assert len(Shape((None,) * 33).list_dims) == 32
    with pytest.raises(ValueError, match="32 levels"):
        Shape((None,) * 34)
