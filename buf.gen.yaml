# Run scripts/generate.sh, which supplies these generators.
version: v2
plugins:
  - protoc_builtin: python
    protoc_path: [python, -m, grpc_tools.protoc]
    out: .
  - protoc_builtin: pyi
    protoc_path: [python, -m, grpc_tools.protoc]
    out: .
  - local: protoc-gen-python_betterproto2
    out: merlin_schema/betterproto/generated
    strategy: all
