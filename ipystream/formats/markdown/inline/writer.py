"""Writes inline tokens as HTML. Whatever cannot be given its meaning is written as typed."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence

from markdown_it.token import Token

from ipystream.formats.markdown import addresses
from ipystream.formats.markdown.block.nodes import Ending
from ipystream.formats.markdown.block.tags import RawTag
from ipystream.formats.markdown.inline import data_images
from ipystream.formats.markdown.inline.rules import parse
from ipystream.formats.markdown.inline.scan import Scan, as_typed
from ipystream.formats.markdown.typeset import typeset
from ipystream.model.markup import escape, remark

_STYLES = {"em": "em", "strong": "strong", "s": "del"}
_VOID_TAGS = ("br", "img")


class InlineWriter:
    def __init__(self, scan: Scan, *, draft: bool) -> None:
        tokens = parse(scan)
        self._scan = scan
        self._options = scan.options
        self._tokens = tokens
        self._draft = draft
        self._closers: list[str] = []  # what ends each open element
        self._too_deep = False
        self._annotations = scan.annotations
        self._marks = deque(scan.annotations.marks(0, len(scan.text)) if scan.annotations else ())
        self._start = self._end = 0  # of the source of the token that is being written
        self._healed_from = len(tokens)  # closers at the very end may have been added by healing
        while self._healed_from and _shows_nothing(tokens[self._healed_from - 1]):
            self._healed_from -= 1
        self._paired = _pair_tags(scan, tokens, self._healed_from)

    def html(self) -> str:
        pieces, read = [], 0
        for index, token in enumerate(self._tokens):
            # Plain text has no map, and nor has the bracket that opens a link.
            length = len(token.content) + (token.type == "link_open")
            self._start, self._end = token.map or (read, read + length)
            read = max(read, self._end)  # markdown-it moves an odd "~" past the closer after it
            pieces.append(self._write(index, token))
            if self._marks and "</a>" not in self._closers:  # a mark is a link itself
                pieces.append(self._take_marks(read))
        pieces += reversed(self._closers)
        pieces.append(self._take_marks(len(self._scan.text)))
        if self._too_deep:
            pieces.append(remark("max_depth", self._options))
        return "".join(pieces)

    def _take_marks(self, end: int) -> str:
        html = ""
        while self._marks and self._marks[0][0] <= end:
            html += self._marks.popleft()[1].before
        return html

    def _write(self, index: int, token: Token) -> str:
        if token.type == "text":
            return self._text(token.content)
        if token.type == "softbreak":
            return "<br>\n" if self._scan.chat and self._breaks_line(index) else "\n"
        if token.nesting < 0:
            return self._closers.pop()
        if token.nesting > 0:
            return self._open(*self._ends(index, token))
        if token.type == "tag":
            return self._raw_tag(index, token)
        return self._atom(token)

    def _breaks_line(self, index: int) -> bool:
        """Say whether a line end needs a break: more text follows, and it has none already."""
        above = self._tokens[index - 1] if index else None
        if above and (above.tag == "br" or (above.type == "formula" and above.block)):
            return False
        return not self._scan.is_last or index + 1 < self._healed_from

    def _text(self, text: str) -> str:
        """Write source text, and the marks that stand inside it."""
        html, start = "", self._start
        while self._marks and self._marks[0][0] < start + len(text) and "</a>" not in self._closers:
            cut = max(self._marks[0][0] - start, 0)
            html += self._annotations.html(text[:cut], start) + self._take_marks(start + cut)
            text, start = text[cut:], start + cut
        return html + self._annotations.html(text, start)

    def _atom(self, token: Token) -> str:
        annotations, start, text = self._annotations, self._start, token.content
        match token.type:
            case "hardbreak":
                return "<br>\n"
            case "typed":
                return token.markup + annotations.html(text, start) + token.info
            case "code_inline":
                return f"<code>{self._code(token)}</code>"
            case "long_formula":  # the remark goes first, since later segments hold the rest
                note = remark("max_formula_chars", self._options)
                return f"{note} {as_typed(text, start, annotations)}"
            case "image":
                alt = "".join(_plain_text(token.children or ()))
                return self._image(str(token.attrs["src"]), alt, str(token.attrs.get("title", "")))
            case "formula":
                html = typeset(text, self._options, token.block, draft=self._draft)
            case "text_special" if text == token.markup:  # a backslash that escapes nothing
                return annotations.html(text, start)
            case "text_special":  # an escape or an entity
                html = escape(text)
            case _:
                html = token.markup
        return annotations.around(html, start, self._end)

    def _code(self, token: Token) -> str:
        code = data_images.restored(token.content, () if self._draft else self._scan.images)
        source = self._scan.text[self._start : self._end].replace("\n", " ")
        inside = source.find(code, len(token.markup))
        return escape(code) if inside < 0 else self._annotations.html(code, self._start + inside)

    def _open(self, start: str, end: str) -> str:
        self._closers.append(end)
        return start

    def _ends(self, index: int, token: Token) -> tuple[str, str]:
        """Return what to write before and after the content of an opening token."""
        if token.type == "link_open":
            return self._link_ends(token, is_empty=self._tokens[index + 1].type == "link_close")
        if token.type == "label_open":
            return "<a>", "</a>"
        if self._is_full():
            return token.markup, token.markup
        return f"<{_STYLES[token.tag]}>", f"</{_STYLES[token.tag]}>"

    def _link_ends(self, token: Token, *, is_empty: bool) -> tuple[str, str]:
        address, title = str(token.attrs["href"]), str(token.attrs.get("title", ""))
        if addresses.can_link(address, self._options):
            label = escape(address) if is_empty and self._scan.chat else ""
            return addresses.link_tag(address, title) + label, "</a>"
        if token.markup == "autolink":
            return ("&lt;", "&gt;") if self._scan.chat else ("<a>", "</a>")
        if is_empty:
            return "[]", escape(addresses.as_text(address, title).lstrip() or "()")
        return "", escape(addresses.as_text(address, title))

    def _raw_tag(self, index: int, token: Token) -> str:
        tag: RawTag = token.meta["tag"]
        value = tag.attributes.get
        if tag.name == "br":
            return "<br>"
        source = value("src", "") if tag.name == "img" else None
        if source and (
            data_images.is_data_address(source) or addresses.can_link(source, self._options)
        ):
            return self._image(source, value("alt", ""), value("title", ""))
        if index not in self._paired:
            return self._annotations.html(token.content, self._start)
        if tag.closing:
            return self._closers.pop()
        is_link = "href" in tag.attributes and addresses.can_link(value("href", ""), self._options)
        if self._is_full() or (tag.name == "a" and not is_link):
            return self._open(escape(token.content), escape(self._paired[index]))
        start = addresses.link_tag(value("href", "")) if tag.name == "a" else f"<{tag.name}>"
        return self._open(start, f"</{tag.name}>")

    def _image(self, address: str, alt: str, title: str) -> str:
        if data_images.is_data_address(address):
            if self._draft:  # it would be sent again with each frame
                return ""
            images, limit = self._scan.images, self._options.max_image_bytes
            return data_images.image(address, alt, images, limit)
        return addresses.image(address, alt, title, self._options, in_link="</a>" in self._closers)

    def _is_full(self) -> bool:
        is_full = len(self._closers) >= self._options.max_depth
        self._too_deep |= is_full
        return is_full


def _pair_tags(scan: Scan, tokens: Sequence[Token], healed_from: int) -> dict[int, str]:
    """Return the raw tags that nest properly, by index, each with its end tag as typed."""
    paired: dict[int, str] = {}
    levels: list[list[int]] = [[]]  # the open raw tags inside each open Markdown element
    for index, token in enumerate(tokens):
        if token.nesting > 0:
            levels.append([])
        elif token.nesting < 0:
            abandoned = levels.pop()
            if index >= healed_from:
                levels[-1] += abandoned
        elif token.type == "tag" and token.tag not in _VOID_TAGS:
            if not token.meta["tag"].closing:
                levels[-1].append(index)
            elif levels[-1] and tokens[levels[-1][-1]].tag == token.tag:
                paired[levels[-1].pop()] = paired[index] = token.content
    if scan.ending is not Ending.EXACT and levels[0]:
        scan.leave_open(tokens[levels[0][0]].meta["start"])
        paired.update((i, "") for i in levels[0] if _is_meant_as_tag(scan.text, tokens[i]))
    return paired


def _shows_nothing(token: Token) -> bool:
    return token.nesting < 0 or (token.type == "text" and not token.content)


def _is_meant_as_tag(text: str, token: Token) -> bool:
    """Tell a tag whose end is still to come from "the <b> tag" and from `Vec<U>`."""
    start, end = token.meta["start"], token.meta["tag"].end
    is_type = token.content[1].isupper() and text[start - 1 : start].isalnum()
    return not is_type and text[end : end + 1] not in tuple(" \n,.)")


def _plain_text(tokens: Sequence[Token]) -> Iterator[str]:
    for token in tokens:
        if token.children:
            yield from _plain_text(token.children)
        else:
            yield "\n" if token.type.endswith("break") else token.content
