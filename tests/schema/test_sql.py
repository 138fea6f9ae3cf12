import pytest

from merlin_schema.sql import ExpressionError, columns_in, quoted, renamed


def test_columns_are_found_in_the_order_of_their_first_use():
    text = """len(b) > a.b AND "a b" = 'c' OR CAST(date AS DATE) < DATE '2024-01-01' + b -- d"""
    assert columns_in(text) == ("b", "a", "a b", "date")


def test_renaming_keeps_the_rest_of_the_text():
    text = """NOT"a"AND  b.a > a(a) /* a */ OR 'a' = A"""
    assert (
        renamed(text, {"a": "b", "b": "end"}) == """NOT b AND  "end".a > a(b) /* a */ OR 'a' = A"""
    )


@pytest.mark.parametrize(
    "name",
    ["show", "order", "values", "interval", "null", "Case", "x", "e", "a.b", 'a"b', "1st", "é", ""],
)
def test_any_name_can_be_written(name):
    assert columns_in(f"{quoted(name)} > 1 AND 2 < {quoted(name)}") == (name,)


def test_an_error_marks_its_place_and_shows_no_control_character():
    with pytest.raises(ExpressionError) as caught:
        columns_in("a = '\x1b'\nAND b c")
    assert str(caught.value).splitlines() == [
        "`c` is not expected here",
        r"a = '\x1b'\nAND b c",
        r"                  ^",
    ]
