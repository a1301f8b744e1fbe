"""The `%%stream` cell magic."""

from __future__ import annotations

import ast
import asyncio
import inspect
from collections.abc import AsyncIterable, Coroutine, Iterator
from types import CodeType
from typing import Any

from IPython.core.displayhook import DisplayHook
from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from IPython.core.magic import Magics, cell_magic, magics_class
from IPython.core.magic_arguments import argument, magic_arguments, parse_argstring

from ipystream.display import StreamDisplay
from ipystream.display.capture import capturing_stdout
from ipystream.display.interrupts import interruptible, loop_kept_awake
from ipystream.display.running import aread_into, read_into, running_loop
from ipystream.hosts.jupyter import in_notebook, is_called_from
from ipystream.transport import is_async

_CALL = "get_ipython().run_cell_magic('stream', "
_AWAITED_CALL = "await get_ipython().magics_manager.registry['StreamMagics'].awaited("


@magics_class
class StreamMagics(Magics):
    shell: InteractiveShell

    @magic_arguments()
    @argument("format", nargs="?", default="auto", help="auto, markdown, json, xml or text.")
    @argument("-o", "--output", metavar="NAME", help="Bind the Result to NAME, even on failure.")
    @cell_magic
    def stream(self, line: str, cell: str) -> Any:
        """Run the cell, and render what it prints while it arrives.

        If the last expression is a string, an iterator or a client's stream, that streams next.
        Any other value is returned, and a final `;` suppresses either. Top-level `await` and
        `async for` work. stderr and `display()` are not captured.

        Example::

            %%stream -o answer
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
        work = self._run(self.shell.var_expand(line), cell, can_wait=True)
        with loop_kept_awake():
            return await interruptible(work)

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
        arguments = parse_argstring(self.stream, line)
        if arguments.output and not arguments.output.isidentifier():
            raise UsageError(f"-o takes a variable's name, not {arguments.output!r}")
        with StreamDisplay(format=arguments.format) as out, capturing_stdout(out._stream):
            if arguments.output:
                self.shell.user_ns[arguments.output] = out.result
            value = None
            for code in self._compile(cell):
                value = eval(code, self.shell.user_global_ns, self.shell.user_ns)
                if code.co_flags & inspect.CO_COROUTINE:
                    value = await value if can_wait else _run_without_loop(value)
            if not _is_stream(value):
                return value
            if not is_async(value):
                read_into(out._stream, value)
            elif can_wait:
                await aread_into(out._stream, value)
            else:
                _run_without_loop(aread_into(out._stream, value))
            out.close()  # here, an interrupt just before the ending still ends the stream
        return None

    def _compile(self, cell: str) -> list[CodeType]:
        """Compile the cell's statements, and then its last expression if that has a value.

        A nested `run_cell` would be shorter, but it reports success after an exception.
        """
        __tracebackhide__ = True
        shell = self.shell
        source = shell.transform_cell(cell)
        # The magic's own line is kept as a blank, so that a traceback's line numbers are right.
        name = shell.compile.cache("\n" + source, shell.execution_count, raw_code="\n" + cell)
        module = shell.transform_ast(shell.compile.ast_parse("\n" + source, filename=name))
        trees: list[tuple[ast.AST, str]] = [(module, "exec")]
        ends_in_value = module.body and isinstance(module.body[-1], ast.Expr)
        if ends_in_value and not DisplayHook.semicolon_at_end_of_expression(source):
            trees.append((ast.Expression(module.body.pop().value), "eval"))
        with shell.compile.extra_flags(ast.PyCF_ALLOW_TOP_LEVEL_AWAIT):
            return [shell.compile(tree, name, mode) for tree, mode in trees]  # type: ignore[arg-type]


def _is_stream(value: object) -> bool:
    """Tell a stream from a value such as a list or a data frame, which is merely iterable."""
    # The clients' `.stream()` methods return context managers, all of them named so.
    is_manager = type(value).__name__.endswith(("StreamManager", "ContextManager"))
    return is_manager or isinstance(value, str | Iterator | AsyncIterable | Coroutine)


def _run_without_loop(work: Coroutine[Any, Any, Any]) -> Any:
    __tracebackhide__ = True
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
