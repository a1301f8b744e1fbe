"""Reads calls that cannot stream, because only their end shows what they are."""

from __future__ import annotations

import ast
import json
import warnings
from collections.abc import Callable
from typing import Any

from ipystream.pipeline.controls import printable
from ipystream.pipeline.tool_calls.arguments import take_json
from ipystream.pipeline.tool_calls.scanner import CallScanner, Parsing
from ipystream.pipeline.tool_calls.wrappers import CLOSER

NAME_KEYS = ("name", "tool_name")
ARGUMENT_KEYS = ("arguments", "parameters", "args", "input")
IGNORED_KEYS = ("id", "tool_call_id", "type")

_LONGEST_PYTHON = 100_000
_JSON_WORDS = {"true": True, "false": False, "null": None}

Call = tuple[str, str]
"""A name, and arguments as JSON text."""


def json_call(scanner: CallScanner) -> Parsing[None]:
    """An object with its keys in any order, in JSON or as Python would print it."""
    pieces: list[str] = []
    yield from take_json(scanner, pieces.append)
    _emit(scanner, _read_object, "".join(pieces))


def python_calls(scanner: CallScanner) -> Parsing[None]:
    """Calls with literal keyword arguments, in a list or one on each line. Nothing is run."""
    pieces: list[str] = []
    yield from scanner.take_until(CLOSER, pieces.append)
    _emit(scanner, _read_python, "".join(pieces))


def _emit(scanner: CallScanner, read: Callable[[str], list[Call]], text: str) -> None:
    try:
        calls = read(text)
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return  # what is no call stays in the answer
    for name, arguments in calls:
        # An escape that has been undone may have held a control character.
        scanner.start_call(printable(name))
        scanner.add_arguments(printable(arguments))


def _read_object(text: str) -> list[Call]:
    try:
        value = json.loads(text, strict=False)
    except ValueError:
        value = ast.literal_eval(_parse_python(text, "eval"))
    fields = _fields(value)
    if fields.keys() == {"function"}:  # as in OpenAI's API
        fields = _fields(fields["function"])
    name = next((fields.pop(key) for key in NAME_KEYS if key in fields), None)
    arguments = next((fields.pop(key) for key in ARGUMENT_KEYS if key in fields), None)
    if fields or not name or not isinstance(name, str):
        raise ValueError("not a name with arguments")
    if isinstance(arguments, str) and arguments.lstrip().startswith("{"):
        return [(name, arguments)]
    return [(name, json.dumps({} if arguments is None else arguments, ensure_ascii=False))]


def _fields(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise TypeError("not an object")
    return {key: field for key, field in value.items() if key not in IGNORED_KEYS}


def _read_python(text: str) -> list[Call]:
    nodes: list[ast.expr] = []
    for statement in _parse_python(text.strip(), "exec").body:
        if not isinstance(statement, ast.Expr):
            raise TypeError("not an expression")
        value = statement.value
        nodes += value.elts if isinstance(value, ast.List | ast.Tuple) else [value]
    return list(map(_python_call, nodes))


def _python_call(node: ast.expr) -> Call:
    if not isinstance(node, ast.Call) or node.args or not all(each.arg for each in node.keywords):
        raise ValueError("not a call with keyword arguments")
    name = ast.unparse(node.func).removesuffix(".call")  # Llama 3 writes brave_search.call(...)
    if not all(word.isidentifier() for word in name.split(".")):
        raise ValueError("not a name")
    words = _JsonWordsAsConstants()
    arguments = {each.arg: ast.literal_eval(words.visit(each.value)) for each in node.keywords}
    if len(arguments) < len(node.keywords):
        raise ValueError("an argument is given twice")
    return name, json.dumps(arguments, ensure_ascii=False)


class _JsonWordsAsConstants(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(_JSON_WORDS[node.id]) if node.id in _JSON_WORDS else node


def _parse_python(text: str, mode: str) -> Any:
    if len(text) > _LONGEST_PYTHON:
        raise ValueError("too long for Python's parser, which can crash on huge input")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # an escape such as "\d" is no concern of the user's
        return ast.parse(text, mode=mode)
