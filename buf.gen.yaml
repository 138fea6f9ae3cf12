# Run scripts/generate.sh, which supplies these generators.
version: v2
plugins:
  - protoc_builtin: python
    protoc_path: [python, -m, grpc_tools.protoc]
    out: .
  - protoc_builtin: pyi
    protoc_path: [python, -m, grpc_tools.protoc]
    out: .
  - local: [python, scripts/generator/json_schema_plugin.py]
    out: .
    strategy: all
