"""The release of merlin-core whose interface this is.

If merlin-core is installed second, it replaces nearly all our files. But its `merlin.core` imports
`_version` first, and a package wins over its module of that name, so this still runs.
"""

from merlin._bridge.conflict import refuse_beside

refuse_beside("merlin-core")

VERSION = "23.8.0"
