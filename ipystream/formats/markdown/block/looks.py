"""What one line looks like when nothing marks it: code, a diff, a drawing, columns or prose.

Only the start of a line is judged. No sign of code counts in a line that reads as a sentence.
"""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple

from ipystream.formats.markdown.block.lists import BULLETS
from ipystream.model.patterns import pattern

LOOK_CHARS = 200


class Look(Enum):
    CODE = auto()
    LIKE_CODE = auto()  # such as "x = 1" or "# Setup", which is code only beside other code
    DRAWING = auto()
    COLUMNS = auto()
    DIFF = auto()  # the first line of a diff, or of a SEARCH/REPLACE block
    DIFF_HEADER = auto()  # such as "--- a.txt", which starts a diff if "+++" follows
    PROSE = auto()
    UNKNOWN = auto()


class Deferred(NamedTuple):
    """Lines that are not read yet. With `is_shown`, frames show them as prose meanwhile."""

    lines: tuple[str, ...]
    look: Look = Look.UNKNOWN
    is_shown: bool = False


_EDIT_START = r"(?:<{5,9} ?|-{5,9} )(?i:search|original)>?\s*$"
EDIT_START = pattern(_EDIT_START)
EDIT_DIVIDER = pattern(r"={5,9}\s*$")
EDIT_END = pattern(r">{7}(?: |$)", r"(?:>{5,9} ?|\+{5,9} )(?i:replace|updated)\s*$")
CONFLICT_START = pattern(_EDIT_START, r"<{7} \S+\s*$")
"""Starts an edit, or a conflict as git marks it."""
DIFF_START = pattern(
    CONFLICT_START.pattern, r"diff --git \S|@@(?: [-.].* @@|\s*$)|\*\*\* Begin Patch\s*$"
)
DIFF_SIGNS = (" ", "+", "-", "@", "\\")
_DIFF_HEADER = pattern(r"--- [^\s-]\S*(?:\t.*| +[(\d].*| *)$")


# Keywords of the common languages: those that can start a statement, and the rest.
_OPENING_WORDS = """
    assert async auto await bool break case catch char class const continue def del do done double
    echo elif else end enum esac except export extern fi final finally float fn for foreach from fun
    func function if impl import int interface let local long module mut namespace package pass
    print private protected pub public raise require return static struct switch template throw try
    type typedef unsigned use using val var void while with yield
    ALTER CREATE DELETE DROP FROM GROUP HAVING INSERT JOIN ORDER SELECT SET UPDATE VALUES WHERE WITH
"""
_OTHER_WORDS = """
    and as extends false implements in instanceof is lambda new not null of or override then throws
    true False None True AND AS ASC BY DESC IN INNER INTO IS KEY LEFT NOT NULL ON OR PRIMARY TABLE
"""
OPENING_WORDS = frozenset(_OPENING_WORDS.split())
_KEYWORDS = OPENING_WORDS | frozenset(_OTHER_WORDS.split())

_MARKDOWN = pattern(
    rf"(?:[-+*>{BULLETS}]|\w{{1,3}}[.)]|##+)\s",
    r"\*\*|[`|]|~~~|!?\[[^\]]*\][(:]",
    r"\$\$|\$[^$\"']*(?:\\|\$[.,;]?$)",  # a formula, unlike a variable of a shell
)
_PLAIN_WORDS = pattern(r"[A-Z][a-z]*(?:,? [a-z]+){2}[ ,.]")
_FIRST_WORDS = pattern(r"[A-Z][a-z]*,?(?: [a-z]*){0,2}")
_ONLY_WORDS = pattern(r"(?!Option Explicit)[A-Z][a-z]+[,!]?(?: [A-Za-z*,.!?]+)*")
_STRING_OR_COMMENT = pattern(
    r""""(?:\\.|[^"\\])*"?|'(?<![^\W_rfb]')(?:\\.|[^'\\])*'|`(?<=[(=] `).*|`(?<=\(`).*""",
    r"\s(?:#|//|/\*|--\s).*",
)
_WORDS = pattern(r"(?<![^ (])[^\W\d_]+(?: [^\W\d_]+){2,}(?![\w(\[]|\.\w)")
# Typographic and mathematical signs, Greek, CJK, inline code and TeX.
_NEVER_IN_CODE = pattern(
    r"[^\x00-\x7f\w]", r"[²³¹\u0370-\u03ff\u2070-\u209f]", r"[^\x00-\u303f]", r"`|\\[(\[]"
)
_NAME = r"[A-Za-z_$][\w$]*"
_TARGET = rf"{_NAME}(?:(?:\.|->|::){_NAME}|\[[^\]]*\])*"
_ASSIGNMENT = rf"{_TARGET}(?:, ?{_TARGET})*(?:: [\w\[\], .|]+)? ?(?:[-+*/|&:]?=|<-)(?!=)"
_STATEMENT = pattern(
    _ASSIGNMENT,
    rf"{_NAME}(?:\[|::|->|\+\+|(?<=\w\w)(?:\(|\.[A-Za-z_]))",  # a call, an index or a member
    r"[{})\]]|//|/\*|@\w|#[!a-z]",
)
_COMMANDS = (
    r"sudo [a-z]",
    r"(?:pip3?|npm|yarn|apt|apt-get|brew|conda|cargo|gem) (?:(?:un)?install|add|update|run)\b",
    r"[A-Z][a-z]+-[A-Z][A-Za-z]+ -[A-Z]",  # PowerShell
    r"git (?:clone|add|commit|push|pull|checkout|init)|docker (?:run|build|compose|exec)",
    r"mkdir \S+$|(?:cd|ls|touch|cat|chmod|curl|wget|python3?|bash|node|source) \S*[/.]\w",
    r"export [A-Z_]+=|\./\w+(?:\.sh|$| )",
    r"[a-z][\w.-]+(?: [\w./-]+)? --?[A-Za-z]",  # any command with a flag
)
# These hold whatever words follow.
_ALWAYS_CODE = pattern(
    rf"(?:\$ )?(?:{'|'.join(_COMMANDS)}).*(?<![a-z][.:,])$",
    r"#!/|#include ?[<\"]|#(?:define|ifn?def) [A-Z_]|#pragma ",
    r"\\documentclass[\[{]|@echo off|Option Explicit|(?:Public |Private )?Sub \w+\(",
    r"<\?php|<!(?i:doctype html)|<html(?: [^>]*)?>(?:$|<)",
    # A tag alone on its line that only a page would have. To render it would hide the source.
    r"<(?:div|ul|table) (?:class|id)=[^<>]*>$",
    r"<(?:head|body|script|style|template|form|nav|svg)(?: [^<>]*)?>$",
    r"from [\w.]+ import [\w*(]|>>> [\w\[(\"']|Traceback \(most|[\"']use strict",
)
# These are tried on a line that has lost its comment, and in which every string is "".
_CODE = pattern(
    r'import (?:[\w.]+(?: as \w+)?(?:, ?[\w.]+)*;?$|.*"")',
    r"(?:[a-z]+ )*(?:def|fn|func|function) \w*\(",
    r"class \w+(?:\(.*\))?:$|(?:try|else|finally):$",
    # A condition or a loop, unlike "for example:".
    r"(?:if|elif|for|while|with|except)\b(?=.*(?:[=<>\[]|\w[._]\w|\w\(| in \S+:$)).*:$",
    r"(?:if|for|while) .*; ?(?:do|then)$",
    r'(?:const|let|var|val|my|local) [\w$, {}\[\]:]+=.*(?:""|\w\(|[\[{]|=>)',
    # A statement that ends with a semicolon, unlike "x = 3;" in a proof.
    r"(?:using|using namespace|package|use|return) \S+;$",
    r"(?:int|long|float|double|char|bool|const|let|var) .*;$",
    r'.*(?:\w\w[(.\[][A-Za-z]|\w\(\)|[a-z][_A-Z][a-z]|""|\+\+|<<|= \[).*;$',
    r'(?!\\)(?:.*[\w)\]>=:"] ?)?\{$',  # a block opens
    r'[\[{]+ ?"":',  # JSON
    r"\{[{%].*\(.*[}%]\}$",  # a template
    # A call, unlike "f(x)".
    rf'(?=print|\w+(?:[._]|::)\w|[a-z]+[A-Z]|\w+\(""){_TARGET}\((?:.*[(),])?$',
    rf'{_ASSIGNMENT} ?(?:[rfb]?""$|\[\]|\{{\}}|[\[(]$|.*(?:[a-z]\w[._]\w\w+\(|\w\(""))',
    r"SELECT(?:$| TOP | DISTINCT | \*$| .*(?:,$| FROM ))|WITH (?:RECURSIVE )?\w+ AS\b",
    r"(?:CREATE|ALTER) (?:TABLE|INDEX|VIEW|DATABASE|OR) ",
    r"FROM [a-z_]|INSERT INTO |DELETE FROM \w",
)
SETTING = pattern(r"[a-z_][\w-]*:(?: [^\s\"]+)?$")
COMMENT = pattern(r'#(?: |$)|//|/\*|(?:--|%%?|;+) |"""')
_LIKE_CODE = pattern(_STATEMENT.pattern, r"\[$", r"[\w.-]*/$", r".*;$", SETTING.pattern)
_BOX = "│┃║├┤┌┐└┘┬┴┼╔╗╚╝╠╣╦╩╬╭╮╯╰┏┓┗┛┣┫"
_DRAWING = pattern(
    rf"[{_BOX}]|(?![ -~]*$).*(?:[{_BOX}][─━═]|[─━═][{_BOX}])",
    r"\+[-=]{2,}\+|[|`+\\]-- \w",  # a box or a tree in ASCII
    r"(?!- )(?=[-/\\|_^ ]{3,}$).*[/\\]",  # branches
)
_GAP = pattern(r"[^\s.!?](?: {3,}|\t+)\S")
_INLINE_MARKS = pattern(r"\*\*|[`|\\]|\$\D|\]\(|</?\w+>")
_LOOKS_BY_START = (
    (DIFF_START, Look.DIFF),
    (_DIFF_HEADER, Look.DIFF_HEADER),
    (_DRAWING, Look.DRAWING),
    (_MARKDOWN, Look.PROSE),
    (COMMENT, Look.LIKE_CODE),
    (_ALWAYS_CODE, Look.CODE),
)


def look_of(text: str) -> Look:
    """`text` is a line without its indentation."""
    if _PLAIN_WORDS.match(text):
        return Look.PROSE
    if _FIRST_WORDS.fullmatch(text):
        return Look.UNKNOWN
    # What is cut short must not seem to end as code does.
    text = text.rstrip() if len(text) <= LOOK_CHARS else text[:LOOK_CHARS] + "_"
    if _ONLY_WORDS.fullmatch(text):  # a shortcut past the patterns that take long to compile
        return Look.PROSE if _has_sentence(text) else Look.UNKNOWN
    for start, look in _LOOKS_BY_START:
        if start.match(text):
            return look
    bare = _STRING_OR_COMMENT.sub(
        lambda found: "" if found[0][0].isspace() else '""', text
    ).rstrip()
    is_prose = _NEVER_IN_CODE.search(bare) or _has_sentence(bare)
    if not is_prose and _CODE.match(bare):
        return Look.CODE
    if ("   " in bare or "\t" in bare) and _GAP.search(bare) and not _INLINE_MARKS.search(text):
        return Look.COLUMNS
    if is_prose:
        return Look.PROSE
    return Look.LIKE_CODE if _LIKE_CODE.match(bare) or _has_keyword_first(bare) else Look.UNKNOWN


def starts_statement(text: str) -> bool:
    """Say whether the start of a line, which may be unfinished, is that of a statement."""
    return _STATEMENT.match(text, 0, LOOK_CHARS) is not None or _has_keyword_first(text)


def is_markdown(text: str) -> bool:
    return _MARKDOWN.match(text, 0, LOOK_CHARS) is not None


def _has_keyword_first(text: str) -> bool:
    return text[:20].partition(" ")[0].rstrip(":;") in OPENING_WORDS


def _has_sentence(text: str) -> bool:
    """Code seldom has three plain words in a row that are no keywords."""
    for words in _WORDS.finditer(text):
        in_a_row = 0
        for word in words[0].split():
            in_a_row = 0 if word in _KEYWORDS else in_a_row + 1
            if in_a_row == 3:
                return True
    return False
