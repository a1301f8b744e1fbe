"""What a function's code says, and which names it reads, in terms that outlast a kernel.

Bytecode differs between Pythons, so the code is taken from its syntax tree. That has no comments,
layout or line numbers. Bytecode stands in where there is no source, or the file was edited since.
"""

from __future__ import annotations

import ast
import dis
import linecache
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from types import CodeType
from typing import NamedTuple

_CREDENTIAL = re.compile(
    r"(?:.*[_-])?(?:api[_-]?(?:key|token)|(?:access|auth|ad|hf|session)_token"
    r"|(?:secret|access)_key(?:_id)?)|(?-i:(?:Proxy-)?Authorization)",
    re.IGNORECASE,
)
_LOADS = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF")
_OPERAND = r"LOAD_(?:CONST|SMALL_INT|FAST|FAST_CHECK|FAST_BORROW):\S* "
# The instructions after a name's own that only add to its value, as a counter or a log does.
_ONLY_ADDS = re.compile(
    r"LOAD_(?:METHOD|ATTR):(?:append|extend|add|update) "
    rf"|{_OPERAND}(?:STORE_SUBSCR|DUP_TOP_TWO|COPY:2 COPY:2)"
    rf"|{_OPERAND}(?:INPLACE_ADD:|BINARY_OP:\+=) STORE_(?:GLOBAL|DEREF):\$"
)


class FunctionCode(NamedTuple):
    text: str
    read: frozenset[str]
    """The variables outside the function whose values it uses."""
    added_to: frozenset[str]
    """Those that it only adds to."""
    words: frozenset[str]
    """Its attribute names and strings, which say what it takes from a module or the environment."""


def is_credential(name: object, value: object) -> bool:
    """A key is no part of a request, and is known by its name. A flag or a dict is no key."""
    return bool(_CREDENTIAL.fullmatch(str(name))) and not isinstance(value, bool | dict)


def function_code(code: CodeType) -> FunctionCode:
    read: set[str] = set()
    added_to: set[str] = set()
    words: set[str] = set()
    for each in _nested(code):
        words.update(each.co_names, (text for text in each.co_consts if isinstance(text, str)))
        steps = [step for step in dis.get_instructions(each) if step.opname != "EXTENDED_ARG"]
        for index, step in enumerate(steps):
            if step.opname in _LOADS:
                next_steps = steps[index + 1 : index + 4]
                following = "".join(_spelt(later, step.argval) for later in next_steps)
                (added_to if _ONLY_ADDS.match(following) else read).add(step.argval)
    if node := _node_of(code):
        used: set[str] = set()
        text = _dump(node, used)
        read -= {each.id for each in ast.walk(node) if isinstance(each, ast.Name)} - used
    else:
        text = repr(_compiled_form(code))
    return FunctionCode(text, frozenset(read), frozenset(added_to - read), frozenset(words))


def _spelt(step: dis.Instruction, loaded_name: str) -> str:
    if step.opname.startswith("STORE_") and step.argval == loaded_name:
        return f"{step.opname}:$ "
    shown = step.argrepr if step.opname == "BINARY_OP" else step.argval
    return f"{step.opname}:{''.join(str('' if shown is None else shown).split())} "


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _compiled_form(value: object) -> object:
    if isinstance(value, CodeType):
        constants = [_compiled_form(each) for each in value.co_consts]
        return value.co_code, value.co_names, value.co_varnames, value.co_freevars, constants
    return sorted(map(repr, value)) if isinstance(value, frozenset) else repr(value)


def _node_of(code: CodeType) -> ast.AST | None:
    """Return the function's syntax tree, if its source still compiles to this very code."""
    linecache.checkcache(code.co_filename)
    with suppress(SyntaxError, ValueError):
        for statement in (tree := _parsed("".join(linecache.getlines(code.co_filename)))).body:
            nodes = [node for node in ast.walk(statement) if _may_be(node, code)]
            # A notebook compiles one statement at a time, and that can give other bytecode.
            units = ast.Module([statement], []), tree
            if len(nodes) == 1 and any(_compiles_to(unit, code) for unit in units):
                return nodes[0]
    return None


@lru_cache(maxsize=8)
def _parsed(source: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the user has seen them once already
        return ast.parse(source)


def _may_be(node: ast.AST, code: CodeType) -> bool:
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        first_line = min(each.lineno for each in [node, *node.decorator_list])
        return (node.name, first_line) == (code.co_name, code.co_firstlineno)
    if not isinstance(node, ast.Lambda):
        return False
    # Columns tell apart the lambdas of one line. Python 3.10 has none.
    positions: Iterable[tuple[int, ...]] = getattr(code, "co_positions", tuple)()
    starts = [(line, column) for line, _, column, end in positions if end]
    body = node.body
    is_there = not starts or any(start == (body.lineno, body.col_offset) for start in starts)
    return (code.co_name, code.co_firstlineno) == ("<lambda>", node.lineno) and is_there


def _compiles_to(tree: ast.Module, code: CodeType) -> bool:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        module = compile(tree, "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    alike = (each for each in _nested(module) if each.co_firstlineno == code.co_firstlineno)
    return _compiled_form(code) in map(_compiled_form, alike)


def _is_key(name: object, node: ast.expr) -> bool:
    return is_credential(name, getattr(node, "value", None)) and not isinstance(node, ast.Dict)


def _dump(node: object, names: set[str]) -> str:
    """As `ast.dump`, without the empty fields that each Python adds, and without credentials.

    `names` gains the variables that are in what is kept.
    """
    match node:
        case ast.keyword(str(name), value) | ast.Assign(
            [ast.Name(name)], ast.Constant() as value
        ) if _is_key(name, value):
            return name
        case ast.Dict(keys, values):
            pairs = zip(keys, values, strict=True)
            entries = [[k, v] for k, v in pairs if not _is_key(getattr(k, "value", ""), v)]
            return f"Dict{_dump(entries, names)}"
        case ast.Constant(value):
            return ascii(value)
        case ast.JoinedStr(values):
            kept = [each for each in values if getattr(each, "value", None) != ""]
            return f"f{_dump(kept, names)}"
        case ast.AST():
            names.update([node.id] if isinstance(node, ast.Name) else ())
            fields = (field for field in ast.iter_fields(node) if field[1] not in (None, []))
            return f"{type(node).__name__}({','.join(f'{n}={_dump(v, names)}' for n, v in fields)})"
        case list():
            return f"[{','.join(_dump(each, names) for each in node)}]"
    return ascii(node)
