"""Draws a tool call's arguments: a tree, and under it each string of several lines as code."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ipystream.formats import Format
from ipystream.formats.document import Drawer
from ipystream.formats.json import JsonFormat
from ipystream.formats.json.drawer import JsonDrawer, showable
from ipystream.model.blocks import Block, leaf
from ipystream.model.buffer import TextBuffer
from ipystream.model.markup import escape
from ipystream.model.options import Options

# By the argument's name. Any other is shown without colours.
_LANGUAGES = {
    **dict.fromkeys(["code", "python"], "python"),
    **dict.fromkeys(["command", "commands", "cmd"], "bash"),
    **dict.fromkeys(["diff", "patch"], "diff"),
    "sql": "sql",
}


class ArgumentsFormat(JsonFormat):
    def _drawer(self) -> Drawer:
        return _ArgumentsDrawer(self._options)


class _ArgumentsDrawer(JsonDrawer):
    """A string's first line stays in the tree too, as it is drawn before a second one arrives."""

    def __init__(self, options: Options) -> None:
        super().__init__(options.max_depth)
        self._options = options
        self._name = ""
        self._first_line = TextBuffer()
        self._held_return = ""
        self._code: Format | None = None
        self._finished: list[Block] = []  # the labels and the code under the tree

    def blocks(self) -> Sequence[Block]:
        return [*super().blocks(), *self._finished, *(self._code.blocks() if self._code else ())]

    def key(self, name: str) -> None:
        self._name = name
        super().key(name)

    def string(self, text: str, *, done: bool) -> None:
        text = (self._held_return + text).replace("\r\n", "\n")
        self._held_return = "\r" if text.endswith("\r") and not done else ""
        text = text.removesuffix(self._held_return)
        if self._code is None:
            line, line_end, rest = text.partition("\n")
            self._first_line.append(line)
            super().string(line + (" …" if line_end else ""), done=done and not line_end)
            if line_end:
                self._start_code()
                text = self._first_line.take() + line_end + rest
        if self._code:
            self._code.feed(showable(text))
        if done:
            self._end_string()

    def _start_code(self) -> None:
        from ipystream.formats.markdown.drawing.fence import CodeFormat

        language = _LANGUAGES.get(self._name.lower(), "")
        self._code = CodeFormat(language, replace(self._options, fences={}))
        self._finished.append(leaf(f'<div class="ips-label">{escape(showable(self._name))}</div>'))

    def _end_string(self) -> None:
        self._first_line.take()
        if code := self._code:
            super().string("", done=True)
            code.close(cut=False)
            self._finished += code.blocks()
            self._code = None
