"""What the reader and the writer of JSON Schema share."""

from merlin_schema.model.dtype import dtype

# The dtype of each type and format. The first entry of a dtype is the one that is written.
TYPES = {
    key: dtype(name)
    for key, name in {
        ("boolean", ""): "bool",
        ("integer", ""): "int64",
        **{("integer", f"{u}int{n}"): f"{u}int{n}" for u in ("", "u") for n in (8, 16, 32, 64)},
        ("number", ""): "float64",
        ("number", "double"): "float64",
        ("number", "float"): "float32",
        ("string", ""): "string",
        ("string", "base64"): "binary",
        ("string", "base64url"): "binary",
        ("string", "binary"): "binary",
        ("string", "byte"): "binary",
        ("string", "date"): "date",
        ("string", "date-time"): "timestamp[us, UTC]",
        ("string", "date-time-local"): "timestamp[us]",
        ("string", "time-local"): "time[us]",
        ("string", "time"): "time[us]",
        ("string", "duration"): "duration[us]",
    }.items()
}
# These constrain nothing. They are kept in the free property `KEPT`, and written back.
ANNOTATIONS = ("title", "default", "examples", "deprecated", "readOnly", "writeOnly")
KEPT = "json_schema"
# Starts a `$comment` with the pattern that was translated.
ORIGINAL = "Whole-string RE2: "
