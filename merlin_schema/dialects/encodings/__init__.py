"""Protobuf's text, JSON and binary encodings, read with the place of every field.

Protobuf's own text and JSON parsers stop at the first mistake, give no place for what they
accept, and refuse the bare JSON that Merlin writes for an `Any`. So `text` and `json_text` turn
a file into `nodes`, and `binding` fills a message from those. Tests hold them against protobuf's.
"""
