version: v2
modules:
  - path: proto
lint:
  use:
    - STANDARD
  ignore_only:
    # These enum values are spelled as in the files that TensorFlow Metadata reads and writes.
    ENUM_VALUE_PREFIX:
      - proto/merlin_schema/v1/tfmd.proto
    ENUM_ZERO_VALUE_SUFFIX:
      - proto/merlin_schema/v1/tfmd.proto
breaking:
  use:
    - FILE
