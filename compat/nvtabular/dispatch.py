"""The older place of `merlin.core.dispatch`."""

from nvtabular._aliases import names_of

__getattr__ = names_of(__name__, "merlin.core.dispatch")
