"""Each mistake is an `ExpressionError` at its place, and nothing else ever goes wrong."""

import pickle
import random
import re
from contextlib import suppress

import pyarrow as pa
import pytest

from merlin_schema import ColumnSchema
from merlin_schema.expressions import compile_expression
from merlin_schema.sql import ExpressionError
from tests.schema.expressions.random_expressions import (
    KINDS,
    NOW,
    SCHEMA,
    declared_table,
    expression,
    random_values,
    results,
)

# The marks « and » are around the place.
ROW_RULES = {
    "«»": "is empty",
    "i >«»": "ends too soon",
    "(i > 1«»": "ends too soon",
    "i > 1«)»": "`)` is not expected",
    "«ELSE» p": "not expected",
    "i «j»": "`j` is not expected",
    "i > «end»": 'write "end"',
    "s = «'abc»": "never closed",
    "«0 < i» < 5": "do not chain",
    "i = «j IS NULL»": "do not chain",
    "i IN («)»": "not expected",
    "i IN («SELECT» 1)": "foreign_key",
    "p«;» DROP TABLE x": "not part of the language",
    "p «&&» q": "write AND",
    "abs(i) «OVER» () > 1": "not expected",
    "p «AS» x": "not expected",
    "«extract»(ts) > 1": "EXTRACT(year FROM x)",
    "EXTRACT(«yaer» FROM ts) > 1": "did you mean 'year'?",
    "tz «AT» TIME ZONE 'UTC' > ts": "timezone(",
    "«d > 2024-01-01»": "goes in quotes",
    "i > 0 «-- no empty orders AND j > 0»": r"end it with \n",
    "regexp_matches(s, «'\btest'»)": r"write \\b",
    "«spam» > 1": "did you mean span?",
    "«TS» > 1": "did you mean ts?",
    's = «"US"»': "single quotes: 'US'",
    "r.«m» > 1": "no field 'm'",
    "«lenght»(s) > 1": "did you mean length?",
    "«year(ts, ts)» > 1": "takes 1 argument",
    "«read_text»('data.txt') = s": "no function 'read_text'",
    "«getenv»('HOME') = s": "no function",
    "p AND «i > s»": "cannot mix integer and string",
    "«i = '1'»": "without quotes",
    "«s + t» = 'a'": "join strings with ||",
    "«lower(i)» = s": "lower cannot take (integer); it takes (string)",
    "«substr(s)» = t": "it takes (string, integer, integer) or (string, integer)",
    "«x // 2» = 1": "(integer, integer)",
    "«ints = ints»": "cannot take (list of integer, list of integer)",
    "«list_sum(words)» > 1": "list of string",
    "«span < INTERVAL 1 MONTH»": "months differ in length",
    "p AND «i» AND q": "not true or false",
    "CASE WHEN «s» THEN p END": "not true or false",
    "«i + 1»": "not true or false",
    "i = «NULL»": "IS NULL",
    "i NOT IN (1, «NULL»)": "IS NULL",
    "i > «avg(i)»": "`table` rule",
    "«max(i, j)» > 1": "greatest(a, b)",
    "regexp_full_match(s, «'(?=a)'»)": "RE2 refuses",
    "regexp_full_match(s, «'a)(b'»)": "RE2 refuses",
    "regexp_full_match(s, «t»)": "must be a literal",
    "date_part(«'yaer'», ts) > 1": "did you mean 'year'?",
    "date_part(«'year'», clock) > 1": "the parts are hour",
    "ts > «'2024-02-30'»": "is not a timestamp",
    "ts > «DATE 'soon'»": "cannot be read as date",
    "ts > now() - INTERVAL «1 DAYZ»": "not an interval",
    "ts > now() - INTERVAL «'1 month 2 days'»": "months apart",
    "timezone(«'Mars/Olympus'», tz) > ts": "not known",
    "timezone(«'localtime'», tz) > ts": "not known",
    "timezone(«'Europe'», tz) > ts": "not known",
    "CAST(i AS «BIGNIT») > 1": "did you mean BIGINT?",
    "i::«DECIMAL(99, 1)» > 1": "38 digits",
    "«CAST(ts AS INT)» > 1": "epoch(x)",
    "i > «1 // 0»": "never be computed",
    "round(x, «400») > 1": "38 digits",
    "s = '«\0»'": "not text",
}
TABLE_RULES = {
    "«i» > avg(i)": "each_row",
    "sum(«max(i)») > 1": "not inside another",
    "avg(«s») > 1": "avg cannot take string values",
    "avg(«span») > 1": "epoch(x)",
    "count_if(«i») > 1": "it takes bool",
    "count(*) «FILTER» (WHERE p) > 1": "count_if",
    "«sum()» > 1": "takes 1 argument",
    "sum(«DISTINCT» i) > 1": "not expected",
}


@pytest.mark.parametrize(("marked", "words"), (ROW_RULES | TABLE_RULES).items())
def test_a_mistake_has_its_place_and_advice(marked, words):
    before, place, after = re.split("[«»]", marked)
    text = before + place + after
    with pytest.raises(ExpressionError) as caught:
        compile_expression(text, SCHEMA, condition=True, aggregates=marked in TABLE_RULES)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.text, error.start, error.end) == (text, len(before), len(before + place))
    assert words in f"{error.message}; {error.help}"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("i IN (" + "1, " * 7000 + "1)", "longer than 20,000"),
        ("(" * 21 + "p" + ")" * 21, "more than 20 deep"),
        ("(" * 9000, "more than 20 deep"),
        ("CASE WHEN p THEN " * 21 + "p" + " END" * 21, "more than 20 deep"),
        ("NOT " * 4000 + "p", "more than 100 deep"),
        ("+".join("i" * 101), "more than 100 deep"),
        ("r" + ".n" * 5000, "more than 100 deep"),
        ("i" + "::INT" * 3000, "more than 100 deep"),
        ("nullif(" * 20 + "i" + ", j)" * 20, "too large"),
    ],
    ids=lambda value: value[:12],
)
def test_what_is_past_a_limit_is_refused(text, words):
    with pytest.raises(ExpressionError, match=words) as caught:
        compile_expression(text, SCHEMA)
    assert len(str(caught.value)) < 500


@pytest.mark.parametrize(
    "text",
    [
        "i IN (" + ", ".join(map(str, range(3000))) + ")",
        "abs(" * 20 + "j" + ")" * 20,
        "+".join("j" * 100),
        " OR ".join(f"j = {n}" for n in range(300)),
        "CASE j " + " ".join(f"WHEN {n} THEN {-n}" for n in range(300)) + " END",
    ],
    ids=lambda text: text[:12],
)
def test_what_is_within_the_limits_runs_and_pickles(text):
    compiled = compile_expression(text, SCHEMA)
    assert pickle.loads(pickle.dumps(compiled)) == compiled
    assert len(results(compiled, declared_table(random_values(random.Random(0), 3)))) == 3


@pytest.mark.parametrize(
    "test",
    [
        "t >= '2024-03-01{}'",
        "t IN ('2020-01-01 00:00Z', '2024-03-01{}')",
        "t - TIMESTAMPTZ '2024-03-01{}' > INTERVAL 1 DAY",
        "t BETWEEN TIMESTAMP '2024-03-01{}' - INTERVAL 1 DAY AND now()",
    ],
)
def test_a_time_beside_a_column_in_another_zone_needs_its_offset(test):
    tokyo, utc = ({"t": pa.timestamp("us", zone)} for zone in ("Asia/Tokyo", "UTC"))
    with pytest.raises(ExpressionError, match="could be in UTC or in Asia/Tokyo"):
        compile_expression(test.format(""), found=tokyo)
    assert compile_expression(test.format(" 00:00+09:00"), found=tokyo).is_typed
    assert compile_expression(test.format(""), found=utc).is_typed
    assert compile_expression("timezone('Asia/Tokyo', t) > '2024-03-01'", found=tokyo).is_typed


_TOKEN = re.compile(r"'[^']*'|\w+|\S")
_STRAYS = "NULL * . , ( ) [ ] ' \" :: -- /* ; $1 ? @ { } \\ é ٣ 1e 0x 1. .5 _ -> => : count sum"
_STRAYS += " DISTINCT AS INTERVAL DATE CASE END NOT IS IN LIKE ESCAPE FROM ALL ANY grid r words now"


def mutated(rng, text):
    tokens = _TOKEN.findall(text)
    for _ in range(rng.choice([1, 1, 2])):
        at, other = rng.randrange(len(tokens) + 1), expression(rng, rng.choice(KINDS), 1)[0]
        new = [rng.choice(_STRAYS.split()), rng.choice(_TOKEN.findall(other)), other, ""]
        tokens[at : at + rng.randint(0, 1)] = [rng.choice(new)]
    return re.sub(r"(?<=[<>|/:]) (?=[=>|/:])|(?<=\d) (?=\.)|(?<=\d\.) ", "", " ".join(tokens))


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_mutated_texts_compile_and_run_or_are_refused(seed, caplog):
    rng, accepted = random.Random(seed), 0
    table = declared_table(random_values(rng, 5))
    # Without declared types, each column's is unknown, or Arrow's null type.
    unknown = [ColumnSchema(column.name) for column in SCHEMA]
    nulls = dict.fromkeys(table.column_names, pa.null())
    for _ in range(300):
        text = mutated(rng, expression(rng, rng.choice(KINDS), rng.randint(1, 2))[0])
        for declared, found in ((SCHEMA, None), (unknown, None), (unknown, nulls)):
            with suppress(ExpressionError):
                compiled = compile_expression(text, declared, found=found)
                assert compiled.range({}, NOW).type == compiled.type
                results(compiled, pa.table({n: pa.nulls(2) for n in nulls}) if found else table)
                accepted += 1
    assert accepted > 15
    assert not caplog.records
