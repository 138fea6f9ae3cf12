"""What every package of this distribution shares. It is not for users.

Importing it notices merlin-core. If that is installed second, it replaces nearly all our files.
But a package wins over a module of the same name, so the first module that each of its packages
imports is a package here: `core._version`, `io.dataframe_iter` and `schema.schema`.
"""

from merlin._bridge.conflict import refuse_beside

refuse_beside("merlin-core")
