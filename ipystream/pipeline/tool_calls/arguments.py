"""Reads a call's arguments, in each notation that models use, and hands them on as JSON text.

Most stream. `json_call` and `python_calls` cannot, because only their end shows what they are.
"""

from __future__ import annotations

import ast
import json
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ipystream.model.json_strings import JsonNesting
from ipystream.pipeline.controls import printable
from ipystream.pipeline.tool_calls.scanner import CallScanner, Parsing
from ipystream.pipeline.tool_calls.wrappers import CLOSER, SPACE

# A closer ends an object that lacks a bracket. So that a string can mention one, it ends a string
# only at the start of a line, which valid JSON cannot have there.
_OUTSIDE_STRING = rf'(?P<end>(?:```{SPACE})?{CLOSER}|\[TOOL_CALLS\])|["{{}}\[\]]'
_IN_STRING = rf'(?P<end>\n{CLOSER})|"'
_GEMMA_QUOTE = r'<\|"\|>|<escape>'
_GEMMA_TOKEN = (
    rf"(?P<end>{CLOSER})|(?P<quote>{_GEMMA_QUOTE})"
    rf'|[{{,]{SPACE}(?P<key>[\w.$-]{{1,200}}){SPACE}:|["{{}}\[\]]'
)
_MAY_BE_JSON = rf"{SPACE}(?:[\[{{]|[\w.+-]{{1,40}}{SPACE}<)"
_PYTHON_WORDS = {"True": "true", "False": "false"}
_XML_ENTITIES = {"lt": "<", "gt": ">", "amp": "&", "quot": '"', "apos": "'"}
NAME_KEYS = ("name", "tool_name")
ARGUMENT_KEYS = ("arguments", "parameters", "args", "input")
IGNORED_KEYS = ("id", "tool_call_id", "type")

_LONGEST_PYTHON = 100_000
_JSON_WORDS = {"true": True, "false": False, "null": None}

Call = tuple[str, str]
"""A name, and arguments as JSON text."""


def in_json_string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


def take_json(
    scanner: CallScanner, receive: Callable[[str], object], tokens: str = _OUTSIDE_STRING
) -> Parsing[None]:
    """Hand on one object as it was written. If it is broken, the JSON format repairs it later."""
    nesting = JsonNesting()

    def add(text: str) -> None:
        nesting.read(text)
        receive(text)

    while True:
        token = yield from scanner.take_until(_IN_STRING if nesting.in_string else tokens, add)
        if not token or token["end"]:
            return
        written = scanner.take_to(token.end())
        if token.lastgroup == "quote":
            yield from _stream_string(scanner, _GEMMA_QUOTE)
        else:
            add(f'{written[0]}"{token["key"]}":' if token.lastgroup == "key" else written)
        if nesting.depth <= 0:
            return


def json_arguments(scanner: CallScanner) -> Parsing[None]:
    yield from take_json(scanner, scanner.add_arguments)


def gemma_arguments(scanner: CallScanner) -> Parsing[None]:
    """As JSON, but keys are bare, and a string stands unescaped between two special tokens."""
    yield from take_json(scanner, scanner.add_arguments, _GEMMA_TOKEN)


def _stream_string(scanner: CallScanner, end: str) -> Parsing[bool]:
    """Return whether the string ended before the text did."""
    scanner.add_arguments('"')
    closer = yield from scanner.take_until(
        end, lambda text: scanner.add_arguments(in_json_string(text))
    )
    if closer:
        scanner.take_to(closer.end())
        scanner.add_arguments('"')
    return bool(closer)


@dataclass(eq=False, repr=False)
class TaggedArguments:
    """One element for each argument, whose value stands in it unescaped."""

    opener: str
    """Has the group `key`. The groups `string` and `json` match if it states the value's type."""
    closer: str
    call_closer: str

    def __call__(self, scanner: CallScanner) -> Parsing[None]:
        scanner.add_arguments("{")
        separator = ""
        while opener := (yield from scanner.take(SPACE + self.opener)):
            scanner.add_arguments(f'{separator}"{in_json_string(opener["key"])}": ')
            separator = ", "
            if not (yield from self._value(scanner, opener)):
                return
        # Without its closer the call may lack arguments, which an open object tells the reader.
        if (yield from scanner.take(f"{SPACE}(?:{self.call_closer}|(?={CLOSER}))")):
            scanner.add_arguments("}")

    def _value(self, scanner: CallScanner, opener: re.Match[str]) -> Parsing[bool]:
        """Return whether the value ended before the text did."""
        if opener.groupdict().get("string") or not (yield from scanner.peek(_MAY_BE_JSON)):
            return (yield from _stream_string(scanner, self._value_end))
        return (yield from self._whole_value(scanner, opener, str))

    @property
    def _value_end(self) -> str:
        """Where the closer is missing, a line that starts with the next tag ends the value."""
        return rf"{self.closer}|\n(?={self.opener}|{self.call_closer})"

    def _whole_value(
        self, scanner: CallScanner, opener: re.Match[str], unescape: Callable[[str], str]
    ) -> Parsing[bool]:
        pieces: list[str] = []
        closer = yield from scanner.take_until(self._value_end, pieces.append)
        text = unescape("".join(pieces))
        if closer:
            scanner.take_to(closer.end())
        value = _as_json(text, is_stated=bool(opener.groupdict().get("json")))
        scanner.add_arguments(value or f'"{in_json_string(text)}' + ('"' if closer else ""))
        return bool(closer)


class XmlArguments(TaggedArguments):
    """The same, but a value is escaped as in XML. The group `cdata` matches if it starts so."""

    def _value(self, scanner: CallScanner, opener: re.Match[str]) -> Parsing[bool]:
        if opener["cdata"]:
            return (yield from _stream_string(scanner, rf"\]\]>{SPACE}{self.closer}"))
        return (yield from self._whole_value(scanner, opener, _without_entities))


def _without_entities(text: str) -> str:
    return re.sub(r"&(\w+);", lambda entity: _XML_ENTITIES.get(entity[1], entity[0]), text)


def _as_json(text: str, *, is_stated: bool) -> str | None:
    """Without the tool's schema, a value is JSON if it reads as such and no digit would be lost."""
    text = _PYTHON_WORDS.get(text.strip(), text.strip())
    try:
        value = json.loads(text)
        written_back = json.dumps(value, allow_nan=False)
    except (ValueError, RecursionError):
        return None
    return text if is_stated or isinstance(value, list | dict) or written_back == text else None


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
