"""Draws a tool call's arguments: a tree, and under it each string of several lines as code."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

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
    """The tree keeps the first line of such a string, which is drawn before the second is known."""

    def __init__(self, options: Options) -> None:
        super().__init__(options.max_depth)
        self._options = options
        self._name = ""
        self._first_line = TextBuffer()
        self._held_return = ""
        self._code: _Code | None = None
        self._finished: list[Block] = []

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
                self._code = _Code(self._name, self._options)
                text = self._first_line.take() + line_end + rest
        if self._code:
            self._code.format.feed(showable(text))
        if done:
            self._end_string()

    def _end_string(self) -> None:
        self._first_line.take()
        if code := self._code:
            super().string("", done=True)
            code.format.close(cut=False)
            self._finished += code.blocks()
            self._code = None


class _Code:
    def __init__(self, name: str, options: Options) -> None:
        from ipystream.formats.markdown.drawing.fence import CodeFormat

        self.format = CodeFormat(_LANGUAGES.get(name.lower(), ""), replace(options, fences={}))
        self._label = leaf(f'<div class="ips-label">{escape(showable(name))}</div>')

    def blocks(self) -> list[Block]:
        return [self._label, *self.format.blocks()]
