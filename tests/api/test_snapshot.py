"""A program written against a release keeps working."""

import pytest

from scripts.api import reference, snapshot
from scripts.api.surface import surface

ADVICE = "if this is worth keeping for good, run `python -m scripts.api`"


@pytest.fixture(scope="module")
def now():
    return surface()


def test_nothing_public_is_broken(now):
    assert snapshot.breaks(snapshot.stored(), now) == []


def test_nothing_became_public_unnoticed(now):
    assert now == snapshot.stored(), ADVICE


def test_the_reference_is_up_to_date():
    assert reference.PATH.read_text(encoding="utf-8") == reference.page(), ADVICE


@pytest.mark.parametrize(
    ("now", "is_break"),
    [
        ("(a, b=1, *, c=None)", False),
        ("(a, b=1, d=2, *, c=None, e=3)", False),
        ("(a=0, b=1, c=None, **more)", False),
        ("(x, b=1, *, c=None)", True),
        ("(a, d=2, b=1, *, c=None)", True),
        ("(a, *, b=1, c=None)", True),
        ("(a, /, b=1, *, c=None)", True),
        ("(a, b=2, *, c=None)", True),
        ("(a, b, *, c=None)", True),
        ("(a, b=1)", True),
        ("(a, b=1, *, c=None, d)", True),
        ("", True),
    ],
)
def test_a_signature_may_only_grow(now, is_break):
    assert bool(snapshot.breaks({"f": "(a, b=1, *, c=None)"}, {"f": now})) == is_break


def test_a_name_may_come_but_not_go():
    assert snapshot.breaks({"rule a": ""}, {"rule b": ""}) == ["rule a is gone"]
