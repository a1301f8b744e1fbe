"""The labels in a Mermaid source: quotes them, and finds the words that a drawing has lost."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import accumulate, chain

from ipystream.model.patterns import pattern

_LONGEST_LABEL = 400

# What stands before the diagram's type: front matter, comments and directives.
_HEADER = pattern(r"\s*(?:---\n.*?\n---\s*)?(?:%%[^\n]*\s*)*(\w*)[^\n;]*", flags=re.DOTALL)
# These lines style a diagram or describe it, and draw no words.
_UNDRAWN_LINE = pattern(
    r"\s*(?:%%|::icon|(?:style|classDef|linkStyle|click|links?|callback|cssClass|rect|acc\w+)\b"
    r"(?!\s*[-=\[({]))"
)
_TAG = r"/?(?:br|b|i|u|s|em|strong|sub|sup|small|code|span|div|p|font|a|img)\b[^<>]*>"
_MARKUP = pattern(rf"<{_TAG}|[#&]\w+;|\\n|fa[bklrs]?:fa-[\w-]+|:::[\w-]+", flags=re.I)

# A flowchart's shapes. An opener that starts with another comes before it.
_SHAPES = [
    *[("(((", ")))"), ("((", "))"), ("([", "])"), ("[[", "]]"), ("[(", ")]"), ("{{", "}}")],
    *[(f"[{left}", f"{right}]") for left in "/\\" for right in "/\\"],
    *[("[", "]"), ("(", ")"), ("{", "}"), (">", "]")],
]
_LINK = r"[<ox]?(?:--|==|-\.|~~~)"
_AFTER_NODE = rf"(?=(?::::[\w-]+)?\s*(?:$|;|&|%%|{_LINK}))"
_NEXT_LABEL = pattern(
    r"(?<=[->=.ox])\s*\|(?P<piped>\".*?\"|[^|]+)\|"
    r"|(?<![-=.])(?:--|==|-\.)\s+(?P<amid>\S.{0,400}?)\s+(?:--[->ox]|==[=>ox]|\.-)"
    r"|@\{.*?\}"
    r"|(?<=\w) ?(?=[\[({>])"
)
_SUBGRAPH = pattern(r"\s*subgraph\s+(?:\w+\s*\[(.+)\]|(.*\S))\s*$")
_END_AS_NODE = pattern(r'"[^"\n]*"|^\s*end\s*;?\s*$|(?<![\w-])(end)(?!\w)', flags=re.M)
# A mind map's node with a shape. With a space before its bracket, it is plain words.
_SHAPED_IDEA = pattern(r"[\w-]*(?:\(\(|\)\)|\{\{|[\[()])(.*?)(?:\)\)|\(\(|\}\}|[\]()])")

# In the other types of diagram, what holds words to draw.
_QUOTED = r'"([^"]*)"'
_WORDS = {
    "sequenceDiagram": r"^[^:]*:(.*)|\bas\s(.*)",
    "stateDiagram": r"^[^:]*:(?!::)(.*)|" + _QUOTED,
    "classDiagram": r"^[^:]*:(?!::)(.*)|" + _QUOTED,
    "erDiagram": r"^[^:]*:(?!::)(.*)|" + _QUOTED,
    "timeline": r"^\s*(?:title|section)?(.*)",
    "journey": r"^\s*(?:title|section)(.*)|^([^:]*):",
    "gantt": r"^\s*(?:title|section)(.*)|^(?!\s*(?:\w+Format|todayMarker))([^:]*):",
}


def with_quoted_labels(source: str) -> str:
    """Return a flowchart or a mind map with every label in quotes. Other types stay as they are."""
    kind, header, lines = _split(source)
    if kind not in ("flowchart", "graph", "mindmap"):
        return source
    for number, line in enumerate(lines):
        for start, end in reversed(list(_label_spans(kind, line))):
            label = _quoted(line[start:end])
            is_bare = kind == "mindmap" and line[start:end] == line.strip()
            line = line[:start] + (f"idea{number}[{label}]" if is_bare else label) + line[end:]
        lines[number] = line
    body = "\n".join(lines)
    return header + (body if kind == "mindmap" else _without_end_as_node(body))


def missing_words(source: str, drawn: str) -> list[str]:
    """Return the words of the source's labels that are not in the drawn text."""
    kind, _, lines = _split(source)
    labels = (line[start:end] for line in lines for start, end in _label_spans(kind, line))
    words = (word for label in labels for word in re.findall(r"[^\W_]+", _MARKUP.sub(" ", label)))
    packed = "".join(drawn.split()).casefold()  # a label may wrap inside a word
    return [word for word in dict.fromkeys(words) if word.casefold() not in packed]


def _split(source: str) -> tuple[str, str, list[str]]:
    header = _HEADER.match(source)
    assert header
    return header[1], header[0], source[header.end() :].split("\n")


def _label_spans(kind: str, line: str) -> Iterator[tuple[int, int]]:
    if _UNDRAWN_LINE.match(line) or not line.strip():
        return
    if kind == "mindmap":
        start, end = len(line) - len(line.lstrip()), len(line.partition(":::")[0].rstrip())
        shaped = _SHAPED_IDEA.fullmatch(line, start, end)
        if start < end:
            yield shaped.span(1) if shaped else (start, end)
    elif kind not in ("flowchart", "graph"):
        for found in re.finditer(_WORDS.get(kind, _QUOTED), line):
            yield found.span(found.lastindex or 0)
    elif title := _SUBGRAPH.match(line):
        if title[1] or not title[2].isidentifier():  # a lone name is also the subgraph's id
            yield title.span(title.lastindex or 0)
    else:
        yield from _flowchart_spans(line)


def _flowchart_spans(line: str) -> Iterator[tuple[int, int]]:
    at = 0
    while found := _NEXT_LABEL.search(line, at):
        at = found.end()
        if found.lastgroup:
            yield found.span(found.lastgroup)
        elif node := _node_label(line, at):
            start, end, at = node
            yield start, end
        else:
            at += 1


def _node_label(line: str, at: int) -> tuple[int, int, int] | None:
    """Return where the label of the shape at `at` starts and ends, and where the shape ends.

    Of several readings, the first wins whose label is in quotes or has balanced brackets.
    """
    rest = line[at : at + _LONGEST_LABEL]
    readings = [
        (at + len(opener), at + end.start(), at + end.end())
        for opener, closer in _SHAPES
        if rest.startswith(opener)
        for end in re.finditer(re.escape(closer) + _AFTER_NODE, rest)
        if end.start() > len(opener)
    ]
    whole = (each for each in readings if _is_whole(line[each[0] : each[1]]))
    return next(chain(whole, readings), None)


def _is_whole(label: str) -> bool:
    if label.startswith('"'):
        return label.replace('\\"', "").count('"') % 2 == 0
    depths = list(accumulate((each in "([{") - (each in ")]}") for each in label))
    return min(depths) == depths[-1] == 0


def _quoted(label: str) -> str:
    """Mermaid reads a label as HTML, in which `#name;` stands for a character."""
    label = label.strip()
    if len(label) > 1 and label[0] == label[-1] == '"':
        label = label[1:-1]
    label = re.sub(rf"<(?!{_TAG})", "#lt;", label, flags=re.IGNORECASE)
    return '"' + re.sub(r'\\?"', "#quot;", label) + '"'


def _without_end_as_node(body: str) -> str:
    """`end` closes a subgraph, so a node of that name gets another, and keeps it as its label."""
    renamed = _END_AS_NODE.sub(lambda found: "end_" if found[1] else found[0], body)
    is_unlabelled = renamed != body and not re.search(r"\bend_ ?[\[({>]", renamed)
    return renamed + '\nend_["end"]' * is_unlabelled
