"""The lines inside code blocks, and the fences that models misplace or nest.

A fence in a diff, in an edit or in a longer fence may be a part of the code, or its end. Such a
line is deferred until a later one tells which.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from ipystream.formats.fences import PLAIN_LABELS, content_of, language_of
from ipystream.formats.markdown.block import lists
from ipystream.formats.markdown.block.line import Line
from ipystream.formats.markdown.block.looks import (
    DIFF_SIGNS,
    EDIT_DIVIDER,
    EDIT_END,
    EDIT_START,
    OPENING_WORDS,
    Deferred,
    Look,
    look_of,
)
from ipystream.formats.markdown.block.nodes import Fence, IndentedCode, Item, List
from ipystream.formats.markdown.drawing.highlight import find_lexer
from ipystream.model.patterns import pattern

if TYPE_CHECKING:
    from ipystream.formats.markdown.block.parser import BlockParser

OPENER = pattern(r"(`{3,}(?=[^`]*$)|~{3,})[ \t]*(.*)")
_LATE_OPENER = pattern(r"(?<!`)(`{3,})([A-Za-z][\w+#-]{0,19}|(?<=:```)|(?<=: ```))[ \t]*$")
_MARKDOWN = ("markdown", "md")
_DIFFS = ("diff", "patch", "udiff")
_SHELLS = ("sh", "bash", "zsh", "shell")  # in these, one word is a whole program
_COMMANDS = ("docker", "make")  # with more words on their line, these are code and no language
# How much text may wait behind a doubtful closer: in an edit, and in a longer fence.
_EDIT_WAIT, _SHORT_WAIT = 4_000, 400
_LANGUAGE = pattern(r"\{\.?[A-Za-z][^ \t:]*(?!\S)|[\w+#.:/,-]+(?![^ \t{\[<])")
# What site generators read after the language: settings, line numbers, a flag or a file's name.
_OPTIONS = pattern(
    r"""(?:[ \t,]*(?:
      [\w-]+=(?:"[^"]*"|'[^']*'|\{[^{}]*\}|TRUE|FALSE|true|false) | (?:title|file(?:name)?)=\S+
    | \{[^{}:]*\} | \[[\w./-]+\] | [\w/-]*\.\w+ | [\w-]*\} | (?:show)?[lL]ine[\w-]+
    )(?![^ \t,]))*[ \t]*""",
    flags=re.VERBOSE,
)
_COMMENT = pattern(r"\s*(?:#|//|--|\*)")
_ENDS_CODE = pattern(r"(?:[\w\"'.;)\]}>]|[;)\]}>] )$")
_PROSE_AFTER_CLOSER = pattern(r"[ \t]+(?=[^\s`]+ [^\s`]|[^\s`]+[.:!]$)|(?=[A-Z][a-z]+,? \S)")


def late_opener(text: str) -> re.Match[str] | None:
    """Return the fence that ends a line of text, unless it closes a span of code."""
    return _LATE_OPENER.search(text) if text.count("```") == 1 else None


def open_fence(parser: BlockParser, marker: str, info: str, indent: int) -> None:
    from markdown_it.common.utils import unescapeAll

    language, code = _split_info(parser, info) if parser.chat else (re.split("[ \t]", info)[0], "")
    fence = Fence(marker=marker, indent=indent, language=unescapeAll(language))
    is_first = not (parser.blocks_opened or parser.wrapper)
    if parser.chat and is_first and fence.language.lower() in _MARKDOWN and not code:
        parser.wrapper = marker
        return
    # A bare fence ends the wrapper, or code whose opener was forgotten, unless code follows it.
    ends_wrapper = bool(parser.wrapper) and marker.startswith(parser.wrapper)
    fence.may_be_closer = not info and (ends_wrapper or parser.follows_code)
    fence.is_diff = parser.chat and language_of(language) in _DIFFS
    parser.open(fence)
    parser.note_direction("code")
    if code:
        fence.add(parser.locate(code + parser.line_end))
    if ends_wrapper and not info and parser.wrapper != "```":  # chosen to differ from inner fences
        parser.wrapper, parser.leaf = "", None


def holds(parser: BlockParser, fence: Fence, line: Line) -> bool:
    """Say whether a line is in the open fence. Models outdent code from the item that it is in."""
    unmatched = parser.containers[parser.matched :]
    if not (unmatched and parser.chat and all(isinstance(node, List | Item) for node in unmatched)):
        return not unmatched
    if fence.outdent is None and not _is_bare(fence.marker, line.body):
        if lists.marker(line, chat=True) or fence.after_blank or line.body.startswith(fence.marker):
            return False  # its closer was forgotten
        if not fence.count:
            fence.outdent = Line(line.source).indent
    parser.matched = len(parser.containers)
    return True


def read_inside(parser: BlockParser, fence: Fence, line: Line, look: Look | None) -> str:
    """Take a line, and return what of it follows the fence. `look` is a deferred line's verdict."""
    if fence.may_be_closer and (not line.body or look is Look.PROSE):
        parser.wrapper, parser.leaf = "", None
        return line.rest
    if fence.may_be_closer and look is None and not line.body.startswith(fence.marker):
        parser.deferred = Deferred((line.source,))
        return ""
    fence.may_be_closer, fence.after_blank = False, not line.body
    if line.body.startswith(fence.marker[:3]):
        is_doubtful = parser.chat and _is_doubtful(fence, line)
        if is_doubtful and look is None:
            parser.deferred = Deferred((line.source,))
            return ""
        is_closer = not (is_doubtful or fence.in_edit) and _closes(parser, fence, line)
        if is_closer or (is_doubtful and look is Look.PROSE):
            parser.close_leaf()
            return ""
    if parser.chat:
        _note_line(fence, line)
    if line.body:
        fence.after_lead_in = line.body.rstrip(" *").endswith(":")
    is_lenient = parser.chat and not fence.in_edit and fence.language.lower() not in _MARKDOWN
    is_marked = (
        is_lenient
        and line.indent < fence.indent + (1 if fence.is_diff else 4)
        and line.body.startswith(fence.marker)
    )
    if is_marked and (prose := _PROSE_AFTER_CLOSER.match(line.body, len(fence.marker))):
        parser.close_leaf()
        return line.body[prose.end() :]
    if fence.outdent is not None:
        line = Line(line.source)
    line.dedent(fence.indent if fence.outdent is None else fence.outdent)
    text, has_closer = line.rest, is_lenient and "`" in line.body
    code = _before_closer(fence, text, whole=bool(parser.line_end)) if has_closer else None
    kept = text if code is None else code
    fence.add(parser.locate(kept + parser.line_end, len(text) - len(kept)))
    if code is not None and parser.line_end:
        parser.close_leaf()
    return ""


def verdict(fence: Fence, deferred: Deferred, line: Line) -> Look | None:
    """Return PROSE if a doubtful fence ended the code, CODE if not, or None if that is unclear."""
    waiting = sum(map(len, deferred.lines)) + len(deferred.lines)
    if fence.in_edit:
        if EDIT_DIVIDER.match(line.body) or EDIT_END.match(line.body) or waiting > _EDIT_WAIT:
            return Look.CODE
        return Look.PROSE if EDIT_START.match(line.body) else None
    opener = OPENER.match(line.body)
    if opener and not opener[2]:
        return Look.CODE
    if fence.is_diff and line.body:
        is_signed = line.indent > fence.indent or line.body.startswith(DIFF_SIGNS)
        return Look.CODE if is_signed else Look.PROSE
    if not opener and waiting <= _SHORT_WAIT:
        return None
    if fence.may_be_closer:
        first = deferred.lines[0].lstrip(" \t>")
        is_prose = first[:1].isupper() and look_of(first) is Look.PROSE
    else:  # an inner fence would have its code right below it
        is_prose = not "".join(deferred.lines[1:2]).strip(" \t>")
    return Look.PROSE if opener or is_prose else Look.CODE


def may_close(fence: Fence, text: str) -> bool:
    """Say whether an unfinished line may still turn out to start with the closing fence."""
    rest = text.lstrip(fence.marker[0])
    return not rest.strip(" \t") or (text.startswith(fence.marker) and len(rest.split()) < 2)


def read_indented(parser: BlockParser, code: IndentedCode, line: Line) -> bool:
    if line.body and line.indent < 4:
        return False
    line.dedent(4)
    code.add_line(line, parser.locate(line.rest + parser.line_end))
    return True


def _split_info(parser: BlockParser, info: str) -> tuple[str, str]:
    """Return an opening fence's language, and the code that was written on the same line."""
    found = _LANGUAGE.match(info)
    language = found[0] if found else ""
    rest = info[len(language) :]
    is_options = _OPTIONS.fullmatch(rest) is not None
    may_be_code = not is_options or language in OPENING_WORDS or look_of(info) is Look.CODE
    if may_be_code and not _is_language(parser, language):
        return "", info
    is_label = rest.strip().isidentifier() and language not in _SHELLS
    return language, "" if is_label or is_options else rest.lstrip(" \t")


def _is_language(parser: BlockParser, label: str) -> bool:
    name = language_of(label)
    is_ours = name in (*PLAIN_LABELS, "math", *parser.options.fences) or content_of(name)
    return bool(is_ours or (name not in _COMMANDS and find_lexer(name)))


def _is_doubtful(fence: Fence, line: Line) -> bool:
    """Say whether a line is a bare fence that may as well be in the code as end it."""
    if not _is_bare(fence.marker[:3], line.body) or line.indent > fence.indent + 3:
        return False
    if not line.body.startswith(fence.marker):  # too short, but models lose count
        may_hold_fences = fence.is_diff or fence.in_edit or fence.language.lower() in _MARKDOWN
        return not (may_hold_fences or fence.inner_fences) and line.indent <= fence.indent
    is_context = line.indent > fence.indent or fence.inner_fences > 0
    return fence.in_edit or (fence.is_diff and is_context)


def _note_line(fence: Fence, line: Line) -> None:
    """Keep track of the edit, the diff and the inner fence that are open in a fence."""
    text = line.body
    fence.in_edit = not EDIT_END.match(text) if fence.in_edit else bool(EDIT_START.match(text))
    if fence.in_edit or fence.language.lower() in _MARKDOWN:  # `_closes` counts Markdown's fences
        return
    if text.startswith(("@@ -", "*** Begin Patch")):
        fence.is_diff = True
    elif text.startswith(fence.marker[:3]):
        fence.inner_fences = int(not fence.inner_fences and line.indent <= fence.indent)


def _is_bare(marker: str, text: str) -> bool:
    return text.startswith(marker) and not text.rstrip(" \t").strip(marker[0])


def _closes(parser: BlockParser, fence: Fence, line: Line) -> bool:
    if not line.body.startswith(fence.marker):
        return False
    is_bare = _is_bare(fence.marker, line.body)
    if parser.chat and fence.language.lower() in _MARKDOWN:
        if is_bare and fence.inner_fences:
            fence.inner_fences -= 1
            return False
        # A bare fence opens an inner one after a line that ends in a colon. A model that chose a
        # longer marker for the outer fence would not have used it for that.
        announced = fence.after_lead_in and fence.marker == "```" and fence.count > 1
        is_opener = announced if is_bare else OPENER.match(line.body)
        if is_opener:
            fence.inner_fences += 1
            return False
    is_level = line.indent < 4 or (parser.chat and line.indent <= fence.indent)
    return is_bare and (is_level or parser.open_tags > 0)


def _before_closer(fence: Fence, text: str, *, whole: bool) -> str | None:
    """Return the code in a line that ends with the closing fence, or may once it is `whole`."""
    text = text.rstrip(" \t")
    code = text.rstrip("`")
    closer = text[len(code) :]
    is_closer = closer == fence.marker or (not whole and closer and fence.marker.startswith(closer))
    if not is_closer or "`" in code or code.count('"') % 2 or _COMMENT.match(code):
        return None
    return code if _ENDS_CODE.search(code[-2:]) else None
