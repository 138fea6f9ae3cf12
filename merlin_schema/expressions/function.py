"""What a function of the language is made of, and the table of them all."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from merlin_schema.expressions.ranges import RangeRule, within
from merlin_schema.expressions.types import INSTANTS, NUMBERS, SCALARS, TEXTS, ValueType

Kernel = TypeVar("Kernel", bound=Callable[..., Any])
# The words of a signature, besides the kinds of type, with the kinds that each accepts.
PARAMETERS = {
    "exact": ("integer", "decimal"),
    "floating": NUMBERS,  # These become floats of one width.
    "double": NUMBERS,  # These become float64.
    "instant": INSTANTS,
    "bytes": TEXTS,
    "text": ("string", "integer", "bool", "date"),  # These become strings.
    "same": SCALARS,  # These get a type in common.
    "item": SCALARS,  # It is compared with the items of the first argument.
    "any": (*SCALARS, "list", "struct", "months", "other"),
}


@dataclass(frozen=True, eq=False)
class Function:
    """One overload of a function or an operator.

    Attributes:
        takes: A word for each parameter. Those in brackets repeat, as in `[bool same] same`.
            One that ends in `!` must be a literal, and is one of the call's constants.
        gives: The result's type, or a function from the arguments' types and the constants to
            it. That raises `ValueError(message, help)` for a bad constant.
        kernel: Computes it, from the result's type, the other arguments' columns and the
            constants. It gives a column, or `Computed` if rows may fail.
        range: Gives the range of its result.
        sees_nulls: The kernel takes and gives `Computed`. Otherwise a null argument makes the
            result null, and a failed one makes it fail.
        on_host: The kernel cannot run on a device.
    """

    name: str
    takes: str
    gives: ValueType | Callable[..., ValueType]
    kernel: Callable[..., Any]
    range: RangeRule
    sees_nulls: bool = False
    on_host: bool = False

    def __reduce__(self) -> tuple[Any, ...]:
        return overload, (self.name, self.takes)

    def __repr__(self) -> str:
        return f"{self.name}({self.takes})"

    def parameters(self, count: int) -> list[str] | None:
        """Return the word for each of `count` arguments, or None if it does not take that many."""
        before, _, rest = self.takes.partition("[")
        repeated, _, after = rest.partition("]")
        fixed = len(before.split() + after.split())
        times = max((count - fixed) // len(repeated.split() or "-"), 1)
        words = before.split() + repeated.split() * times + after.split()
        return words if len(words) == count else None


FUNCTIONS: dict[str, list[Function]] = {}
LOWERINGS: dict[Function, Callable[..., Any]] = {}
_ANYTHING = within()


def overload(name: str, takes: str) -> Function:
    """Return a function by its name and signature."""
    return next(each for each in FUNCTIONS[name] if each.takes == takes)


def function(
    name: str,
    takes: str,
    gives: ValueType | Callable[..., ValueType],
    range: RangeRule = _ANYTHING,
    **traits: bool,
) -> Callable[[Kernel], Kernel]:
    """Return a decorator that adds a kernel to the language. The first overload to fit is used."""

    def add(kernel: Kernel) -> Kernel:
        FUNCTIONS.setdefault(name, []).append(Function(name, takes, gives, kernel, range, **traits))
        return kernel

    return add


def first_type(first: ValueType, *_: Any) -> ValueType:
    """Return the type of the first argument, as the `gives` of a function."""
    return first


def lowers(names: str, *takes: str) -> Callable[[Kernel], Kernel]:
    """Return a decorator that says how ONNX computes functions, whose names commas separate.

    It applies to the overloads in `takes`, or else to all that are there and have no lowering yet.
    A lowering is called as the kernel is, but takes and gives `Symbol`s.
    """

    def add(lowering: Kernel) -> Kernel:
        for each in (each for name in names.split(", ") for each in FUNCTIONS[name]):
            if each.takes in takes or not takes:
                LOWERINGS.setdefault(each, lowering)
        return lowering

    return add


def not_in_onnx(names: str, advice: str, *takes: str) -> None:
    """Say that standard ONNX cannot compute some functions, and what to do instead."""

    def refuse(*_: Any) -> None:
        raise NotImplementedError(advice)

    lowers(names, *takes)(refuse)
