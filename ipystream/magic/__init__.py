"""The `%%stream` cell magic."""

from __future__ import annotations

import ast
import asyncio
import inspect
import io
import linecache
import sys
import tokenize
from collections.abc import AsyncIterable, Coroutine, Iterator
from traceback import walk_tb
from types import CodeType
from typing import Any

from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from IPython.core.magic import Magics, cell_magic, magics_class, no_var_expand
from IPython.core.magic_arguments import argument, magic_arguments, parse_argstring

from ipystream.display.interrupts import interruptible, loop_kept_awake
from ipystream.display.live import LiveStream
from ipystream.display.running import Run, running_loop
from ipystream.hosts.jupyter import in_notebook, is_called_from
from ipystream.hosts.tracebacks import hide_own_frames
from ipystream.magic.capture import CellStdout
from ipystream.magic.line import one_line, read_line
from ipystream.model.options import Options
from ipystream.transport import is_async
from ipystream.views import view_maker

_CALL = "get_ipython().run_cell_magic('stream', "
_AWAITED_CALL = "await get_ipython().magics_manager.registry['StreamMagics'].awaited("


@magics_class
class StreamMagics(Magics):
    shell: InteractiveShell

    @magic_arguments()
    @argument("format", nargs="?", help="auto, markdown, json, xml, table or text.")
    @argument("-o", "--output", metavar="NAME", help="Bind the Result to NAME, even on failure.")
    @no_var_expand
    @cell_magic
    def stream(self, line: str, cell: str) -> Any:
        """Run the cell, and render what it prints while it arrives.

        If the cell's last expression is a string, an iterator or a client's stream, it is streamed
        after the prints. Any other value is returned as usual. End the cell with `;` to ignore the
        last expression. Top-level `await` and `async for` work. stderr and `display()` are not
        captured.

        These options of `display_stream` are given as `name=value`, where the value is Python::

            view, format, dialect, schema, adapter, snapshots, filters, model, markers, reasoning,
            wait_for_thinking, fences, images, hold_blocks, stats, tokens, max_chars, max_parts,
            max_empty_chunks, max_display_chars, max_depth, max_formula_chars, max_highlight_chars,
            max_table_cells, max_image_bytes, max_shaded_tokens

        Example::

            %%stream json schema=list[Item] filters=[redact()] -o answer
            for chunk in chunks:
                print(chunk, end="")
        """
        __tracebackhide__ = True
        work = self._run(line, cell, can_wait=False)
        try:
            work.send(None)
        except StopIteration as end:
            return end.value
        raise AssertionError("a cell that cannot wait has waited")

    async def awaited(self, line: str, cell: str) -> Any:
        """Run the magic on the running loop. `await_magic` rewrites a cell to call this."""
        __tracebackhide__ = True
        _show_as_typed(sys._getframe(1).f_code.co_filename, line)
        try:
            with loop_kept_awake():
                return await interruptible(self._run(line, cell, can_wait=True))
        except SyntaxError as error:
            # IPython hides no frame of a syntax error, and one in the cell itself needs none.
            if any(f.f_code is self._compile.__code__ for f, _ in walk_tb(error.__traceback__)):
                error.__traceback__ = None
            raise

    def await_magic(self, lines: list[str]) -> list[str]:
        """Rewrite a `%%stream` cell so that it is awaited, as a magic cannot be async."""
        if len(lines) != 1 or not lines[0].startswith(_CALL) or not self.shell.autoawait:
            return lines
        # Under `%%time` the outer cell is already running, and an `await` would not compile.
        if not in_notebook() or is_called_from(InteractiveShell.run_cell_async):
            return lines
        return [_AWAITED_CALL + lines[0].removeprefix(_CALL)]

    async def _run(self, line: str, cell: str, *, can_wait: bool) -> Any:
        __tracebackhide__ = True
        stream, output = self._stream_for(line)
        stdout = CellStdout(stream)
        try:
            try:
                stream.start()
                if output:
                    self.shell.user_ns[output] = stream.result
                stdout.capture()
                value = await self._feed(stream, cell, can_wait=can_wait)
            except Exception as error:
                stream.end(error)
                raise
            finally:
                stdout.release()
            stream.may_be_empty = value is not None
            stream.end()
            return value
        except BaseException as error:
            # An interrupt may have landed in the ending above, so it is done again.
            stdout.release()
            stream.end(error)
            hide_own_frames(error)
            raise

    def _stream_for(self, line: str) -> tuple[LiveStream, str | None]:
        """Return the stream that the line asks for, not yet started, and its result's name."""
        shell = self.shell
        words, options = read_line(line, shell.ev)
        arguments = parse_argstring(self.stream, shell.var_expand(words))
        if arguments.output and not arguments.output.isidentifier():
            raise UsageError(f"-o takes a variable's name, not {arguments.output!r}")
        if arguments.format and options.setdefault("format", arguments.format) != arguments.format:
            raise UsageError("the format is given twice")
        view = options.pop("view", "auto")
        try:
            checked = Options.parse(options)
            return LiveStream(checked, view_maker(view, checked)), arguments.output
        except Exception as error:
            raise UsageError(one_line(error)) from None

    async def _feed(self, stream: LiveStream, cell: str, *, can_wait: bool) -> Any:
        """Run the cell. Stream its last expression, or return it if it is no stream."""
        value = None
        for code in self._compile(cell):
            value = eval(code, self.shell.user_global_ns, self.shell.user_ns)
            if code.co_flags & inspect.CO_COROUTINE:
                value = await value if can_wait else _run_without_loop(value)
        if not _is_stream(value):
            return value
        if not is_async(value):
            Run(stream, value).read()
        elif can_wait:
            await Run(stream, value).aread()
        else:
            _run_without_loop(Run(stream, value).aread())
        return None

    def _compile(self, cell: str) -> list[CodeType]:
        """Compile the cell's statements, and then its last expression if that has a value.

        A nested `run_cell` would be shorter, but it reports success after an exception.
        """
        shell = self.shell
        # By now the shell's own count may be that of the next cell.
        number = getattr(shell.displayhook.exec_result, "execution_count", None)
        source = shell.transform_cell(cell)
        # The magic's own line is kept as a blank, so that a traceback's line numbers are right.
        name = shell.compile.cache("\n" + source, number or 0, raw_code="\n" + cell)
        module = shell.transform_ast(shell.compile.ast_parse("\n" + source, filename=name))
        trees: list[tuple[ast.AST, str]] = [(module, "exec")]
        ends_in_value = module.body and isinstance(module.body[-1], ast.Expr)
        if ends_in_value and not _ends_in_semicolon(source):
            trees.append((ast.Expression(module.body.pop().value), "eval"))
        with shell.compile.extra_flags(ast.PyCF_ALLOW_TOP_LEVEL_AWAIT):
            return [shell.compile(tree, name, mode) for tree, mode in trees]  # type: ignore[arg-type]


def _show_as_typed(filename: str, line: str) -> None:
    """Make a traceback quote the magic's line, and not the call that it was rewritten to."""
    lines = linecache.getlines(filename)
    if lines and lines[0].startswith(_AWAITED_CALL):
        lines[0] = f"%%stream {line}".rstrip() + "\n"


def _ends_in_semicolon(source: str) -> bool:
    tokens = tokenize.generate_tokens(io.StringIO(source).readline)
    words = [t.string for t in tokens if t.type != tokenize.COMMENT and t.string.strip()]
    return words[-1:] == [";"]


def _is_stream(value: object) -> bool:
    """Tell a stream from a value such as a list or a data frame, which is merely iterable."""
    # The clients' `.stream()` methods return context managers, all of them named so.
    is_manager = type(value).__name__.endswith(("StreamManager", "ContextManager"))
    return is_manager or isinstance(value, str | Iterator | AsyncIterable | Coroutine)


def _run_without_loop(work: Coroutine[Any, Any, Any]) -> Any:
    if running_loop():
        work.close()
        raise UsageError("%%stream can await only as the first line of a cell, with %autoawait on")
    return asyncio.run(work)


def register(shell: InteractiveShell) -> None:
    """Add the magic and its rewriting hook. Loading again replaces both."""
    magics = StreamMagics(shell)
    shell.register_magics(magics)
    hooks = shell.input_transformers_post
    hooks[:] = [hook for hook in hooks if getattr(hook, "__name__", "") != "await_magic"]
    hooks.append(magics.await_magic)
