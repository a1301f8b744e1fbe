"""The lines inside code blocks, and the fences that models misplace or nest."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from ipystream.formats.markdown.block import lists
from ipystream.formats.markdown.block.line import Line
from ipystream.formats.markdown.block.nodes import Fence, IndentedCode, Item, List
from ipystream.model.patterns import pattern

if TYPE_CHECKING:
    from ipystream.formats.markdown.block.parser import BlockParser

OPENER = pattern(r"(`{3,}(?=[^`]*$)|~{3,})[ \t]*(.*)")
_LATE_OPENER = pattern(r"(?<!`)(`{3,})([A-Za-z][\w+#-]{0,19}|(?<=:```)|(?<=: ```))[ \t]*$")
_MARKDOWN = ("markdown", "md")
_SHELLS = ("sh", "bash", "zsh", "shell")  # in these, one word is a whole program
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

    language, code = _split_info(info) if parser.chat else (re.split("[ \t]", info)[0], "")
    fence = Fence(marker=marker, indent=indent, language=unescapeAll(language))
    is_first = not (parser.blocks_opened or parser.wrapper)
    if parser.chat and is_first and fence.language.lower() in _MARKDOWN and not code:
        parser.wrapper = marker
        return
    # A bare fence ends the wrapper, unless code follows it directly.
    fence.may_end_wrapper = bool(parser.wrapper) and not info and marker.startswith(parser.wrapper)
    parser.open(fence)
    parser.note_direction("code")
    if code:
        fence.add(parser.locate(code + parser.line_end))
    if fence.may_end_wrapper and parser.wrapper != "```":  # chosen to differ from inner fences
        parser.wrapper, parser.leaf = "", None


def holds(parser: BlockParser, fence: Fence, line: Line) -> bool:
    """Say whether a line is in the open fence. Models outdent code from the item that it is in."""
    unmatched = parser.containers[parser.matched :]
    if not (unmatched and parser.chat and all(isinstance(node, List | Item) for node in unmatched)):
        return not unmatched
    if fence.outdent is None and not _is_bare(fence, line.body):
        if lists.marker(line, chat=True) or fence.after_blank or line.body.startswith(fence.marker):
            return False  # its closer was forgotten
        if not fence.count:
            fence.outdent = Line(line.source).indent
    parser.matched = len(parser.containers)
    return True


def read_inside(parser: BlockParser, fence: Fence, line: Line) -> str:
    """Take a line, and return the text that follows a closing fence on it."""
    if fence.may_end_wrapper and not line.body:
        parser.wrapper, parser.leaf = "", None
        return ""
    fence.may_end_wrapper, fence.after_blank = False, not line.body
    if _closes(parser, fence, line):
        parser.close_leaf()
        return ""
    if line.body:
        fence.after_lead_in = line.body.rstrip(" *").endswith(":")
    is_lenient = parser.chat and fence.language.lower() not in _MARKDOWN
    is_marked = is_lenient and line.indent < fence.indent + 4 and line.body.startswith(fence.marker)
    if is_marked and (prose := _PROSE_AFTER_CLOSER.match(line.body, len(fence.marker))):
        parser.close_leaf()
        return line.body[prose.end() :]
    if fence.outdent is not None:
        line = Line(line.source)
    line.dedent(fence.indent if fence.outdent is None else fence.outdent)
    has_closer = is_lenient and "`" in line.body
    code = _before_closer(fence, line.rest, whole=bool(parser.line_end)) if has_closer else None
    kept = line.rest if code is None else code
    fence.add(parser.locate(kept + parser.line_end, after=len(line.rest) - len(kept)))
    if code is not None and parser.line_end:
        parser.close_leaf()
    return ""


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


def _split_info(info: str) -> tuple[str, str]:
    """Return an opening fence's language, and the code that was written on the same line."""
    found = _LANGUAGE.match(info)
    language = found[0] if found else ""
    rest = info[len(language) :]
    is_label = rest.strip().isidentifier() and language not in _SHELLS
    return language, "" if is_label or _OPTIONS.fullmatch(rest) else rest.lstrip(" \t")


def _is_bare(fence: Fence, text: str) -> bool:
    return text.startswith(fence.marker) and not text.rstrip(" \t").strip(fence.marker[0])


def _closes(parser: BlockParser, fence: Fence, line: Line) -> bool:
    if not line.body.startswith(fence.marker):
        return False
    is_bare = _is_bare(fence, line.body)
    if parser.chat and fence.language.lower() in _MARKDOWN:
        if is_bare and fence.inner_fences:
            fence.inner_fences -= 1
            return False
        # A bare one opens where the text above announces it, and no longer marker was chosen.
        announced = fence.after_lead_in and fence.marker == "```" and fence.count > 1
        if announced if is_bare else OPENER.match(line.body):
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
