"""The release of merlin-core whose interface this is. `merlin._bridge` says why it is a package."""

import merlin._bridge  # noqa: F401

VERSION = "23.8.0"
