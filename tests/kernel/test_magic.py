import re

import pytest

from ipystream.magic import StreamMagics
from ipystream.model.options import OptionArguments


def traceback_of(cell):
    return re.sub(r"\x1b\[[\d;]*m", "", "\n".join(cell.error["traceback"]))


@pytest.mark.parametrize(
    ("body", "text", "value"),
    [
        ("print('**one**', end=' ')\nprint('two')", "one two", None),
        ("print('one')\niter(['*tw', 'o*'])", "one two", None),
        ("'# one'", "one", None),
        ("print('one')\n[1, 2]", "one", "[1, 2]"),
        ("print('one')\n[1, 2];", "one", None),
        ("print('one')\n'two';  # quiet", "one", None),
        ("!echo '**one**'", "one", None),
        ("await asyncio.sleep(0)\nprint('one')\nawait asyncio.sleep(0, 7)", "one", "7"),
        ("async for chunk in aslowly('one ', 'two'):\n    print(chunk, end='')", "one two", None),
        ("aslowly('one ', 'two')", "one two", None),
        ("asyncio.sleep(0, aslowly('one'))", "one", None),
        ("[1, 2]", "", "[1, 2]"),
        ("# nothing", "The stream was empty.", None),
    ],
)
def test_streams_what_is_printed_and_then_the_last_expression(kernel, body, text, value):
    cell = kernel.run(f"%%stream\n{body}")
    assert (cell.error, cell.text, cell.printed()) == (None, text, "")
    values = [output["data"]["text/plain"] for output in cell.of_kind("execute_result")]
    assert values == ([value] if value else [])


def test_runs_in_the_users_namespace_and_binds_the_result(kernel):
    kernel.run("size = 3")
    kernel.run("%%stream JSON -o answer\nmade = [size * n for n in range(2)]\nprint(made)")
    assert kernel.value("(made, answer.json, answer.status)") == ([0, 3], [0, 3], "complete")


def test_an_error_points_into_the_cell_and_still_binds_the_result(kernel):
    cell = kernel.run("%%stream -o answer\nprint('kept')\nratio = 1 / 0")
    assert cell.error["ename"] == "ZeroDivisionError"
    assert re.search(r"-> 3 ratio = 1 / 0", traceback_of(cell))
    assert "self.shell" not in traceback_of(cell)
    assert kernel.value("(answer.text, answer.status)") == ("kept\n", "failed")


def test_a_traceback_names_the_cell_and_quotes_it_as_typed(kernel):
    cell = kernel.run("%%stream text\nratio = 1 / 0")
    count = next(m["content"] for m in cell.messages if m["msg_type"] == "execute_input")
    # IPython 7 names a cell by its file.
    assert set(re.findall(r"In\[(\d+)\]", traceback_of(cell))) <= {str(count["execution_count"])}
    assert re.findall(r"-> \d+ (.*)", traceback_of(cell)) == ["%%stream text", "ratio = 1 / 0"]


@pytest.mark.parametrize(
    "code",
    [
        "%%stream\nprint(",
        "%%stream\n(1 / 0 for _ in 'a')",
        "%%stream\n(1 / 0 async for _ in aslowly('a'))",
        "display_stream(1 / 0 for _ in 'a')",
        "display_stream(['a'], filters=[lambda text: 1 / 0])",
        "display_stream((1 / 0 for _ in 'a'), background=True).result()",
        "await display_stream(1 / 0 async for _ in aslowly('a'))",
    ],
)
def test_a_traceback_of_the_users_error_shows_none_of_our_frames(kernel, code):
    assert not re.search(r"ipystream/(\w+/)*\w+\.py", traceback_of(kernel.run(code)))


INTERRUPTED_EVERYWHERE = """
import signal
from ipystream.display.live import LiveStream

OURS = ("magic.py", "capture.py", "display/concurrency.py")
magics = get_ipython().magics_manager.registry["StreamMagics"]

async def interrupted_at(moment, body, awaited):
    left = moment
    def count(frame, event, argument):
        nonlocal left
        is_ours = any(f.f_code.co_filename.endswith(OURS) for f in (frame, frame.f_back or frame))
        if is_ours and event in ("call", "c_return"):
            left -= 1
            if left == 0:
                signal.raise_signal(signal.SIGINT)
    LiveStream.newest, stdout, kept = None, sys.stdout, None
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        sys.setprofile(count)
        await magics.awaited("text", body) if awaited else magics.stream("text", body)
    except (KeyboardInterrupt, ZeroDivisionError) as error:
        kept = error  # as IPython keeps it, so that no garbage collector ends the stream
    finally:
        sys.setprofile(None)
        signal.signal(signal.SIGINT, previous)
    return left <= 0, getattr(last_result(), "status", None), sys.stdout is stdout

async def endings(body, awaited):
    seen = set()
    for moment in range(1, 5000):
        was_interrupted, *state = await interrupted_at(moment, body, awaited)
        seen.add(tuple(state))
        if not was_interrupted:
            return seen
"""


@pytest.mark.parametrize(
    ("body", "awaited", "ending"),
    [
        ("print('a')", False, "complete"),
        ("1 / 0", False, "failed"),
        ("await asyncio.sleep(0)\n'a'", True, "complete"),
    ],
)
def test_an_interrupt_at_any_call_ends_the_stream_and_restores_stdout(
    kernel, body, awaited, ending
):
    kernel.run(INTERRUPTED_EVERYWHERE)
    assert kernel.run(f"seen = await endings({body!r}, {awaited})").error is None
    assert kernel.value("seen") == {(None, True), ("interrupted", True), (ending, True)}


def test_stderr_and_display_pass_through(kernel):
    cell = kernel.run("%%stream\nprint('one')\nprint('careful', file=sys.stderr)\ndisplay(42)")
    assert (cell.text, cell.printed("stderr")) == ("one", "careful\n")
    assert {"text/plain": "42"} in [output.get("data") for output in cell.outputs]


def test_nests_under_time(kernel):
    cell = kernel.run("%%time\n%%stream\nprint('**one**')")
    assert (cell.error, cell.text) == (None, "one")
    assert "Wall time" in cell.printed()


def test_loading_twice_changes_nothing(kernel):
    kernel.run("%reload_ext ipystream")
    assert kernel.run("%%stream\naslowly('one')").text == "one"


def test_bad_use_is_explained(kernel):
    assert "'markdown', 'json'" in kernel.run("%%stream yaml\npass").printed("stderr")
    assert "variable's name" in kernel.run("%%stream -o 1st\npass").printed("stderr")
    assert kernel.run("%%stream\nprint(").error["ename"] == "SyntaxError"


def test_has_help(kernel):
    text = kernel.value("get_ipython().object_inspect_text('%%stream')")
    assert "-o NAME" in text
    assert "last expression" in text


def test_captures_its_own_threads_and_no_others(kernel):
    kernel.run("""
        go = threading.Event()
        other = threading.Thread(target=lambda: go.wait(30) and print("noise"))
        other.start()
    """)
    cell = kernel.run("""
        %%stream
        go.set(); other.join()
        own = threading.Thread(target=print, args=["own"])
        own.start(); own.join()
        sys.stdout.buffer.write(b"bytes");
    """)
    assert cell.text == "own bytes"


def test_a_handler_that_keeps_the_cells_stdout_works_during_and_after_it(kernel):
    cell = kernel.run("""
        %%stream text
        import logging
        logger, handler = logging.getLogger("ipystream"), logging.StreamHandler(sys.stdout)
        logger.addHandler(handler); logger.setLevel("DEBUG")
        print("hello")
    """)
    later = kernel.run("logger.debug('later'); logger.removeHandler(handler)")
    assert (cell.error, "hello" in cell.text, later.printed()) == (None, True, "later\n")


def test_takes_options_as_python_in_the_users_namespace(kernel):
    kernel.run("from ipystream import redact\nkind, pair = 'json', ('<a>', '</a>')")
    options = r"""markers = None or pair filters=[redact(r"\d{4}", mask="$kind")], stats=True"""
    for line in (f"json {options} -o answer", f"-o answer {options} {{kind}}  # why"):
        assert not kernel.run(f"%%stream {line}\nprint('<a>So.</a>', ['a 1234 4'])").error
        assert kernel.value("(answer.reasoning, answer.json)") == ("So.", ["a $kind 4"])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("cache=True", "takes no cache="),
        ("background=True", "takes no background="),
        ("colour=1", "unknown option 'colour'"),
        ("reasoning=hide", 'For text, write reasoning="hide"'),
        ("max_chars=1/0", "in max_chars=: ZeroDivisionError"),
        ("max_chars=0", "max_chars must be a positive integer"),
        ("filters=[", "filters= needs a Python expression"),
        ("stats=True stats=False", "stats= is given twice"),
        ("json format='xml'", "the format is given twice"),
        ("view='big'", "view must be one of"),
        ("schema=3", "schema"),
    ],
)
def test_a_wrong_option_is_one_line_before_the_cell_runs(kernel, line, message):
    cell = kernel.run(f"%%stream {line}\nhas_run = True")
    (complaint,) = cell.printed("stderr").splitlines()
    assert complaint.startswith("UsageError: ")
    assert message in complaint
    assert (cell.of_kind("display_data"), kernel.value("'has_run' in dir()")) == ([], False)


def test_its_help_lists_every_option():
    listed = set(re.findall(r"\w+", StreamMagics.stream.__doc__))
    assert {"view", *OptionArguments.__annotations__} <= listed
