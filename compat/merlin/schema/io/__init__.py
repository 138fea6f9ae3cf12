"""Schema files, as TensorFlow Metadata."""

from merlin._bridge.absent import explain_absent

explain_absent(
    __name__,
    {"schema_bp": "use TensorflowMetadata, or the messages of the package tensorflow-metadata"},
)
