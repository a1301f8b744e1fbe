"""Mermaid diagrams as SVG, drawn offline by merman.

A host's own renderer is not used, since it fetches the images that a diagram names.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate, chain
from typing import TYPE_CHECKING, NamedTuple

from ipystream.model.markup import escape
from ipystream.model.patterns import pattern

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

_MOST_CHARS = 10_000  # the renderer is native code, so its input is capped first
_MOST_WORDS_NAMED = 20
_MARGIN = 8
# merman estimates the width of text, and real fonts are about this much wider.
_TEXT_EXCESS = 1.15
_EDGE_LABEL_PADDING = 4
_OPTIONS = {
    "version": 2,
    "resources": {"profile": "constrained"},  # its limits on nesting and on layout work
    "svg": {"pipeline": "resvg-safe"},  # labels as SVG text, with no HTML inside
}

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
# In `A---oven`, Mermaid takes the "o" for the head of an arrow.
_NAME_AS_HEAD = pattern(r"(?<=[-=.][-=])[ox][a-z]\w*")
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


class _Diagram(NamedTuple):
    root: Element
    missing: list[str]
    is_quoted: bool


def draw_mermaid(source: str) -> str:
    """Return the SVG and any notes on it as HTML, or raise an error whose message can be shown."""
    if len(source) > _MOST_CHARS:
        raise ValueError(f"the diagram is longer than {_MOST_CHARS:,} characters")
    root, missing, is_quoted = _best_diagram(source)
    notes = ["Drawn after putting its labels in quotes."] if is_quoted else []
    if missing:
        words = ", ".join(missing[:_MOST_WORDS_NAMED]) + "…" * (len(missing) > _MOST_WORDS_NAMED)
        notes.append(f"In the source, but not in the drawing: {words}")
    return _as_picture(root) + "".join(f'<p class="ips-limit">{escape(n)}</p>' for n in notes)


def _best_diagram(source: str) -> _Diagram:
    """Draw the source as it is. If that fails or loses words, try once more with quoted labels."""

    def draw(text: str) -> _Diagram:
        root = _render(text)
        drawn = "".join(piece for each in root.iter("{*}text") for piece in each.itertext())
        return _Diagram(root, missing_words(source, drawn), text != source)

    try:
        diagram = draw(source)
    except ValueError:
        with suppress(ValueError):  # the first error is the one that fits the source
            return draw(with_quoted_labels(source))
        raise
    if diagram.missing:
        with suppress(ValueError):
            return min(diagram, draw(with_quoted_labels(source)), key=lambda d: len(d.missing))
    return diagram


def _render(source: str) -> Element:
    from lxml import etree

    try:
        import merman  # type: ignore[import-not-found, import-untyped, unused-ignore]
    except ImportError:
        raise ImportError('diagrams need pip install ".[mermaid]" in a clone') from None
    try:
        svg = merman.Merman().render_svg(source, json.dumps(_OPTIONS))
    except merman.MermanError as error:
        raise ValueError(getattr(error, "message", "the diagram is broken")) from error
    return etree.fromstring(svg.encode(), etree.XMLParser(resolve_entities=False, no_network=True))


def _as_picture(root: Element) -> str:
    """Give it its own size, and a white ground on which it reads in a dark theme too."""
    from lxml import etree

    labels = root.findall(".//{*}svg")
    for label in labels:
        _fit_label(label)
    if box := root.get("viewBox"):
        left, top, width, height = map(float, box.split())
        width, height = width + 2 * _MARGIN, height + 2 * _MARGIN
        scale = _TEXT_EXCESS if labels else 1  # which gives the labels their size back
        root.set("viewBox", f"{left - _MARGIN} {top - _MARGIN} {width} {height}")
        root.set("width", str(round(width * scale)))
        root.set("height", str(round(height * scale)))
    root.set("style", "background-color:white")
    return etree.tostring(root, encoding="unicode")


def _fit_label(label: Element) -> None:
    """Shrink a label's text to its box, never clip it, and hide the edge that runs behind it."""
    label.set("style", f"{label.get('style', '')};overflow:visible")
    is_on_edge = False
    for text in label.iterfind("{*}text"):
        style = text.get("style", "")
        if size := re.search(r"font-size:([\d.]+)px", style):
            text.set("style", f"{style};font-size:{float(size[1]) / _TEXT_EXCESS:.1f}px")
        is_on_edge |= "edgeLabel" in text.get("data-merman-source-classes", "").split()
    for ground in label.iterfind("{*}rect") if is_on_edge else ():
        ground.set("style", f"fill:white;stroke:white;stroke-width:{_EDGE_LABEL_PADDING};opacity:1")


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
    labels = [line[start:end] for line in lines for start, end in _label_spans(kind, line)]
    if kind in ("flowchart", "graph"):
        drawn_lines = (line for line in lines if not _UNDRAWN_LINE.match(line))
        labels += _NAME_AS_HEAD.findall("\n".join(drawn_lines))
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
    return renamed + ('\nend_["end"]' if is_unlabelled else "")
