import pytest

from merlin_io.formats.text_options import TextOptions


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("sep", r"\s+"),
        ("sep", ""),
        ("quote", "none"),
        ("sep", '"'),
        ("encoding", "klingon"),
        ("encoding", "base64"),
        ("decimal", ";"),
        ("thousands", "x"),
        ("header", 0),
        ("names", ["a", "a"]),
        ("names", []),
        ("skip_lines", -1),
        ("skip_lines", True),
        ("null_values", [None]),
        ("date_format", "DD/MM/YYYY"),
        ("date_format", "%d/%d/%Y"),
    ],
)
def test_a_bad_value_is_refused_by_both_its_names(name, value):
    with pytest.raises(ValueError, match=rf"{name} \(--{name.replace('_', '-')}\) must be"):
        TextOptions(**{name: value})


def test_one_mark_cannot_have_two_jobs():
    with pytest.raises(ValueError, match="cannot both be ','"):
        TextOptions(decimal=",", thousands=",")


def test_spellings_of_the_same_options_are_one_value():
    typed = TextOptions(sep="tab", names=["a"], null_values="NA")
    assert {typed} == {TextOptions(sep="\t", names=("a",), null_values=("NA",))}
