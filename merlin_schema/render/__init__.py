"""Reports and profiles as HTML pages that need no network.

Reports and profiles call in here to show themselves, so these modules import them only as types.
"""

from merlin_schema.render.document import framed
from merlin_schema.render.for_profile import profile_page
from merlin_schema.render.for_report import report_page

__all__ = ["framed", "profile_page", "report_page"]
