"""The one table of what a fence's label means. Drawing and the search for data both read it."""

from __future__ import annotations

import re
from typing import Literal

Content = Literal["json", "xml", "csv", "tsv", "mermaid"]

_CONTENTS: dict[str, Content] = {
    "json": "json",
    "jsonc": "json",
    "json5": "json",
    "jsonl": "json",
    "ndjson": "json",
    "xml": "xml",
    "csv": "csv",
    "tsv": "tsv",
    "mermaid": "mermaid",
}
# Labels that say nothing about what a fence holds.
PLAIN_LABELS = ("", "text", "txt", "plain", "plaintext")
# The delimiter of each kind of table. An empty one is taken from the header.
DELIMITERS = {"csv": "", "tsv": "\t"}
# Past this many characters, data shows as the tree that folds and scrolls.
LONGEST_AS_CODE = {"json": 2_000, "xml": 4_000}


def language_of(label: str) -> str:
    """Return the language in a label such as `JSON`, `python:app.py` or `js{1,3}`."""
    return re.split(r"[:,{]", label.strip().lower().lstrip("{."))[0].rstrip("}")


def content_of(label: str) -> Content | None:
    """Return what a fence with this label holds, if that is more than code."""
    return _CONTENTS.get(language_of(label))
