"""Front ends other than a notebook, as a kernel sees them. tests/hosts runs the real ones."""

import subprocess
import sys

import pytest

from tests.support.visible import text_of

LONG = "display_stream(slowly('one\\n\\n', 'two\\n\\n', '**three**'))"


@pytest.fixture
def console(kernel, tmp_path):
    """Makes requests seem to come from a process that is named as a console is."""
    program = tmp_path / "jupyter-console"
    program.write_text("input()")
    with subprocess.Popen([sys.executable, program], stdin=subprocess.PIPE) as process:
        yield lambda code: kernel.run(code, from_notebook=False, process_id=process.pid)
        process.communicate(b"\n")


def test_the_colab_kernel_has_colabs_versions(kernel, request):
    kernel.run("import ipykernel, IPython, ipywidgets")
    versions = kernel.value("[module.__version__ for module in (IPython, ipykernel, ipywidgets)]")
    is_colab = request.node.callspec.params["kernel"] == "colab"
    assert (versions == ["7.34.0", "6.17.1", "7.7.1"]) == is_colab


def test_an_unknown_front_end_ends_with_the_answer_once_whether_or_not_it_updates(kernel):
    cell = kernel.run(LONG, from_notebook=False)
    assert cell.text == "one two three"
    assert any(message["msg_type"] == "update_display_data" for message in cell.messages)
    added = [m["content"]["data"] for m in cell.messages if m["msg_type"] == "display_data"]
    assert "".join(data["text/plain"] for data in added) == "one\n\ntwo\n\n**three**"
    assert text_of(added[-1]["text/html"]) == "one two three"


@pytest.mark.parametrize("code", [LONG, LONG[:-1] + ", view='widget')"])
def test_a_console_gets_live_text_and_no_outputs(console, code):
    cell = console(code)
    assert cell.printed() == "one\n\ntwo\n\n**three**\n"
    assert len(cell.of_kind("stream")) == len(cell.outputs) > 1


def test_the_magic_works_in_a_console(console):
    assert console("%%stream\nprint('one')\naslowly('two')").printed() == "one\ntwo\n"


def test_one_kernel_serves_a_console_and_a_notebook_in_turn(kernel, console):
    assert console("display_stream('one')").printed() == "one\n"
    cell = kernel.run("display_stream('two')")
    assert (cell.text, cell.printed()) == ("two", "")
