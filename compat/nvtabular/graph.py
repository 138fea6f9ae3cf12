"""The older place of `merlin.dag`."""

from nvtabular._aliases import names_of

__getattr__ = names_of(__name__, "merlin.dag")
