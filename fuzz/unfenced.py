"""Code with no fence: whatever is taken for code or for prose, every word shows, in its order."""

import re

from fuzz.markdown import finished
from fuzz.support import pieces_of
from ipystream.model.options import Options

# Each byte picks a line. Its "@" becomes a word that no other line has.
LINES = [
    *("", "", "", "-" * 20, "─" * 12, "===", "Here is the code for @:", "It works on @ as well."),
    *("# @", "## @", "def @(x):", "    return @ * 2", "    # @", '    """', "@ = 1", "print(@)"),
    *("import @", "class @:", "int @() {", "}", "  @.call();", "/* @", "*/", "// @", "$ ls ./@"),
    *("pip install @", "@:", "  key: @", "SELECT @,", "FROM @", "@/", "├── @", "+--+ @", "  |"),
    *("@     two     three", "  *", " ***", "- @", "• @", "1. @", "   @()", "> @", "**@**", "@.py"),
    *("```", "<script>", "<div class=a>", "\t@ = {", "\u2003@;", "@ " + "long " * 50, "__@__.x()"),
]
SEEDS = [bytes([6, 0, 3, 8, 10, 13, 7, 13, 11, 3, 7]), bytes([30, 31, 0, 34, 34, 37, 40, 18, 19])]
_WORD = re.compile(r"w\d+w")


def check(data: bytes) -> None:
    lines = (LINES[byte % len(LINES)].replace("@", f"w{n}w") for n, byte in enumerate(data[:24]))
    text, cut = "\n".join(lines), len(data) % 3 == 0
    html = finished([text], Options(), cut)
    assert finished(pieces_of(text), Options(), cut) == html
    assert _WORD.findall(re.sub("<[^>]*>", "", html)) == _WORD.findall(text)
