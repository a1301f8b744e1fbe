import subprocess
import sys

import pytest

import ipystream

HEAVY = {"IPython", "anywidget", "ipywidgets", "lxml", "markdown_it", "nh3", "pygments", "rich"}


@pytest.mark.parametrize("name", ipystream.__all__)
def test_every_public_name_is_there_and_explains_itself(name):
    assert getattr(ipystream, name).__doc__


def test_an_unknown_name_is_an_attribute_error():
    assert not hasattr(ipystream, "display_streams")


def test_heavy_imports_wait_for_first_use():
    code = "import sys; from ipystream import display_stream; print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert HEAVY & set(run.stdout.split()) == set()
