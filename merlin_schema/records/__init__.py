"""Single records, as a service gets them: their JSON values, and validating them quickly."""
