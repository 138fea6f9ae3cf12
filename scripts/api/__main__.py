"""Add what has become public to the snapshot and the reference. A break is refused."""

import sys

from scripts.api import reference, snapshot
from scripts.api.surface import surface

now = surface()
if broken := snapshot.breaks(snapshot.stored(), now):
    sys.exit("These changes would break users' programs:\n" + "\n".join(broken))
snapshot.PATH.write_text(snapshot.text_of(now), encoding="utf-8", newline="\n")
reference.PATH.write_text(reference.page(), encoding="utf-8", newline="\n")
