"""SQL: `CREATE TABLE` and the statements that add to it, through sqlglot."""
