# Other tools name files config.pbtxt and schema.json, so the hooks take neither by default.
- id: merlin-schema
  name: lint schemas
  description: Lint schema files.
  entry: merlin-schema validate
  language: python
  files: schema.*\.pbtxt$
  require_serial: true
- id: merlin-schema-diff
  name: refuse breaking changes to schemas
  description: Compare each changed schema file with the last commit.
  entry: merlin-schema diff --against HEAD
  language: python
  files: schema.*\.pbtxt$
  require_serial: true
