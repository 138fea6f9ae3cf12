"""Tables that are read on demand, partition by partition."""
