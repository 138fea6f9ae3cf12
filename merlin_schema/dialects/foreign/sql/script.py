"""The tables that a script leaves behind, each with the statements that are about it."""

import re
from dataclasses import dataclass, field

from sqlglot import exp

from merlin_schema.dialects.foreign.sql.elements import parsed_element
from merlin_schema.dialects.foreign.sql.statements import Span
from merlin_schema.dialects.source import quoted

_CREATE_TABLE = re.compile(r"CREATE ((?!FUNCTION|VIEW|PUBLICATION|TYPE)\w+ ){0,5}?TABLE ")


@dataclass(eq=False)
class Table:
    """A table's name in parts, the statement that creates it, and later ones with their kinds."""

    name: list[str]
    statement: Span
    body: Span
    database: list[str]
    later: list[tuple[str, Span, Span]] = field(default_factory=list)

    def is_named(self, name: list[str]) -> bool:
        """Return whether the parts that both names have are the same."""
        pairs = zip(reversed(name), reversed(self.name), strict=False)
        return all(a.lower() == b.lower() for a, b in pairs)

    def primary_key(self) -> list[str]:
        """Return the names of its primary key's columns."""
        added = [
            a.after("ADD") for kind, _, rest in self.later if kind == "alter" for a in rest.split()
        ]
        for span in [*self.body.bracket()[0].split(), *added]:
            if "PRIMARY KEY" in span.words and (node := parsed_element(span)):
                key = node.find(exp.PrimaryKey)
                return [part.name for part in key.expressions] if key else [node.name]
        return []


class Script:
    """Follows a script's statements in order.

    Attributes:
        dropped: The tables that are gone, each with the statement that drops it.
        strays: Statements about a table that is not there, with its name and what follows that.
        others: The statements that were not followed.
    """

    def __init__(self) -> None:
        self.tables: list[Table] = []
        self.enums: dict[str, exp.DataType] = {}
        self.dropped: list[tuple[Table, Span]] = []
        self.strays: list[tuple[Span, list[str], Span]] = []
        self.others: list[Span] = []
        self._indexes: dict[str, Span] = {}
        self._database: list[str] = []

    def follow(self, statement: Span) -> None:
        """Take in the next statement."""
        words = statement.words
        start = " ".join(words[:8]) + " "
        if re.match(r"CREATE (\w+ ){0,2}INDEX ", start):
            named = statement[words.index("INDEX") + 1 :].after("CONCURRENTLY", "IF NOT EXISTS")
            self._indexes[named.name()[0][-1].lower()] = statement
        if _CREATE_TABLE.match(start):
            self._create(statement)
        elif start.startswith("DROP TABLE "):
            for part in statement[2:].after("IF EXISTS").split():
                for table in self._named(part.name()[0]):
                    self.tables.remove(table)
                    self.dropped.append((table, statement))
        elif start.startswith("DROP INDEX "):
            self._drop_indexes(statement)
        elif start.startswith("ALTER TABLE "):
            self._attach("alter", statement, *statement[2:].after("IF EXISTS", "ONLY").name())
        elif start.startswith("CREATE UNIQUE ") and "ON" in words:
            rest = statement[words.index("ON") + 1 :].after("ONLY")
            self._attach("index", statement, *rest.name())
        elif start.startswith(("COMMENT ON TABLE ", "COMMENT ON COLUMN ")):
            name, rest = statement[3:].name()
            self._attach("comment", statement, name[:-1] if words[2] == "COLUMN" else name, rest)
        elif words[0] == "USE":
            self._database = statement[1:].after("DATABASE", "SCHEMA", "CATALOG").name()[0]
        elif not (words[1:2] == ["TYPE"] and self._define_type(statement)):
            self.others.append(statement)

    def _named(self, name: list[str]) -> list[Table]:
        """Return the table that a name stands for, if there is one."""
        found = [table for table in self.tables if name and table.is_named(name)]
        if self._database and len(name) == 1:  # It is not another database's table.
            full = [*self._database, *name]
            found = [table for table in found if table.is_named(full)] or [
                table for table in found if table.database == self._database
            ]
        return [table for table in found if table.name == name] or found[-1:]

    def _create(self, statement: Span) -> None:
        head = statement.words[: statement.words.index("TABLE") + 1]
        name, rest = statement[len(head) :].after("IF NOT EXISTS").name()
        name = [*self._database, *name] if len(name) == 1 else name
        if rest.words[:1] == ["CLUSTER BY"]:  # Snowflake puts this before the columns.
            self.others.append(statement[: len(statement) - len(rest) + 1])
            rest = rest[1:].after("LINEAR").bracket()[1]
        same = [table for table in self.tables if table.name == name]
        if same and statement.words[len(head) :][:1] == ["IF"]:
            return
        if same and "REPLACE" not in head:
            line = statement.source.locate(same[0].statement.at).line
            fault = f"the table {quoted(name[-1])} was already created on line {line}"
            statement.source.refuse("schema.syntax", fault, "remove one of them", statement.at)
        self.tables = [table for table in self.tables if table.name != name]
        self.tables.append(Table(name, statement, rest, self._database))

    def _attach(self, kind: str, statement: Span, name: list[str], rest: Span) -> None:
        found = self._named(name)
        if not found:
            self.strays.append((statement, name, rest))
        elif rest.words[:2] == ["RENAME", "TO"] and not (renamed := rest[2:].name())[1]:
            found[0].name = found[0].name[: -len(renamed[0])] + renamed[0]
        else:
            found[0].later.append((kind, statement, rest))

    def _drop_indexes(self, statement: Span) -> None:
        parts = statement[2:].after("CONCURRENTLY", "IF EXISTS").split()
        for part in parts:
            name, rest = part.name()
            gone = self._indexes.pop(name[-1].lower(), None)
            # In MySQL and SQL Server, two tables may each have an index of one name.
            owners = self._named(rest[1:].name()[0]) if rest.words[:1] == ["ON"] else self.tables
            if any(each[1] is gone for table in owners for each in table.later):
                for table in owners:
                    table.later = [each for each in table.later if each[1] is not gone]
            elif gone is None or "UNIQUE" in gone.words:
                self.others.append(statement)

    def _define_type(self, statement: Span) -> bool:
        """Return whether it defines an enum. A column of one that changes is unevaluated."""
        name, rest = statement[2:].after("IF EXISTS").name()
        if statement.words[0] == "CREATE" and rest.words[:2] == ["AS", "ENUM"]:
            values = [exp.Literal.string(v.tokens[0].text) for v in rest[2:].bracket()[0].split()]
            kind = exp.DataType(this=exp.DataType.Type.ENUM, expressions=values)
            self.enums[name[-1].lower()] = kind
            return True
        if rest.words[:1] != ["OWNER"]:
            self.enums.pop(name[-1].lower(), None)
        return False

    def primary_key(self, name: str) -> list[str]:
        """Return the primary key of the only table with this name."""
        found = [t for t in self.tables if t.is_named([name]) and t.body.words[:1] == ["("]]
        return found[0].primary_key() if len(found) == 1 else []
