"""A pytest plugin that hides the packages which a bare GPU machine lacks."""

from tests.device import stand_in

stand_in.forbid(*stand_in.ABSENT)
