"""Values to codes for an embedding table, and back."""

from merlin_dag.ops.categorify.decoding import Decategorify
from merlin_dag.ops.categorify.embeddings import get_embedding_sizes
from merlin_dag.ops.categorify.encoding import Categorify

__all__ = ["Categorify", "Decategorify", "get_embedding_sizes"]
