"""Dispatch on the types of libraries that may not be installed."""

from merlin._bridge.absent import explain_absent

explain_absent(__name__)
