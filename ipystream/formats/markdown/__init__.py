"""Markdown, drawn while it arrives.

    text -> block/ (a tree, line by line) -> drawing/ (blocks) -> inline/ (the HTML of text)

Finished HTML follows from the text alone. Guesses about the unfinished end are made on copies,
and are never kept.
"""

from ipystream.formats.markdown.format import MarkdownFormat

__all__ = ["MarkdownFormat"]
