"""The older place of `merlin.core.utils` and `merlin.core.compat`."""

from nvtabular._aliases import names_of

__getattr__ = names_of(__name__, "merlin.core.utils", "merlin.core.compat")
