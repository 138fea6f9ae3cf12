"""The operators that give each row statistics of its key, which a fit has learned."""

from merlin_dag.ops.by_key.join_groupby import JoinGroupby
from merlin_dag.ops.by_key.target_encoding import TargetEncoding

__all__ = ["JoinGroupby", "TargetEncoding"]
