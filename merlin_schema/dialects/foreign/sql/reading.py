"""From a script to the schema of one of the tables that it creates."""

import re

from sqlglot import exp

from merlin_schema.dialects.foreign.documents import did_you_mean
from merlin_schema.dialects.foreign.drafts import Draft, chosen_table
from merlin_schema.dialects.foreign.sql import engines
from merlin_schema.dialects.foreign.sql.elements import TableReader, description_in
from merlin_schema.dialects.foreign.sql.script import Script, Table
from merlin_schema.dialects.foreign.sql.statements import Span, statements
from merlin_schema.dialects.source import SourceFile, quoted
from merlin_schema.model.schema import Schema

_NAME_IT = "name the SQL dialect with --sql-dialect, or sql_dialect= in Python"
_CONSTRAINTS = {"CHECK", "UNIQUE", "PRIMARY KEY", "FOREIGN KEY"}
_DELTA_CHECK = "delta.constraints."  # How Delta Lake names a check among a table's properties.
# Statements that only change rows or the session.
_ON_ROWS = re.compile(
    r"(INSERT|REPLACE|UPDATE|DELETE|TRUNCATE|COPY|LOCK|UNLOCK|SET|PRAGMA|DELIMITER|COMMIT|END)\b"
    r"|(BEGIN|START)( TRANSACTION| TRAN| WORK)?$"
)
# Statements that leave a table's columns and constraints as they are. Any other may change them.
_BESIDE = re.compile(
    r"(SELECT|GRANT|REVOKE|COMMENT|ANALYZE|VACUUM|INSTALL|LOAD|ATTACH|REFRESH)\b"
    r"|CREATE ((NON)?CLUSTERED |COLUMNSTORE |FULLTEXT |SPATIAL )*INDEX |CREATE .*CLUSTER BY$"
    r"|(CREATE|ALTER|DROP) (OR \w+ )?(MATERIALIZED |TEMP\w* )?(VIEW|SEQUENCE|EXTENSION|FUNCTION"
    r"|PROCEDURE|TRIGGER|POLICY|PUBLICATION|STATISTICS|ROLE|USER|TYPE|DOMAIN|DEFAULT)\b"
    r"|(CREATE|ALTER) (OR \w+ )?(SCHEMA|DATABASE)\b|ALTER INDEX .* ATTACH"
    r"|EXEC (SYS \. )?SP_ADDEXTENDEDPROPERTY"
)
# How the code in a function adds a constraint, and how a trigger refuses rows.
_CONSTRAINS = re.compile(
    r"(?is)\bALTER\s+TABLE\b|\bUNIQUE\s+INDEX\b"
    r"|\A(\w+\s+){1,3}TRIGGER\b.*\b(RAISE|SIGNAL|RAISERROR|THROW)\b"
)
# What `ALTER TABLE` may do without a change to the rows that are valid.
_HARMLESS = re.compile(
    r"OWNER TO|ENABLE|DISABLE|CLUSTER|REPLICA|SET|ATTACH PARTITION|AUTO_INCREMENT|VALIDATE"
    r"|ALTER (COLUMN )?\S* ((SET|DROP) (DEFAULT|STATISTICS|STORAGE|COMPRESSION)|ADD GENERATED)"
    r"|CHECK CONSTRAINT|ADD (CONSTRAINT \S* )?DEFAULT"
)


def read(
    source: SourceFile, table_name: str | None = None, sql_dialect: str | None = None
) -> Schema:
    """Return the schema. A dialect that the file's first line names counts before `sql_dialect`."""
    header = engines.named_in(source.text)
    named = header or sql_dialect
    dialect = _checked(named or engines.DEFAULT, source, 0 if header else None)
    if sql_dialect and (asked := _checked(sql_dialect, source, None)) != dialect:
        fault = f"the SQL is read as {dialect}, which the file names, and not as {asked}"
        source.note("schema.sql_dialect", fault, "", 0)
    script, advice = Script(), "" if named else _NAME_IT
    for statement in statements(source, dialect, advice):
        script.follow(statement)
    table = _chosen(script, table_name, source)
    if not named:
        fault = "the SQL is read as DuckDB's, and types such as FLOAT differ between dialects"
        source.note("schema.sql_dialect", fault, _NAME_IT, table.statement.at)
    return _Reader(script, table, advice).draft().schema("sql")


def _checked(name: str, source: SourceFile, at: int | None) -> str:
    try:
        return engines.checked(name)
    except ValueError as error:
        fault, _, advice = str(error).partition("; ")
        source.refuse("schema.invalid_value", fault, advice, at)


def _chosen(script: Script, table_name: str | None, source: SourceFile) -> Table:
    parts = table_name.split(".") if table_name else []
    if not any(table.is_named(parts) for table in script.tables):
        for table, statement in reversed(script.dropped):
            if table.is_named(parts):
                fault = f"the script drops the table {quoted(table.name[-1])}"
                source.refuse("schema.table_name", fault, "remove this statement", statement.at)
    names = [([".".join(t.name[i:]) for i in range(len(t.name))], t) for t in script.tables]
    return chosen_table(names, table_name, source)


class _Reader:
    def __init__(self, script: Script, table: Table, advice: str) -> None:
        self._script, self._table, self._advice = script, table, advice
        self._source = table.statement.source

    def draft(self) -> Draft:
        script, table = self._script, self._table
        draft = Draft(self._source, table.statement.at)
        draft.state("name", table.name[-1], draft.at)
        inside, options = (
            table.body.bracket() if table.body.words[:1] == ["("] else (None, table.body)
        )
        elements = inside.split() if inside else []
        if (
            not elements
            or "INHERITS" in options.words
            or any(e.words[0] == "LIKE" for e in elements)
        ):
            fault = f"the statement does not list all the columns of {quoted(table.name[-1])}"
            self._source.refuse("schema.syntax", fault, "list them in brackets", draft.at)
        reader = TableReader(draft, script.enums, script.primary_key, self._advice)
        reader.read(elements)
        self._options(options, draft)
        for kind, statement, rest in table.later:
            if kind == "alter":
                for action in rest.after("WITH CHECK", "WITH NOCHECK").split():
                    self._alter(action, elements, draft, reader)
            elif kind == "index":
                self._index(statement, draft, reader)
            else:
                self._comment(statement, rest, draft)
        for statement, name, rest in script.strays:
            if "COMMENT" not in statement.words[:1] and _HARMLESS.match(" ".join(rest.words)):
                continue  # pg_dump alters sequences and views as tables.
            if not any(t.is_named(name) and t.statement.at > statement.at for t in script.tables):
                known = [".".join(t.name[-len(name) :]) for t in script.tables]
                advice = did_you_mean(".".join(name), known) or "the file creates no such table"
                draft.lose(str(statement), statement.at, advice)
            elif table.is_named(name) and rest.words[:1] != ["DROP"]:
                draft.leave_unevaluated(str(statement), statement.at, "the table is created later")
        for statement in script.others:
            self._other(statement, draft)
        return draft

    def _other(self, statement: Span, draft: Draft) -> None:
        """Report a statement that was not followed, unless it is known to be about other things."""
        words, name = " ".join(statement.words[:12]), re.escape(self._table.name[-1])
        if _ON_ROWS.match(words):
            return
        is_about = re.search(rf"(?i)(?<!\w){name}(?!\w)", statement.text)
        is_known = _BESIDE.match(words)
        if is_known:  # A function may be defined before the table, and called after it.
            may_constrain = statement.words[0] == "CREATE" and bool(
                _CONSTRAINS.search(statement.text)
            )
        else:
            may_constrain = statement.at > self._table.statement.at
        if is_about and may_constrain:
            draft.leave_unevaluated(str(statement), statement.at, "it was not applied")
        elif is_about or not is_known:
            draft.lose(str(statement), statement.at, "" if is_known else "it was not understood")

    def _options(self, options: Span, draft: Draft) -> None:
        tree = options.parsed("CREATE TABLE t (a INT)") if options else None
        if options and tree is None and ")" in options.words and options.words[0] == ",":
            self._source.refuse(
                "schema.syntax", "the list of columns has ended before this", at=options.at
            )
        properties = list(tree.find_all(exp.Property)) if tree else []
        described = [text for node in properties if (text := description_in(node)) is not None]
        if described:
            draft.state("description", described[0], options.at)
        if _CONSTRAINTS.intersection(options.words) or _DELTA_CHECK in options.text:
            draft.leave_unevaluated(str(options), options.at, "it is outside the list of columns")
        elif described:
            for node in properties:
                if description_in(node) is None:
                    draft.lose(node.sql(options.dialect), options.at)
        elif options:
            draft.lose(str(options), options.at)

    def _alter(self, action: Span, elements: list[Span], draft: Draft, reader: TableReader) -> None:
        name, change = action.after("ALTER", "COLUMN").name()
        column = draft.find(name[-1]) if action.words[0] == "ALTER" else None
        restated = _spelling(action.after("MODIFY", "COLUMN")) if "MODIFY" in action.words else []
        is_harmless = _HARMLESS.match(" ".join(action.words)) and _DELTA_CHECK not in action.text
        if is_harmless or restated in map(_spelling, elements):
            draft.lose(str(action), action.at)
        elif action.words[0] == "ADD" and (added := action.after("ADD", "COLUMN", "IF NOT EXISTS")):
            reader.read(added.bracket()[0].split() if added.words[0] == "(" else [added])
        elif column and change.words == ["SET", "NOT", "NULL"]:
            column.state("min_non_null_fraction", 1.0, action.at)
        elif column and change.words == ["DROP", "NOT", "NULL"]:
            column.facts.pop("min_non_null_fraction", None)
        else:
            draft.leave_unevaluated(str(action), action.at, "this change was not applied")

    def _index(self, statement: Span, draft: Draft, reader: TableReader) -> None:
        tree = statement.parsed()
        index = tree.find(exp.IndexParameters) if tree else None
        if index is None or {"WHERE", "DISTINCT"}.intersection(statement.words):
            draft.leave_unevaluated(str(statement), statement.at)
        else:
            key = reader.columns(index.args.get("columns") or [])
            reader.add_key(key, str(statement), statement.at)

    def _comment(self, statement: Span, rest: Span, draft: Draft) -> None:
        name = statement[3:].name()[0][-1]
        owner = draft.find(name) if statement.words[2] == "COLUMN" else draft
        if owner and rest.words == ["IS", ""]:
            owner.state("description", rest.tokens[1].text, statement.at)
        else:
            draft.lose(str(statement), statement.at)


def _spelling(column: Span) -> list[str]:
    """Return a column's definition without `AUTO_INCREMENT`, which phpMyAdmin adds later."""
    pairs = zip(column.words, column.tokens, strict=True)
    return [word or token.text for word, token in pairs if word != "AUTO_INCREMENT"]
