"""Choosing the overload that fits a call's arguments, and converting them for it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from merlin_schema.expressions import literals, types
from merlin_schema.expressions.function import FUNCTIONS, PARAMETERS, Function
from merlin_schema.expressions.tree import Call, Constant, Tree
from merlin_schema.expressions.types import BOOL, DOUBLE, NULL, STRING, UNKNOWN, ValueType
from merlin_schema.expressions.values import values_of
from merlin_schema.text import one_of, shortened

_SPELLED = {
    "exact": "number",
    "floating": "number",
    "double": "number",
    "instant": "timestamp",
    "bytes": "string",
    "text": "string",
    "same": "value",
    "item": "value",
    "any": "value",
}
_FORMS = {
    "date": "write a date as '2024-01-31'",
    "timestamp": "write a timestamp as '2024-01-31 23:59:00'",
    "time": "write a time as '23:59:00'",
    "duration": "write a duration as INTERVAL '1 day 12 hours'",
}


class ArgumentError(Exception):
    """A call's mistake, as a message and help. `at` is the argument at fault, if just one is."""

    def __init__(self, message: str, help: str = "", at: int | None = None) -> None:
        super().__init__(message, help)
        self.at = at


def bind(name: str, nodes: Sequence[Tree], constants: tuple[Any, ...] = ()) -> Tree:
    """Return the call of a function on some arguments, or its value if they are all constant."""
    fitting = _fitting(name, nodes)
    if not fitting:
        raise _mismatch(name, nodes)
    function, words = fitting[0]
    literal_at = [at for at, word in enumerate(words) if word.endswith("!")]
    constants += tuple(_literal(nodes[at], at) for at in literal_at)
    arguments = _converted(name, words, nodes)
    given = [argument.type for argument in arguments]
    if UNKNOWN in given or (NULL in given and not function.sees_nulls):
        vague = UNKNOWN if UNKNOWN in given else NULL
        results = {_result(each, given, constants, literal_at, vague) for each, _ in fitting}
        gives = results.pop() if len(results) == 1 else vague
        return Call(gives, function, arguments) if vague == UNKNOWN else Constant(gives, None)
    gives = _result(function, given, constants, literal_at)
    return _folded(Call(gives, function, arguments, constants))


def cast(node: Tree, to: ValueType, is_lenient: bool = False) -> Tree:
    """Return a node converted to another type."""
    if node.type == to:
        return node
    if node.type == NULL:
        return Constant(to, None)
    for function, _ in _fitting(f"cast to {to.kind}", [node]):
        return _folded(Call(to, function, (node,), is_lenient=is_lenient))
    advice = "epoch(x) gives a time in seconds" if node.type.kind in types.TIMES else ""
    raise ArgumentError(f"{node.type} values cannot be cast to {to}", advice)


def unified(name: str, nodes: Sequence[Tree]) -> list[Tree]:
    """Return nodes that can be compared or mixed. Exact numbers and times need no conversion."""
    return list(_converted(name, ["same"] * len(nodes), nodes))


def _fitting(name: str, nodes: Sequence[Tree]) -> list[tuple[Function, list[str]]]:
    def fits(word: str, node: Tree) -> bool:
        word = word.removesuffix("!")
        return node.type.kind in (*PARAMETERS.get(word, (word,)), "null", "unknown")

    overloads = [(each, each.parameters(len(nodes))) for each in FUNCTIONS.get(name, ())]
    return [(f, words) for f, words in overloads if words and all(map(fits, words, nodes))]


def _shown(name: str) -> str:
    return name if name.isidentifier() and name not in ("and", "or", "not") else f"`{name.upper()}`"


def _mismatch(name: str, nodes: Sequence[Tree]) -> ArgumentError:
    forms = []
    for function in FUNCTIONS[name]:
        words = function.takes.replace("!", "").replace("[", "").replace("]", " ...").split()
        forms.append(f"({', '.join(_SPELLED.get(word, word) for word in words)})")
    if name in ("and", "or", "case"):
        conditions = list(enumerate(nodes))[:-1:2] if name == "case" else enumerate(nodes)
        for at, node in conditions:
            if node.type not in (BOOL, NULL, UNKNOWN):
                message = f"this gives {node.type} values, not true or false"
                return ArgumentError(message, "compare it with something", at)
    given = shortened(", ".join(str(node.type) for node in nodes))
    advice = f"it takes {one_of(forms)}"
    if name == "+" and any(node.type == STRING for node in nodes):
        advice = "join strings with ||, or CAST them to numbers"
    elif any(node.type == types.MONTHS for node in nodes):
        advice = "months differ in length, so add them to a timestamp, or count in days"
    return ArgumentError(f"{_shown(name)} cannot take ({given})", advice)


def _literal(node: Tree, at: int) -> Any:
    if not isinstance(node, Constant) or node.value is None:
        raise ArgumentError("this argument must be a literal", "it is the same for all rows", at)
    return node.value.decode() if node.type == STRING else int(node.value)


def _result(
    function: Function,
    given: list[ValueType],
    constants: tuple[Any, ...],
    literal_at: list[int],
    vague: ValueType | None = None,
) -> ValueType:
    """Return a result's type. With `vague`, the type of some argument is only that."""
    if isinstance(function.gives, ValueType):
        return function.gives
    if vague and not constants:  # Constants are checked even so.
        return vague
    try:
        return function.gives(*given, *constants)
    except ValueError as error:
        message, advice = error.args
        raise ArgumentError(message, advice, literal_at[-1] if literal_at else None) from None


def _converted(name: str, words: list[str], nodes: Sequence[Tree]) -> tuple[Tree, ...]:
    """Return the arguments that are not constants, in the types that a kernel expects."""
    pairs = list(zip(words, nodes, strict=True))
    alike = [node for word, node in pairs if word in ("same", "item")]
    items = [nodes[0].type.item or nodes[0].type] if "item" in words else []
    # A string literal takes the type of what it is compared with.
    typed = items + [n.type for n in alike if not (isinstance(n, Constant) and n.type == STRING)]
    common = types.common_type(typed)
    if len(typed) < len(items + alike) and common and common.kind not in (*_FORMS, "binary"):
        common = types.common_type([common, STRING])
    if common is None or (alike and common.kind not in (*types.SCALARS, "null", "unknown")):
        kinds = list(dict.fromkeys(str(t) for t in items + [n.type for n in alike] if t != NULL))
        advice = "CAST one of them, or write a number without quotes" if "string" in kinds else ""
        if "integer" in kinds and {*types.INSTANTS} & {*kinds}:
            advice = "a date goes in quotes, as in '2024-01-31'"
        raise ArgumentError(f"{_shown(name)} cannot mix {' and '.join(kinds)} values", advice)
    floats = [node.type for word, node in pairs if word == "floating" and node.type.kind == "float"]
    targets = {"floating": types.number_type(*floats or [DOUBLE]), "double": DOUBLE}
    targets |= {"text": STRING, "bool": BOOL, "same": common, "item": common}
    return tuple(
        _coerced(node, targets.get(word), at)
        for at, (word, node) in enumerate(pairs)
        if not word.endswith("!")
    )


def _coerced(node: Tree, to: ValueType | None, at: int) -> Tree:
    if to is None or UNKNOWN in (to, node.type):
        return node
    if to.kind in types.EXACT and node.type.kind in types.EXACT:
        return node
    if not isinstance(node, Constant) or node.type != STRING or to == STRING or node.value is None:
        return Constant(to, None) if node == Constant(STRING, None) else cast(node, to)
    if to.kind == "binary":
        return Constant(to, node.value)
    # A date is compared with the whole of '2024-01-31 12:00', and no digit is lost to a unit.
    kind, text = "time" if to.kind == "time" else "timestamp", node.value.decode()
    if to.kind == "duration" or (value := literals.parsed(kind, text)) is None:
        raise ArgumentError(f"{shortened(text)!r} is not a {to}", _FORMS[to.kind], at)
    is_finer = to.kind == "date" and value % literals.SECONDS["day"]
    return Constant(types.TIMESTAMP if is_finer else to, value)


def _folded(call: Call) -> Tree:
    constants = [argument for argument in call.arguments if isinstance(argument, Constant)]
    if call.type == NULL:
        return Constant(NULL, None)
    if len(constants) < len(call.arguments) or call.type.kind in ("list", "unknown"):
        return call
    with np.errstate(all="ignore"):
        column, failed = call.compute({}, None)
    if failed is None:
        return Constant(call.type, values_of(column)[0])
    if call.function.name.startswith("cast") and constants[0].type == STRING:
        text = shortened(constants[0].value.decode())
        message = f"{text!r} cannot be read as {call.type.dtype.name.partition('[')[0]}"
        raise ArgumentError(message, _FORMS.get(call.type.kind, ""))
    raise ArgumentError("this can never be computed", "it overflows, or divides by 0")
