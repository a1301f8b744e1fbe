"""Inline content: markdown-it's inline parser, with rules for chat and for unfinished text."""
