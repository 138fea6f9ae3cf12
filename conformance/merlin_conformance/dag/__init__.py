"""The cases for graphs, workflows and operators, and the checks for anyone's operator."""

from merlin_conformance.dag.decorating import operator_checks

__all__ = ["operator_checks"]
