"""From a script to the schema of one of the tables that it creates."""

import re
from dataclasses import dataclass, field

from sqlglot import exp

from merlin_schema.dialects.foreign.drafts import Draft, chosen_table
from merlin_schema.dialects.foreign.sql import engines
from merlin_schema.dialects.foreign.sql.elements import TableReader, description_in, parsed_element
from merlin_schema.dialects.foreign.sql.statements import Span, statements
from merlin_schema.dialects.source import SourceFile, quoted
from merlin_schema.model.schema import Schema

_NAME_IT = "name the SQL dialect with --sql-dialect, or sql_dialect= in Python"
_DUMPS = {"postgres": "PostgreSQL database dump", "mysql": "(?:MySQL|MariaDB) dump"}
_CONSTRAINTS = {"CHECK", "UNIQUE", "PRIMARY KEY", "FOREIGN KEY"}
_ON_ROWS = ("INSERT", "SELECT", "LOCK", "LOCK TABLES", "COPY", "DROP")
# What `ALTER TABLE` may do without a change to the rows that are valid.
_HARMLESS = re.compile(
    r"OWNER TO|ENABLE|DISABLE|CLUSTER|REPLICA|SET|ATTACH PARTITION|AUTO_INCREMENT|VALIDATE"
    r"|ALTER (COLUMN )?\S* ((SET|DROP) (DEFAULT|STATISTICS|STORAGE|COMPRESSION)|ADD GENERATED)"
)


@dataclass
class _Table:
    """A table's name in parts, the statement that creates it, and later ones with their kinds."""

    name: list[str]
    statement: Span
    body: Span
    later: list[tuple[str, Span, Span]] = field(default_factory=list)

    def is_named(self, name: list[str]) -> bool:
        pairs = zip(reversed(name), reversed(self.name), strict=False)
        return all(a.lower() == b.lower() for a, b in pairs)

    def primary_key(self) -> list[str]:
        added = [
            a.after("ADD") for kind, _, rest in self.later if kind == "alter" for a in rest.split()
        ]
        for span in [*self.body.bracket()[0].split(), *added]:
            if "PRIMARY KEY" in span.words and (node := parsed_element(span)):
                key = node.find(exp.PrimaryKey)
                return [part.name for part in key.expressions] if key else [node.name]
        return []


def read(
    source: SourceFile, table_name: str | None = None, sql_dialect: str | None = None
) -> Schema:
    """Return the schema. A dialect that the file's first line names counts before `sql_dialect`."""
    header = re.match(rf"\s*{engines.HEADER}(\w+)", source.text)
    dumps = (name for name, sign in _DUMPS.items() if re.match(rf"[-\s]+{sign}", source.text))
    named = header[1] if header else next(dumps, sql_dialect)
    try:
        dialect = engines.checked(named or engines.DEFAULT)
    except ValueError as error:
        fault, _, advice = str(error).partition("; ")
        source.refuse("schema.invalid_value", fault, advice, 0 if header else None)
    script = _Script(source, dialect, "" if named else _NAME_IT)
    names = [([".".join(t.name[i:]) for i in range(len(t.name))], t) for t in script.tables]
    table = chosen_table(names, table_name, source)
    if not named:
        fault = "the SQL is read as DuckDB's, and types such as FLOAT differ between dialects"
        source.note("convert.lost", fault, _NAME_IT, table.statement.at)
    return script.draft(table).schema("sql")


class _Script:
    def __init__(self, source: SourceFile, dialect: str, advice: str) -> None:
        self._source, self._advice = source, advice
        self.tables: list[_Table] = []
        self._enums: dict[str, exp.DataType] = {}
        self._others: list[Span] = []
        for statement in statements(source, dialect, advice):
            self._sort(statement)

    def _sort(self, statement: Span) -> None:
        """Note a statement under the table that it is about."""
        words, kind, name, rest = statement.words, "", [""], statement
        if re.match(r"CREATE ((?!FUNCTION|VIEW)\w+ ){0,5}?TABLE ", " ".join(words[:8]) + " "):
            name, rest = statement[words.index("TABLE") + 1 :].after("IF NOT EXISTS").name()
            if rest.words[:1] == ["CLUSTER BY"]:  # Snowflake puts this before the columns.
                self._others.append(statement[: len(statement) - len(rest) + 1])
                rest = rest[1:].after("LINEAR").bracket()[1]
            if "IF" not in words[:8] or not any(table.name == name for table in self.tables):
                self.tables = [table for table in self.tables if table.name != name]
                self.tables.append(_Table(name, statement, rest))
            return
        if words[:2] == ["CREATE", "TYPE"] and (enum := statement[2:].name())[1].words[:2] == [
            "AS",
            "ENUM",
        ]:
            values = [
                exp.Literal.string(part.tokens[0].text) for part in enum[1][2:].bracket()[0].split()
            ]
            self._enums[enum[0][-1].lower()] = exp.DataType(
                this=exp.DataType.Type.ENUM, expressions=values
            )
            return
        if words[:2] == ["ALTER", "TYPE"] and "VALUE" in words:
            self._enums.pop(statement[2:].name()[0][-1].lower(), None)
        if words[:2] == ["ALTER", "TABLE"]:
            kind, (name, rest) = "alter", statement[2:].after("IF EXISTS", "ONLY").name()
        elif words[:2] == ["CREATE", "UNIQUE"] and "ON" in words:
            kind, (name, rest) = "index", statement[words.index("ON") + 1 :].after("ONLY").name()
        elif words[:2] == ["COMMENT", "ON"] and words[2:3] in (["TABLE"], ["COLUMN"]):
            kind, (name, rest) = "comment", statement[3:].name()
            name = name[:-1] if words[2] == "COLUMN" else name
        elif words[0] not in _ON_ROWS:
            self._others.append(statement)
        found = [table for table in self.tables if kind and name and table.is_named(name)]
        for table in [table for table in found if table.name == name] or found[-1:]:
            table.later.append((kind, statement, rest))
        if kind and not found:
            self._others.append(statement)

    def _primary_key(self, name: str) -> list[str]:
        found = [
            table
            for table in self.tables
            if table.is_named([name]) and table.body.words[:1] == ["("]
        ]
        return found[0].primary_key() if len(found) == 1 else []

    def draft(self, table: _Table) -> Draft:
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
        reader = TableReader(draft, self._enums, self._primary_key, self._advice)
        reader.read(elements)
        self._options(options, draft)
        for kind, statement, rest in table.later:
            if kind == "alter":
                for action in rest.after("WITH CHECK", "WITH NOCHECK").split():
                    self._alter(action, draft, reader)
            elif kind == "index":
                self._index(statement, draft, reader)
            else:
                self._comment(statement, rest, draft)
        for statement in self._others:
            if any(token.text.lower() == table.name[-1].lower() for token in statement.tokens):
                is_known = statement.words[0] == "COMMENT" or statement.words[:2] == [
                    "ALTER",
                    "TABLE",
                ]
                if is_known or _CONSTRAINTS.isdisjoint(statement.words):
                    draft.lose(str(statement), statement.at)
                else:
                    draft.leave_unevaluated(str(statement), statement.at)
        return draft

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
        if _CONSTRAINTS.intersection(options.words):
            draft.leave_unevaluated(str(options), options.at, "it is outside the list of columns")
        elif options and not (described and len(properties) == 1):
            draft.lose(str(options), options.at)

    def _alter(self, action: Span, draft: Draft, reader: TableReader) -> None:
        name, change = action.after("ALTER", "COLUMN").name()
        column = draft.find(name[-1]) if action.words[0] == "ALTER" else None
        if action.words[0] == "ADD" and (added := action.after("ADD", "COLUMN", "IF NOT EXISTS")):
            reader.read(added.bracket()[0].split() if added.words[0] == "(" else [added])
        elif column and change.words == ["SET", "NOT", "NULL"]:
            column.state("min_non_null_fraction", 1.0, action.at)
        elif column and change.words == ["DROP", "NOT", "NULL"]:
            column.facts.pop("min_non_null_fraction", None)
        elif _HARMLESS.match(" ".join(action.words)):
            draft.lose(str(action), action.at)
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
