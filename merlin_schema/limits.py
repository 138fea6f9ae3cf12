"""The largest inputs that we take. Anything larger is refused by name."""

MAX_SCHEMA_BYTES = 64 * 2**20
MAX_COLUMNS = 100_000
MAX_NESTING = 32
MAX_RECORD_BYTES = 256 * 2**20
MAX_TEXT_ROW_BYTES = 64 * 2**20
MAX_EXPRESSION_LENGTH = 20_000
MAX_EXPRESSION_BRACKETS = 20  # Inside each other. Each costs sqlglot some 25 frames of the stack.
MAX_EXPRESSION_DEPTH = 100
MAX_GROUPS = 50_000  # Of one table rule.
MAX_ALIASED_VALUES = 1_000_000  # What the aliases of YAML, or `$ref`s, may expand to.
