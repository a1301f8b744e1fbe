"""The `%%stream` cell magic."""

from __future__ import annotations

import ast
import asyncio
import inspect
import io
import linecache
import re
import sys
import threading
import tokenize
from collections.abc import AsyncIterable, Callable, Coroutine, Iterable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from traceback import walk_tb
from types import CodeType
from typing import Any, TextIO, get_args

from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from IPython.core.magic import Magics, cell_magic, magics_class, no_var_expand
from IPython.core.magic_arguments import argument, magic_arguments, parse_argstring

from ipystream.display.concurrency import interruptible, loop_kept_awake, running_loop
from ipystream.display.live import LiveStream
from ipystream.display.running import Run
from ipystream.hosts.jupyter import in_notebook, is_called_from
from ipystream.hosts.tracebacks import hide_own_frames
from ipystream.model.options import FormatName, Options
from ipystream.transport import is_async
from ipystream.views import view_maker

_CALL = "get_ipython().run_cell_magic('stream', "
_AWAITED_CALL = "await get_ipython().magics_manager.registry['StreamMagics'].awaited("

_capturing: ContextVar[CellStdout | None] = ContextVar("ipystream_capturing", default=None)

_OPTION = re.compile(r"(\w+)\s*=(?!=)\s*")
_WORD = re.compile(r"\{[^}]*\}\S*|\S+")
# What may follow a value, which can itself hold spaces.
_AFTER_VALUE = re.compile(
    rf",?\s*$|,?\s+(?={_OPTION.pattern}|--?o|[#${{]|(?i:{'|'.join(get_args(FormatName))})(?!\S))"
)
_NOT_FOR_A_CELL = {
    "cache": "a cell always runs. Use display_stream(function, cache=True)",
    "background": "a cell runs to its end. Use display_stream(source, background=True)",
}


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
        words, options = _read_line(line, shell.ev)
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
            raise UsageError(_one_line(error)) from None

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


class CellStdout:
    """Takes the prints of one cell, and of the tasks and threads that it starts.

    It is the real stdout to everyone else, and to all once the stream has ended. That matters, as
    a logging handler or a library imported in the cell may keep hold of it.
    """

    def __init__(self, stream: LiveStream) -> None:
        self.real: TextIO = sys.stdout
        self._stream = stream
        self._outer = _capturing.get()
        self._other_threads = set(threading.enumerate())

    def capture(self) -> None:
        _capturing.set(self)
        sys.stdout = self

    def release(self) -> None:
        """Undo `capture`, however far it got. Releasing again changes nothing."""
        _capturing.set(self._outer)
        if sys.stdout is self:
            sys.stdout = self.real

    @property
    def buffer(self) -> CellStdout:
        return self

    def write(self, text: str | bytes) -> int:
        is_ours = _capturing.get() is self or threading.current_thread() not in self._other_threads
        if not (is_ours and self._stream.write(text)):
            self.real.write(text if isinstance(text, str) else text.decode("utf-8", "replace"))
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.write(line)

    def isatty(self) -> bool:
        return self._stream.has_ended and self.real.isatty()

    def __getattr__(self, name: str) -> Any:
        return getattr(self.real, name)


def _read_line(line: str, evaluate: Callable[[str], object]) -> tuple[str, dict[str, Any]]:
    """Return the format and the flags as typed, and the options that are given as `name=value`.

    The values don't pass through IPython, which would expand the `{4}` in a pattern.
    """
    words, sources, rest = [], {}, line.strip()
    while rest and not rest.startswith("#"):
        if option := _OPTION.match(rest):
            name = option[1]
            if name in _NOT_FOR_A_CELL:
                raise UsageError(f"%%stream takes no {name}=, as {_NOT_FOR_A_CELL[name]}")
            if name in sources:
                raise UsageError(f"{name}= is given twice")
            sources[name], rest = _split_value(name, rest[option.end() :])
        elif word := _WORD.match(rest):
            words.append(word[0])
            rest = rest[word.end() :].lstrip()
    options = {name: _value(name, source, evaluate) for name, source in sources.items()}
    return " ".join(words), options


def _one_line(error: BaseException) -> str:
    return " ".join(str(error).split())


def _split_value(name: str, text: str) -> tuple[str, str]:
    for end in _AFTER_VALUE.finditer(text):
        with suppress(SyntaxError):
            ast.parse(text[: end.start()], mode="eval")
            return text[: end.start()], text[end.end() :]
    raise UsageError(f"{name}= needs a Python expression, not {text!r}")


def _value(name: str, source: str, evaluate: Callable[[str], object]) -> object:
    try:
        return evaluate(source)
    except Exception as error:
        is_word = isinstance(error, NameError) and source.isidentifier()
        advice = f'. For text, write {name}="{source}"' if is_word else ""
        raise UsageError(
            f"in {name}=: {type(error).__name__}: {_one_line(error)}{advice}"
        ) from None
