"""The older place of `merlin.io.worker`."""

from nvtabular._aliases import names_of

__getattr__ = names_of(__name__, "merlin.io.worker")
