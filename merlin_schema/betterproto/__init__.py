"""The messages of `merlin_schema.v1` as betterproto2 dataclasses.

They read and write the same bytes as the classes in `merlin_schema.v1`:

    from merlin_schema.betterproto import Schema

    message = Schema.parse(Path("schema.pb").read_bytes())
"""

try:
    from merlin_schema.betterproto.generated.merlin_schema.v1 import *  # noqa: F403
except ImportError as error:
    # betterproto2 itself refuses code that was generated for another of its minor versions.
    raise ImportError(
        "merlin_schema.betterproto needs version 0.10 of betterproto2, from the `betterproto` "
        'extra. Install it with: pip install "betterproto2==0.10.*"'
    ) from error
