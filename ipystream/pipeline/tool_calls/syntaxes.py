"""How each family of models writes a call. The first row that matches is taken."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from ipystream.pipeline.tool_calls.arguments import (
    ARGUMENT_KEYS,
    IGNORED_KEYS,
    NAME_KEYS,
    TaggedArguments,
    XmlArguments,
    gemma_arguments,
    json_arguments,
    json_call,
    python_calls,
)
from ipystream.pipeline.tool_calls.scanner import CallScanner, Parsing
from ipystream.pipeline.tool_calls.wrappers import SPACE, WRAPPERS


class CallSyntax(NamedTuple):
    """One row of the table. In its patterns, `~` stands for optional white space."""

    head: str
    """What precedes the arguments. If it has the group `name`, the call is shown from here on."""
    read: Callable[[CallScanner], Parsing[None]]
    """Reads the arguments, or the whole call if the head has no name."""
    tail: str = ""
    wrappers: tuple[str, ...] = tuple(WRAPPERS)
    """The openers after which it counts."""
    starts: tuple[str, ...] = ()
    """How it starts, if it also counts with no wrapper."""


def spaced(pattern: str) -> str:
    return pattern.replace("~", SPACE)


_NAME = r"(?P<name>[^\W\d][\w.:/-]{0,200})"
_KEY = r"(?P<key>[^\"'<>\n]{1,200})"
_QUOTE = "[\"']"
_OBJECT_FOLLOWS = r"~(?=\{)"

_IGNORED = rf'"(?:{"|".join(IGNORED_KEYS)})"~:~(?:"[^"\n]{{0,200}}"|\d{{1,20}})~'
_LIST_START = r"(?:<\|plugin\|>~)?(?:```(?:json)?~)?(?:\[~)?"
_LIST_END = r"(?:~\])?"
_NAME_THEN_ARGUMENTS = (
    rf'{_LIST_START}\{{~(?:{_IGNORED},~){{0,3}}"(?:{"|".join(NAME_KEYS)})"~:~"{_NAME}"~,~'
    rf'(?:{_IGNORED},~){{0,3}}"(?:{"|".join(ARGUMENT_KEYS)})"~:{_OBJECT_FOLLOWS}'
)
_OBJECT_END = rf"~(?:,~{_IGNORED}){{0,3}}\}}{_LIST_END}"

_PREFIX = r"(?:｜DSML｜ ?|[a-z]{1,20}:)?"
_INVOKE = TaggedArguments(
    rf"<{_PREFIX}parameter name={_QUOTE}{_KEY}{_QUOTE}"
    r'(?: string="(?:(?P<string>true)|(?P<json>false))")? ?>',
    f"</{_PREFIX}parameter>",
    f"</{_PREFIX}invoke>",
)
_QWEN = TaggedArguments(rf"<parameter={_KEY}>\n?", r"\n?</parameter>", "</function>")
_MINICPM = XmlArguments(
    rf"<param name={_QUOTE}{_KEY}{_QUOTE} ?>(?P<cdata>{SPACE}<!\[CDATA\[)?",
    "</param>",
    f"(?:</arguments>{SPACE})?</function>",
)
_KIMI_K3 = TaggedArguments(
    rf'<\|open\|>argument key="{_KEY}"(?: type="(?:(?P<string>string)|(?P<json>\w{{1,20}}))")?'
    r"<\|sep\|>",
    r"<\|close\|>argument<\|sep\|>",
    r"<\|close\|>call<\|sep\|>",
)


def _keys_and_values(tag: str) -> CallSyntax:
    """A name, then pairs of key and value. `tag` gives a family's spelling of each tag's name."""
    call, separator, key, value = map(tag.format, ("tool_call", "tool_sep", "arg_key", "arg_value"))
    arguments = TaggedArguments(
        spaced(f"<{key}>{_KEY}</{key}>~<{value}>"), f"</{value}>", f"(?=</{call}>)"
    )
    head = f"{_NAME}(?:~<{separator}>)?(?=~(?:<{key}>|</{call}>))"
    return CallSyntax(head, arguments, wrappers=(f"<{call}>",))


SYNTAXES = (
    # Hermes, Qwen, Mistral, Llama 3, Cohere and most others: {"name": ..., "arguments": ...}
    CallSyntax(_NAME_THEN_ARGUMENTS, json_arguments, _OBJECT_END),
    # Apertus: {"NAME": {...}}
    CallSyntax(
        rf'{_LIST_START}\{{~"{_NAME}"~:{_OBJECT_FOLLOWS}',
        json_arguments,
        _OBJECT_END,
        wrappers=("<|tools_prefix|>",),
    ),
    CallSyntax(_LIST_START + _OBJECT_FOLLOWS, json_call, _LIST_END),
    # Qwen3-Coder, Seed-OSS, Nemotron 3
    CallSyntax(
        f"<function={_NAME}>(?=~(?:<parameter=|</function>))", _QWEN, starts=("<function=",)
    ),
    # Llama 3.1, Functionary
    CallSyntax(f"<function={_NAME}>{_OBJECT_FOLLOWS}", json_arguments, starts=("<function=",)),
    # Claude, DeepSeek's DSML, MiniMax-M2, Step 3
    CallSyntax(
        rf"(?:function<｜tool_sep｜>)?<{_PREFIX}invoke name={_QUOTE}{_NAME}{_QUOTE} ?>"
        rf"(?=~(?:<{_PREFIX}parameter |</{_PREFIX}invoke>))",
        _INVOKE,
        starts=("<invoke ", "<｜DSML｜invoke ", "<｜DSML｜ invoke "),
    ),
    # MiniCPM5
    CallSyntax(
        f"<function name={_QUOTE}{_NAME}{_QUOTE} ?>(?:~<arguments>)?(?=~(?:<param |</function>))",
        _MINICPM,
        starts=("<function name=",),
    ),
    _keys_and_values("{}"),  # GLM, Hunyuan 3's preview
    _keys_and_values("{}:opensource"),  # Hunyuan 3
    _keys_and_values("longcat_{}"),
    # DeepSeek V3 and R1
    CallSyntax(f"function<｜tool▁sep｜>{_NAME}~(?:```(?:json)?)?{_OBJECT_FOLLOWS}", json_arguments),
    # DeepSeek V3.1
    CallSyntax(f"{_NAME}<｜tool▁sep｜>{_OBJECT_FOLLOWS}", json_arguments),
    # Kimi K2
    CallSyntax(
        rf"(?:functions\.)?{_NAME}:\d{{1,9}}~<\|tool_call_argument_begin\|>{_OBJECT_FOLLOWS}",
        json_arguments,
    ),
    # Kimi K3
    CallSyntax(rf'<\|open\|>call tool="{_NAME}"(?: index="\d{{1,9}}")?<\|sep\|>', _KIMI_K3),
    # Mistral, from Small 3.2 on
    CallSyntax(
        rf"{_NAME}(?:\[CALL_ID\]\w{{1,200}})?(?:\[ARGS\]~)?(?=\{{)",
        json_arguments,
        wrappers=("[TOOL_CALLS]",),
    ),
    # Gemma 4, FunctionGemma
    CallSyntax(f"call:{_NAME}{_OBJECT_FOLLOWS}", gemma_arguments),
    # Llama 4, LFM2, Olmo 3: [NAME(key=value)]
    CallSyntax(r"(?=\[?~[\w.]{1,200}\(~(?:\w{1,200}~=|\)))", python_calls),
)
