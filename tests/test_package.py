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


def modules_after(statement):
    code = f"import sys; {statement}; print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    return set(run.stdout.split())


def test_importing_the_package_loads_none_of_its_modules():
    assert not [name for name in modules_after("import ipystream") if "ipystream." in name]


def test_heavy_imports_wait_for_first_use():
    assert HEAVY & modules_after("from ipystream import display_stream") == set()
