"""Ragged columns as pairs, or as two suffixed keys."""

from merlin.core.dispatch.lists import group_values_offsets, ungroup_values_offsets

__all__ = ["group_values_offsets", "ungroup_values_offsets"]
