"""Tells from a bounded look ahead where JSON or XML starts in an answer, and where it ends.

Each function returns `None` until it has seen enough. Its answer never changes when more text
follows, which is why chunking cannot change it.
"""

from __future__ import annotations

import re
from enum import Enum, auto
from typing import Literal

from ipystream.model.json_strings import STRING, STRING_BODY, JsonNesting
from ipystream.model.patterns import pattern

Kind = Literal["markdown", "json", "xml", "html"]

LOOK_AHEAD = 64
_XML_LOOK_AHEAD = 120
_MOST_CITATIONS = 4  # in a row, as in "[1][2] Smith"


class Unfinished(Exception):  # noqa: N818, as it is no error
    """More text must come before this can be decided."""


class Confidence(Enum):
    NO = auto()
    WEAK = auto()  # could be data, but reads as a part of a sentence: "[1, 2] are the roots"
    CLEAR = auto()


_PAGE_STARTS = ("<!doctype html", "<html>", "<html ", "<html\n")
# Amid prose, only the usual shapes of data count: a quoted key, or an array laid out in lines.
_JSON_AMID_PROSE = pattern(r"""[\[\s]*\{\s*(?:"[^"\n]*"|'[^'\n]*')\s*:|\[[ \t]*\n\s*["\[\d]""")
_MAY_BE_JSON = pattern(r"""[\[\s]*(?:\{\s*(?:"[^"\n]*"?\s*|'[^'\n]*'?\s*)?)?\Z""")
# And for XML a declaration, or an open element that has a quoted attribute, a child or a sibling.
_XML_AMID_PROSE = pattern(
    r"""<\?xml\s|<(?!(?:input|meta|link|form|button|label|select|video|audio|source)\b)
        [^\W\d][\w:.-]*(?:\s+[\w:.-]+=["']|>(?:[^<\n]*</[\w:.-]+>)?\s*<[^\W\d])""",
    flags=re.VERBOSE,
)
_MAY_BE_XML = pattern(
    r"""<(?:\?x?m?l?|[\w:.-]*(?:\s+[\w:.-]*=?|>\s*<?|>[^<\n]*(?:</?[\w:.-]*(?:>\s*<?)?)?)?)\Z"""
)
_LAID_OUT = pattern(r"(?:[\[{ ]+|<[^<>\n]*> *)\n")
_RECORDS = pattern(r"\[\s*\{")
_LONGEST_IN_SENTENCE = 200


def detect(head: str, *, ended: bool) -> Kind | None:
    """Name the kind of a text from its first visible character on."""
    if not head.startswith(("{", "[", "<")):
        return "markdown" if head or ended else None
    if head[0] != "<":
        return _kind("json", classify_json(head, 0, ended=ended))
    if is_html_page(head):
        return "html"
    if not ended and any(start.startswith(head[:LOOK_AHEAD].lower()) for start in _PAGE_STARTS):
        return None
    return _kind("xml", classify_xml(head, ended=ended))


def detect_amid_prose(head: str, *, ended: bool) -> Kind | None:
    """Name the kind of what starts on a line after some prose."""
    if not head.startswith(("{", "[", "<")):
        return "markdown"
    kind = detect(head, ended=ended)
    if kind not in ("json", "xml"):
        return kind
    usual = _JSON_AMID_PROSE if kind == "json" else _XML_AMID_PROSE
    partial = _MAY_BE_JSON if kind == "json" else _MAY_BE_XML
    window = head[:LOOK_AHEAD]
    if usual.match(window):
        return kind
    return None if partial.match(window) and len(window) < LOOK_AHEAD and not ended else "markdown"


def detect_after_colon(head: str, *, ended: bool, as_table: bool) -> Kind | None:
    """The same on the line of the prose, where a short value is a part of the sentence."""
    kind = detect_amid_prose(head, ended=ended)
    if kind not in ("json", "xml"):
        return kind and "markdown"
    line, newline, _ = head[:_LONGEST_IN_SENTENCE].partition("\n")
    is_long = len(line) == _LONGEST_IN_SENTENCE
    if is_long or _LAID_OUT.match(line + newline) or (as_table and _RECORDS.match(line)):
        return kind
    return "markdown" if newline or ended else None


def is_html_page(head: str) -> bool:
    return head[:LOOK_AHEAD].lower().startswith(_PAGE_STARTS)


def _kind(kind: Kind, confidence: Confidence | None) -> Kind | None:
    if confidence is None:
        return None
    return kind if confidence is Confidence.CLEAR else "markdown"


_OPEN_STRING = rf"""(?:"{STRING_BODY}|'[^'\n]*|[“‘][^”’\n]*)"""
_STRING = rf"""(?:{STRING}|'[^'\n]*'|[“‘][^”’\n]*[”’])"""
_LITERALS = ("true", "false", "null", "True", "False", "None", "NaN", "Infinity", "-Infinity")
_FIRST_MEMBER = pattern(
    rf"""\{{(?:\s*(?:{_STRING}\s*:|//|/\*)
        |[^\S\n]*\n\s*(?:\#|[\w$-]+\s*:)
        |\s*[\w$-]+\s*:\s*(?:["'“‘\[{{]|(?:[-\d.]+|{"|".join(_LITERALS)})\s*[,}}\n]))""",
    flags=re.VERBOSE,
)
_PART_OF_MEMBER = pattern(
    rf"\{{\s*(?:(?P<quoted>{_OPEN_STRING}\\?|{_STRING}\s*|)|/|[\w$-]+\s*(?::\s*[-\w.]*\s*)?)\Z"
)
_TOKEN = pattern(
    rf"""(?P<gap>[^\S\n]+|,)|(?P<line>\n)|(?P<string>{_STRING})|(?P<cut>{_OPEN_STRING}\\?\Z)
        |(?P<empty>\{{\s*\}})|(?P<object>\{{)|(?P<open>\[)|(?P<close>\])
        |(?P<comment>//|\#\s|/\*)|(?P<word>[-+.\w]+|.)""",
    flags=re.VERBOSE,
)
_NUMBER = pattern(r"-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?")


def classify_json(text: str, start: int, *, ended: bool) -> Confidence | None:
    """Classify the `{` or `[` at `start`."""
    window = text[start : start + LOOK_AHEAD]
    final = ended or len(window) == LOOK_AHEAD
    depth = values = 0
    items: list[str] = []
    for token in _TOKEN.finditer(window):
        kind = token.lastgroup
        if kind == "object":
            return _classify_object(window, token.start(), final)
        if kind in ("line", "comment") and items:
            return Confidence.CLEAR
        if items and not depth and kind not in ("gap", "open", "empty"):
            return _classify_in_sentence(items, token[0])
        if kind == "word" and not _is_scalar(token[0], whole=token.end() < len(window)):
            return Confidence.NO
        depth += (kind == "open") - (kind == "close")
        values += not depth and kind in ("close", "empty")
        if values > _MOST_CITATIONS:
            return Confidence.CLEAR
        if kind in ("string", "word", "empty") or (kind == "close" and not items):
            items.append(token[0])
    return Confidence.CLEAR if final else None


def _classify_object(window: str, start: int, final: bool) -> Confidence | None:
    if _FIRST_MEMBER.match(window, start):
        return Confidence.CLEAR
    part = _PART_OF_MEMBER.match(window, start)
    if part and not final:
        return None
    is_cut_member = part and (part["quoted"] is not None or ":" in part[0])
    return Confidence.CLEAR if is_cut_member else Confidence.NO


def _classify_in_sentence(items: list[str], following: str) -> Confidence:
    is_link = following == "("
    is_mark = len(items) == 1 and items[0][0] not in "\"'"  # "[1]", "[ ]"
    return Confidence.NO if is_link or is_mark else Confidence.WEAK


def _is_scalar(word: str, *, whole: bool) -> bool:
    if whole:
        return word in _LITERALS or bool(_NUMBER.fullmatch(word))
    starts_literal = any(literal.startswith(word) for literal in _LITERALS)
    return starts_literal or word in "/#" or bool(_NUMBER.fullmatch(word + "0"))


# Tags that lead an answer written in Markdown. <a> counts only with an address.
_HTML = """
    abbr b big blockquote br caption center cite code col colgroup dd del details div dl dt em
    figcaption figure font h1 h2 h3 h4 h5 h6 hr i iframe img ins kbd li mark ol p pre q s samp
    script small span strike strong style sub summary sup table tbody td tfoot th thead tr tt u ul
"""
_HTML_TAGS = frozenset(_HTML.split())
_NAME = r"[^\W\d][\w.-]*(?::[^\W\d][\w.-]*)?"
_MARKUP = pattern(
    rf"""(?P<prolog><\?xml|<!doctype|<!\[cdata\[)|(?P<comment><!--.*?-->|<\?.*?\?>)
        |<(?P<slash>/?)(?P<name>{_NAME})(?P<rest>\s[^<>=]*=|(?:\s[^<>=]*)?/?>)
        |(?P<cut><(?:[!?].*|/?(?:[^\W\d][\w.:-]*(?:\s[^<>]*|/)?)?)\Z)
        |(?P<text>\S)""",
    flags=re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
_MARKDOWN_MARKS = pattern(
    r"\*\*\S|`[^`]+`|(?<![\w*])\*\w[^*]*\*|\$[^\s$][^$]*(?<=\S)\$(?!\d)|"
    r"\\[(\[]|\\boxed|\]\(http|^(?:[-*]|#+|1\.) ",
    flags=re.MULTILINE,
)


def is_html(name: str, attributes: str) -> bool:
    """Say whether a start tag is more likely formatting than data."""
    if name.lower() == "a":
        return any(word in attributes.lower() for word in ("href", "name", "target"))
    return name.lower() in _HTML_TAGS and "xmlns" not in attributes


def classify_xml(text: str, *, ended: bool) -> Confidence | None:
    """Classify a text that starts with `<`."""
    window = text[:_XML_LOOK_AHEAD]
    final = ended or len(window) == _XML_LOOK_AHEAD
    position, in_html = 0, False
    while token := _MARKUP.search(window, position):
        position = token.end()
        if token["prolog"]:
            return Confidence.CLEAR
        if token["text"] or token["slash"]:
            return Confidence.NO
        # <summary> is HTML only inside <details>.
        if token["name"] == "summary" and not in_html:
            return _classify_element(window, token, final)
        if token["name"] and not is_html(token["name"], token["rest"]):
            return Confidence.CLEAR if in_html else _classify_element(window, token, final)
        in_html |= bool(token["name"])
        if token["cut"]:
            break
        if token["name"] and token["rest"].endswith("="):
            position = window.find(">", position) + 1 or len(window)
    return Confidence.NO if final else None


def _classify_element(window: str, start: re.Match[str], final: bool) -> Confidence | None:
    """Tell a document from a tag that only wraps prose, or that a sentence starts with."""
    if start["rest"].endswith(("=", "/>")):
        return Confidence.CLEAR
    has_text = False
    for token in _MARKUP.finditer(window, start.end()):
        if token["cut"]:
            break
        if token["slash"] and token["name"].lower() == start["name"].lower():
            content = window[start.end() : token.start()]
            return _classify_after_element(content, window[token.end() :], final)
        if token["text"]:
            has_text = True
        elif not has_text or (token["slash"] and not is_html(token["name"], "href")):
            return Confidence.CLEAR
    if not final:
        return None
    return Confidence.NO if has_text else Confidence.CLEAR


def _classify_after_element(content: str, rest: str, final: bool) -> Confidence | None:
    if _MARKDOWN_MARKS.search(content):  # it only wraps an answer, unless it has siblings
        following = rest.lstrip()[:1]
        if not following and not final:
            return None
        return Confidence.CLEAR if following == "<" else Confidence.NO
    following = rest.lstrip(" \t\xa0")[:1]
    if not following and not final:
        return None
    return Confidence.CLEAR if following in ("", "\n", "<") else Confidence.WEAK


_LONGEST_SIMPLE_ELEMENT = 2_000
_DOCUMENT = pattern(
    rf"""(?<![\w`])(?:<\?xml\s|<(?P<name>[^\W\d][\w:.-]{{0,100}})(?P<rest>\s[^<>=]{{1,100}}=[^<>]*)?>
        (?:(?=\s{{0,100}}<[\w!]|[^<]{{0,{_LONGEST_SIMPLE_ELEMENT}}}</(?P=name)>)|(?P<bare>)))""",
    flags=re.VERBOSE,
)


def xml_start(text: str, start: int, end: int) -> int | None:
    """Return the first tag in prose that has its closer, a child, or a line to itself."""
    bracket = text.find("<", start, end)
    while bracket >= 0:
        tag = _DOCUMENT.match(text, bracket)
        if tag and not (tag["name"] and is_html(tag["name"], tag["rest"] or "")):
            stands_alone = text[bracket - 1] == "\n" == text[tag.end() : tag.end() + 1]
            if tag["bare"] is None or stands_alone or not text[: min(bracket, 100)].strip():
                return bracket
        bracket = text.find("<", bracket + 1, end)
    return None


_PADDING = " " * 200  # further than the XML parser looks ahead
_ENDS_STRING = pattern(r'"[ \t]*[,}\]][\s,}\]]*\Z')


class Extent:
    """Follows JSON, XML or a web page amid prose, line by line so that chunks do not matter.

    It ends when it closes. JSON or XML that never does ends at a new paragraph of prose.
    """

    def __init__(self, kind: str) -> None:
        self._kind = kind
        self._line: list[str] = []
        self._nesting = JsonNesting()
        self._is_open, self._in_text, self._after_blank = True, kind == "html", False
        if kind == "xml":
            from ipystream.formats.xml.listener import XmlListener
            from ipystream.formats.xml.parser import XmlParser

            self._parser = XmlParser(XmlListener())

    def add(self, text: str) -> None:
        self._line.append(text)
        if not text.endswith("\n"):
            return
        line, self._line = "".join(self._line), []
        self._after_blank = line.isspace()
        if self._kind == "json":
            self._nesting.read(line)
            self._nesting.in_string &= not _ENDS_STRING.search(line[-100:])  # after a stray quote
            self._is_open, self._in_text = self._nesting.depth > 0, self._nesting.in_string
        elif self._kind == "xml":
            # The parser may be waiting to see what follows. A blank line settles that.
            self._parser.feed(line + _PADDING if self._after_blank and self._in_text else line)
            self._is_open = self._parser.is_open or self._parser.too_deep
            self._in_text = self._parser.in_text or self._parser.too_deep
        else:
            self._is_open &= "</html>" not in line.lower()

    def may_end(self, first: str) -> bool:
        """Say whether it may end before a line that starts with the character `first`."""
        is_paragraph = self._after_blank and (first.isalpha() or first in "#*`")
        return not self._is_open or (is_paragraph and not self._in_text)
