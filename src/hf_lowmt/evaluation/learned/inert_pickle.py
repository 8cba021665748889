"""Reading a pickle's opcodes as data. What it would import or call is only written down."""

import pickletools
from dataclasses import dataclass, field
from typing import Any

_LITERALS = {
    *("BININT", "BININT1", "BININT2", "INT", "LONG", "LONG1", "LONG4", "BINFLOAT", "NONE"),
    *("BINUNICODE", "SHORT_BINUNICODE", "BINSTRING", "SHORT_BINSTRING"),
    *("BINBYTES", "SHORT_BINBYTES"),
}
_TUPLE_SIZES = {"EMPTY_TUPLE": 0, "TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}


@dataclass(frozen=True)
class Name:
    """Stands for a class or a function."""

    dotted: str


@dataclass(eq=False, repr=False)
class Call:
    """Stands for what a call would give, such as a tensor or an OrderedDict."""

    name: str
    arguments: Any
    entries: dict[str, Any] = field(default_factory=dict)
    """Its items and attributes."""


def describe(pickled: bytes) -> Any:
    """Plain values, `Name`s and `Call`s. A dictionary keeps only its string keys.

    A damaged pickle raises ValueError, LookupError or TypeError.
    """
    stack: list[Any] = []
    marks: list[int] = []
    memo: dict[Any, Any] = {}

    def take(count: int) -> list[Any]:
        return [stack.pop() for _ in range(count)][::-1]

    def take_marked() -> list[Any]:
        return take(len(stack) - marks.pop())

    for opcode, argument, position in pickletools.genops(pickled):
        match opcode.name:
            case "PROTO" | "FRAME" | "STOP":
                pass
            case name if name in _LITERALS:
                stack.append(argument)
            case "NEWTRUE" | "NEWFALSE":
                stack.append(opcode.name == "NEWTRUE")
            case "MARK":
                marks.append(len(stack))
            case "BINPUT" | "LONG_BINPUT":
                memo[argument] = stack[-1]
            case "MEMOIZE":
                memo[len(memo)] = stack[-1]
            case "BINGET" | "LONG_BINGET":
                stack.append(memo[argument])
            case name if name in _TUPLE_SIZES:
                stack.append(tuple(take(_TUPLE_SIZES[name])))
            case "TUPLE" | "FROZENSET":
                stack.append(tuple(take_marked()))
            case "EMPTY_LIST" | "EMPTY_SET":
                stack.append([])
            case "EMPTY_DICT":
                stack.append({})
            case "APPEND" | "APPENDS" | "ADDITEMS":
                values = take(1) if opcode.name == "APPEND" else take_marked()
                if isinstance(stack[-1], list):
                    stack[-1].extend(values)
            case "SETITEM" | "SETITEMS":
                values = take(2) if opcode.name == "SETITEM" else take_marked()
                # Hashing other keys is unsafe: a deeply nested tuple overflows the C stack.
                pairs = zip(values[::2], values[1::2], strict=True)
                entries_of(stack[-1]).update(pair for pair in pairs if isinstance(pair[0], str))
            case "GLOBAL":
                stack.append(Name(str(argument).replace(" ", ".")))
            case "STACK_GLOBAL":
                stack.append(Name(".".join(take(2))))
            case "REDUCE" | "NEWOBJ":
                called, arguments = take(2)
                stack.append(Call(called.dotted if isinstance(called, Name) else "", arguments))
            case "BINPERSID":
                stack.append(Call("persistent_load", stack.pop()))
            case "BUILD":
                state = stack.pop()
                entries_of(stack[-1]).update(entries_of(state))
            case name:
                raise ValueError(f"torch.save writes no {name} opcode (byte {position})")
    return stack.pop()


def entries_of(value: object) -> dict[str, Any]:
    """Those of a dictionary of any class. Other values have none."""
    if isinstance(value, Call):
        return value.entries
    return value if isinstance(value, dict) else {}
