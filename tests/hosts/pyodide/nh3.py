"""Stands in for nh3, whose wasm wheel only Pyodide's own site has. It sanitises nothing."""

import re


class Cleaner:
    def __init__(self, **policy):
        pass

    def clean(self, html):
        """Close a start tag that has no end, as nh3 does."""
        lone = re.fullmatch(r"<(\w+)[^<>]*>", html)
        return f"{html}</{lone[1]}>" if lone else html
