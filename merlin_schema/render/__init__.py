"""Schemas, reports and profiles as text, and as HTML that needs no network."""

from merlin_schema.views import RENDERERS

RENDERERS.update(
    schema_text=f"{__name__}.schema_table:schema_text",
    schema_html=f"{__name__}.schema_table:schema_html",
    report_text=f"{__name__}.report_text:report_text",
    report_page=f"{__name__}.report_page:report_page",
    profile_text=f"{__name__}.profile_text:profile_text",
    profile_json=f"{__name__}.profile_text:profile_json",
    profile_page=f"{__name__}.profile_page:profile_page",
    notebook_frame=f"{__name__}.document:notebook_frame",
)
